"""Policies, measuring, pins, exported problems and plans, and comparing devices."""

import json
import os
import pty
import re
import resource
import subprocess

import pytest
from command_runner import (
    OARLOCK,
    SHAPES,
    STAR,
    VECTOR_PLUGIN,
    call,
    error,
    failure,
    report,
    run_to,
    star_scores,
)
from program_writer import chain

BOTH = ["--places", "cpu_onednn,host"]
ONEDNN_ALONE = ["--places", "cpu_onednn"]
HOST, ONEDNN = "host:fp32:nchw", "cpu_onednn:fp32:nhwc"


@pytest.fixture(autouse=True)
def empty_cache(needs, tmp_path, monkeypatch):
    needs("cpu_onednn")
    monkeypatch.setenv("OARLOCK_CACHE_DIR", str(tmp_path / "cache"))


def computing(*words):
    return [step for step in report("plan", SHAPES, *words)["steps"] if step["kind"] == "compute"]


def places_of_convs(*words):
    return [step["place"] for step in computing(*ONEDNN_ALONE, *words) if step["op"] == "conv"]


def measured_convs(*words):
    return {step["is_measured"] for step in computing(*words) if step["op"] == "conv"}


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_only_the_cost_policy_promises_a_time():
    assert not {"predicted_ms", "optimal"} & set(report("plan", SHAPES, *BOTH))
    plan = report("plan", SHAPES, *BOTH, "--policy", "cost")
    total_us = sum(step["cost_us"] for step in plan["steps"])

    assert plan["predicted_ms"] == pytest.approx(total_us / 1000) and plan["optimal"] is True
    assert plan["solve_ms"] >= 0
    (kept,) = (one for one in plan["contenders"] if one["is_kept"])
    assert {"cost", ONEDNN} <= {one["name"] for one in plan["contenders"]} and kept["measured_ms"]
    text = call("plan", SHAPES, *BOTH, "--policy", "cost").stdout
    assert "is proven optimal" in text and text.count("  kept\n") == 1 and "~" not in text


def test_a_new_shape_is_estimated_unless_it_is_to_be_measured():
    cost, larger = ["--policy", "cost"], ["--shape", "3x3x40x40"]
    assert measured_convs() == measured_convs(*cost, "--no-measure") == {False}
    assert measured_convs(*cost) == measured_convs() == {True}
    assert measured_convs(*cost, *larger) == {False}
    assert measured_convs(*larger, "--measure") == {True}


def test_what_the_time_does_not_allow_is_estimated():
    assert False in measured_convs("--measure", "--measure-seconds", "1e-9")


def test_progress_is_plain_in_a_log_and_absent_once_cached():
    lines = call("plan", SHAPES, "--measure").stderr.splitlines()
    assert lines and all(re.fullmatch(r"oarlock: timing kernels: \d+ of \d+", x) for x in lines)
    assert not call("plan", SHAPES, "--measure").stderr


def test_progress_is_a_bar_on_a_terminal():
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.run([OARLOCK, "plan", SHAPES, "--measure"], stderr=terminal, check=True)
        shown = screen.read(1 << 16)
    assert re.match(rb"\rtiming kernels \[ {30}\] 0 of \d+", shown) and b"\n" not in shown


def test_the_last_pin_that_fits_counts(tmp_path):
    by_type, by_name = ["--pin-type", "conv=host"], ["--pin", "relu_[12].*=cpu_onednn"]
    assert places_of_convs(*by_type, *by_name) == [HOST, ONEDNN, ONEDNN, HOST]
    assert places_of_convs(*by_name, *by_type) == [HOST] * 4
    assert error(run_to(tmp_path, SHAPES, "-i", STAR, *by_type, *by_name), star_scores()) < 1e-5


def test_a_pinned_name_may_hold_an_equals_sign(tmp_path):
    model = chain(tmp_path / "model", [4], ["relu"], name="a=b")
    assert report("plan", model, "--pin", "a=b.0=host")["steps"][0]["place"] == HOST


@pytest.mark.parametrize(("pin", "cause"), [("absent=host", "absent"), ("*=abacus", "abacus")])
def test_a_pin_that_cannot_hold_is_named(pin, cause):
    assert cause in failure("plan", SHAPES, "--pin", pin)


def test_a_written_plan_is_followed(tmp_path):
    plan = tmp_path / "plan.json"
    pinned = places_of_convs("--pin", "relu_2.tmp_0=host", "-o", plan)
    assert places_of_convs("--plan", plan) == pinned == [ONEDNN, ONEDNN, HOST, ONEDNN]
    assert "model" in failure("plan", chain(tmp_path / "other", [2], ["relu"]), "--plan", plan)


def test_a_pin_goes_before_a_plan(tmp_path):
    plan = tmp_path / "plan.json"
    places_of_convs("--pin", "relu_2.tmp_0=host", "-o", plan)
    line = ["--plan", plan, "--pin", "relu_0.tmp_0=host"]
    assert places_of_convs(*line) == [HOST, ONEDNN, HOST, ONEDNN]
    assert "optimal within the given plan" in call("plan", SHAPES, *line).stdout


def test_solve_follows_the_costs_of_its_file(tmp_path):
    problem, plan = tmp_path / "problem.json", tmp_path / "plan.json"
    line = ["plan", SHAPES, *BOTH, "--no-measure", "--export-problem", problem]
    assert report(*line, "--policy", "priority")["policy"] == "priority"
    predicted_ms = report(*line)["predicted_ms"]
    assert report("solve", problem)["predicted_ms"] == pytest.approx(predicted_ms, rel=1e-4)

    def penalise_onednn(item):
        return (
            item | {"cost_us": 1e9} if item.get("place") == ONEDNN and "cost_us" in item else item
        )

    problem.write_text(json.dumps(json.loads(problem.read_text(), object_hook=penalise_onednn)))
    solved = report("solve", problem, "-o", plan)
    assert solved["optimal"] and solved["file"] == str(plan)
    assert {step["place"] for step in computing("--plan", plan)} == {HOST}
    assert error(run_to(tmp_path, SHAPES, "-i", STAR, "--plan", plan), star_scores()) < 1e-5


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"{}\0", b"\xff"])
def test_a_damaged_file_is_refused_and_leaves_the_old_plan(tmp_path, content):
    damaged, plan = tmp_path / "damaged", tmp_path / "plan.json"
    damaged.write_bytes(content)
    plan.write_text("old")
    failure("solve", damaged, "-o", plan)
    failure("plan", SHAPES, "--plan", damaged, "-o", plan)
    assert plan.read_text() == "old"


@pytest.mark.parametrize("option", ["-o", "--export-problem", "--html"])
def test_a_file_appears_whole_or_not_at_all(tmp_path, option):
    line = ["plan", SHAPES, "--no-measure", "--cache-dir", "", option]
    folder = tmp_path / "out"
    assert "cannot write" in failure(*line, folder / "file")

    folder.mkdir()
    (folder / "file").write_text("old")
    assert "cannot write" in failure(*line, folder / "file", preexec_fn=limit_file_size)
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_a_link_or_a_pipe_is_written_through(tmp_path):
    file, link, pipe = tmp_path / "file", tmp_path / "link", tmp_path / "pipe"
    file.write_text("old")
    link.symlink_to(file)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        call("plan", SHAPES, "-o", link)
        call("plan", SHAPES, "-o", pipe)
        assert json.load(reader)["stages"] == json.loads(file.read_text())["stages"]
    assert link.is_symlink() and pipe.is_fifo()


@pytest.mark.parametrize("name", ['"</script>\\', "a\x1b\n", "\udcff\udcc3", "\u202e\x9b"])
def test_any_name_survives_the_files(tmp_path, name):
    model = chain(tmp_path / "model", [4], ["relu", "exp"], name=name)
    problem, plan = tmp_path / "problem.json", tmp_path / "plan.json"
    call("plan", model, "--places", "host", "--export-problem", problem)
    call("solve", problem, "-o", plan)
    assert json.loads(plan.read_text()) == report("solve", problem)
    assert (problem.read_bytes() + plan.read_bytes()).isascii()
    assert {step["place"] for step in report("plan", model, "--plan", plan)["steps"]} == {HOST}


def test_each_place_has_rates_and_a_forecast():
    plugins = report("devices", "--measure", "--threads", 1)["plugins"]
    devices = [device for plugin in plugins for device in plugin["devices"]]
    for device in devices:
        assert [rates["place"] for rates in device["rates"]] == device["places"]
        for rates in device["rates"]:
            adds = not rates["place"].startswith(VECTOR_PLUGIN)  # which has no kernel for that
            assert rates["gflops"] > 0
            assert not adds or min(rates["gigabytes"], rates["launch_us"]) > 0
            assert (rates["transfer_gigabytes"] > 0) == rates["place"].startswith("opencl")

    line = ["plan", SHAPES, "--compare", "--threads", 1]
    forecasts, text = report(*line)["forecasts"], call(*line).stdout
    times = [forecast["predicted_ms"] for forecast in forecasts]
    places = [forecast["place"] for forecast in forecasts]
    assert times == sorted(times) and times[0] > 0
    assert sorted(places) == sorted(place for device in devices for place in device["places"])
    assert [row.split()[0] for row in text.splitlines()[2:]] == places


def test_a_lower_precision_leaves_ops_to_its_plugins_fp32_before_host(needs):
    needs(VECTOR_PLUGIN)
    narrow, full = f"{VECTOR_PLUGIN}:int8:nhwc", f"{VECTOR_PLUGIN}:fp32:nhwc"
    if narrow not in call("devices").stdout:
        pytest.skip(f"needs {narrow}")
    line = "plan", SHAPES, "--threads", 1, "--no-measure"

    def ops_on(place, places, *words):
        steps = report(*line, "--places", places, *words)["steps"]
        return [step for step in steps if step["kind"] == "compute" and step["place"] == place]

    assert {step["op"] for step in ops_on(narrow, narrow)} >= {"conv", "matmul"}
    assert {step["op"] for step in ops_on(full, narrow)} >= {"pool", "softmax"}
    assert not ops_on(full, f"{narrow},host") and not ops_on(full, "cpu_onednn")
    assert full not in failure(*line, "--places", narrow, "--strict")

    on_host = sum(step["cost_us"] for step in ops_on(HOST, narrow, "--policy=cost"))
    [forecast] = [f for f in report(*line, "--compare")["forecasts"] if f["place"] == narrow]
    assert forecast["host_share"] * forecast["predicted_ms"] == pytest.approx(on_host / 1e3)
