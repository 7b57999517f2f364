"""What `info`, `plan` and `bench` report."""

import re
import shutil

import pytest
from command_runner import SHAPES, SPLIT, call, failure, report
from program_writer import Program, chain

# Outputs times the taps of each, for the layers of examples/train_shapes.py.
EDGE_WORK = 8 * 3 * 30 * 30 * 9
OTHER_WORK = 16 * 15 * 15 * 8 * 9 + 32 * 7 * 7 * (16 + 32) * 9 + 4 * 32


def test_info_describes_the_model():
    info = report("info", SHAPES)
    assert info["inputs"] == [{"name": "picture", "dtype": "float32", "shape": [-1, 3, 32, 32]}]
    assert [output["shape"] for output in info["outputs"]] == [[-1, 4]]
    assert {"type": "batch_norm", "count": 4, "supported": True} in info["ops"]
    assert info["has_weights"] and info["unsupported"] == []
    assert "  picture  float32  ?x3x32x32\n" in call("info", SHAPES).stdout


def test_info_needs_no_weights(tmp_path):
    shutil.copy(SHAPES / "shapes.pdmodel", tmp_path)
    info = report("info", tmp_path)
    assert not info["has_weights"] and info["ops"] == report("info", SHAPES)["ops"]


def test_plan_accounts_for_all_the_work(needs):
    needs(SPLIT)
    plan = report("plan", SHAPES, "--places", SPLIT)
    work = {share["place"]: share["multiply_adds"] for share in plan["places"]}
    assert work == {"opencl:fp16:image": OTHER_WORK, "cpu_onednn:fp32:nhwc": EDGE_WORK}
    assert sum(step["multiply_adds"] for step in plan["steps"]) == EDGE_WORK + OTHER_WORK
    assert sum(share["share"] for share in plan["places"]) == pytest.approx(1)
    assert {"compute", "layout", "transfer"} <= {step["kind"] for step in plan["steps"]}
    assert plan["memory"]["images"]["bytes"] >= plan["memory"]["images"]["largest_live_set"] > 0

    for step in plan["steps"]:
        assert all(step[key] for key in ("op", "detail", "name", "kernel", "reason", "device"))
        if step["kind"] == "compute" and step["place"].startswith("cpu_onednn"):
            assert "3 spatial axes" in step["reason"]


def test_the_plans_table_has_a_row_for_each_step():
    words = ["plan", SHAPES, "--places", "host"]
    steps, text = report(*words)["steps"], call(*words).stdout
    rows = [re.split(r"  +", line.strip()) for line in text.splitlines()[2 : 2 + len(steps)]]
    for index, (row, step) in enumerate(zip(rows, steps, strict=True)):
        shape = "x".join(map(str, step["shape"]))
        what = [step["kind"], step["detail"], step["name"], shape]
        assert re.fullmatch(r"~?[\d.]+ [um]s", row.pop(-2))
        assert row == [str(index), *what, step["place"], step["kernel"], step["reason"]]
    assert "100.0%" in text and "times the largest live set" in text


def test_shape_sets_the_plans_shapes():
    assert report("plan", SHAPES, "--shape", "picture=6x3x32x32")["outputs"][0]["shape"] == [6, 4]


@pytest.mark.parametrize("passes", ["scales", "epilogues", "all"])
def test_a_pass_that_is_off_leaves_more_steps(passes):
    line = ["plan", SHAPES, "--places", "host"]
    assert len(report(*line, "--no-pass", passes)["steps"]) > len(report(*line)["steps"])


@pytest.mark.parametrize(("passes", "kept"), [("constants", "ones"), ("dead-code", "unused")])
def test_constant_and_dead_ops_run_only_with_their_pass_off(tmp_path, passes, kept):
    program = Program()
    program.input("x", [2])
    for name in ("zeros", "ones", "unused", "sum"):
        program.variable(name, [2], "float32")
    program.op("fill_zeros_like", ["x"], "zeros")
    program.op("exp", ["zeros"], "ones")
    program.op("tanh", ["x"], "unused")
    program.op("elementwise_add", ["x", "ones"], "sum", axis=-1)
    program.output("sum")
    line = ["plan", program.save(tmp_path)]

    assert [step["name"] for step in report(*line)["steps"]] == ["sum"]
    assert kept in [step["name"] for step in report(*line, "--no-pass", passes)["steps"]]


def test_reuse_saves_memory():
    none, kept, everything = (
        report("plan", SHAPES, "--reuse", level)["memory"]["buffers"]
        for level in ("none", "keep-inputs", "all")
    )
    assert none["bytes"] > max(kept["bytes"], everything["bytes"])


def test_strict_refuses_what_would_fall_back(needs):
    needs("opencl")
    places = {share["place"] for share in report("plan", SHAPES, "--places", "opencl")["places"]}
    assert places == {"opencl:fp32:nhwc", "host:fp32:nchw"}
    assert "3 spatial axes" in failure("plan", SHAPES, "--places", "opencl", "--strict")


@pytest.mark.parametrize("reuse", ["keep-inputs", "all"])
def test_bench_reports_its_times_and_conditions(reuse):
    bench = report("bench", SHAPES, "--places=host", "--runs=4", "--threads=1", "--reuse", reuse)
    (host,) = (plugin for plugin in report("devices")["plugins"] if plugin["name"] == "host")
    assert 0 < bench["min_ms"] <= bench["median_ms"] <= bench["max_ms"]
    assert bench["load_ms"] > 0 and bench["first_run_ms"] > 0
    assert (bench["runs"], bench["threads"]) == (4, 1) and "new_shape" not in bench
    assert bench["devices"] == {"host:fp32:nchw": host["devices"][0]["name"]}


def test_bench_plans_again_for_a_new_shape():
    line = ["bench", SHAPES, "--runs", 1, "--verbose"]
    new = ["--new-shape", "2x3x40x48"]
    assert report(*line, *new)["new_shape"]["first_run_ms"] > 0
    done = call(*line, *new)
    assert "at the new shape:\nfirst run" in done.stdout
    assert done.stderr.count("plan") == 2 * call(*line).stderr.count("plan") > 0


@pytest.mark.parametrize(
    ("name", "shown", "in_json"),
    [
        ('gr\u00f6\u00dfe "%s" \\', 'gr\u00f6\u00dfe "%s" \\', 'gr\u00f6\u00dfe "%s" \\'),
        ("a\x1b[2J\nb\x9b", "a?[2J?b??", "a\x1b[2J\nb\x9b"),
        ("../a\udcff\udcc3", "../a??", "../a??"),
        ("\u05d0\u202ea\u2066b", "\u05d0???a???b", "\u05d0\u202ea\u2066b"),
    ],
    ids=["letters", "controls", "not UTF-8", "direction"],
)
def test_names_stay_text(tmp_path, name, shown, in_json):
    model = chain(tmp_path / "model", [1], ["relu"], name=name)
    run = ["run", model, "-i", "/dev/stdin", "-o", tmp_path / "out"]

    assert f"  {shown}  float32" in call("info", model).stdout
    assert f"output 0: {shown}.0  " in call(*run, input="1").stdout
    assert f"the input '{shown}'" in failure("run", model)
    assert report("info", model)["inputs"][0]["name"] == in_json
    assert report(*run, input="1")["outputs"][0]["name"] == f"{in_json}.0"
    assert report("plan", model)["steps"][0]["name"] == f"{in_json}.0"


def test_columns_line_up_whatever_the_script(tmp_path):
    program = Program()
    for name in "abcd", "\u56fe\u50cf", "cafe\u0301":  # each is four columns wide
        program.input(name, [1])
    program.output("abcd")
    text = call("info", program.save(tmp_path)).stdout
    assert "  abcd  float32  1\n  \u56fe\u50cf  float32  1\n  cafe\u0301  float32  1\n" in text
