"""A kill or a full disk at each write, sync and rename; a read-only cache; many writers at once."""

import itertools
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from command_runner import (
    OARLOCK,
    ROOT,
    SHAPES,
    STAR,
    VECTOR_PLUGIN,
    call,
    error,
    failure,
    report,
    star_scores,
)
from program_writer import chain

IS_FULL = os.environ.get("OARLOCK_TEST_FULL") == "1"
FAULTS = pytest.mark.parametrize("fault", ["kill", "full disk"])
KILLS = FAULTS if IS_FULL else pytest.mark.parametrize("fault", ["kill"])
MORE_WRITERS = ["plan --export-problem", "plan --html", "bench --runs=1 --trace"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "faults.so"
    flags = "-D_GNU_SOURCE", "-shared", "-fPIC", "-ldl"
    call(ROOT / "tests/cli/faults.c", "-o", path, *flags, program="cc")
    return path


@pytest.fixture
def disk(tmp_path):
    """The folder in which faults strike."""
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@pytest.fixture
def strikes(library, disk, fault):
    """Runs a command with the fault at each point in turn, up to a run that it does not reach."""
    settings = {"LD_PRELOAD": str(library), "FAULT_FOLDER": str(disk), "FAULT": fault}
    settings["ASAN_OPTIONS"] = f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"

    def run(*words, status_when_full=1):
        for point in itertools.count(1):
            environment = os.environ | settings | {"FAULT_AT": str(point)}
            line = [str(word) for word in (OARLOCK, *words)]
            done = subprocess.run(line, env=environment, capture_output=True, text=True)
            if "fault\n" not in done.stderr:
                assert done.returncode == 0 and point > 2, done.stderr
                return
            if fault == "kill":
                assert done.returncode == -signal.SIGKILL
            else:
                assert done.returncode == status_when_full and "No space left" in done.stderr
                assert not drafts(disk)
            yield

    return run


@pytest.fixture
def relu(tmp_path):
    (tmp_path / "x").write_text("-1 2 -3 4")
    return chain(tmp_path / "model", [4], ["relu"]), "-i", tmp_path / "x"


def drafts(folder):
    return list(folder.rglob(".*"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def eight_at_once(function):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: function(), range(8)))


# ---- The user's files ----


@FAULTS
@pytest.mark.parametrize("words", ["run -o", "plan -o", *MORE_WRITERS * IS_FULL])
def test_a_file_stays_until_its_successor_is_whole(strikes, disk, relu, words):
    command, *options = words.split()
    file = disk / "output_0.npy"
    file.write_text("earlier")

    for _ in strikes(command, *relu, "--places=host", *options, disk if command == "run" else file):
        assert contents(disk) == {file.name: b"earlier"} and len(drafts(disk)) <= 1
    assert list(disk.iterdir()) == [file]
    if command == "run":
        assert np.load(file).tolist() == [0, 2, 0, 4]
    elif "--html" in options:
        assert file.read_text().endswith("</html>\n")
    else:
        assert json.loads(file.read_text())


@FAULTS
@pytest.mark.parametrize("is_first", [False, True] if IS_FULL else [False])
def test_a_save_is_the_earlier_or_the_new_one(strikes, disk, tmp_path, is_first):
    np.savetxt(tmp_path / "rows", np.random.default_rng(1).uniform(-1, 1, (4, 14)))
    data = "-i", f"x={tmp_path}/rows:1-13", "-i", f"y={tmp_path}/rows:14", "--places=host"
    line = "train", ROOT / "examples/housing/train.pdmodel", *data, "--batch=1"
    call(*line, "--steps=2", "-o", tmp_path / "new")
    if not is_first:
        call(*line, "--steps=1", "-o", disk)
    earlier, new = contents(disk), contents(tmp_path / "new")
    without_program = {
        "model.pdiparams": new["model.pdiparams"]
    }  # which no reader takes for a model

    for _ in strikes(*line, "--steps=2", "-o", disk):
        assert contents(disk) in (earlier, new, without_program if is_first else new)
        assert len(drafts(disk)) <= 2
    assert contents(disk) == new and not drafts(disk)


@FAULTS
def test_a_compressed_copy_appears_whole(strikes, disk, tmp_path):
    call("compress", SHAPES, "-o", tmp_path / "whole")
    for _ in strikes("compress", SHAPES, "-o", disk / "copy"):
        assert not (disk / "copy").exists() and len(drafts(disk)) <= 2
    assert contents(disk / "copy") == contents(tmp_path / "whole") and not drafts(disk)


def test_a_link_in_place_of_a_draft_is_not_written_through(disk, relu, tmp_path):
    (tmp_path / "precious").write_text("kept")
    (disk / ".soft.draft").symlink_to(tmp_path / "precious")
    os.link(tmp_path / "precious", disk / ".hard.draft")

    assert "cannot write" in failure("plan", *relu, "-o", disk / "soft")
    call("plan", *relu, "-o", disk / "hard")
    assert (tmp_path / "precious").read_text() == "kept"


def test_a_trace_may_go_to_a_link(disk, relu):
    (disk / "file").touch()
    (disk / "link").symlink_to("file")
    call("bench", *relu, "--runs=1", "--trace", disk / "link")
    assert json.loads((disk / "file").read_text())["traceEvents"]


def test_eight_processes_write_one_output(disk, relu):
    eight_at_once(lambda: call("run", *relu, "-o", disk))
    assert np.load(disk / "output_0.npy").tolist() == [0, 2, 0, 4] and not drafts(disk)


# ---- The cache ----


@pytest.fixture
def cached(needs, disk):
    """Options that fill the cache with times."""
    needs(VECTOR_PLUGIN)
    return (
        SHAPES,
        f"--places={VECTOR_PLUGIN},host",
        "--policy=cost",
        "--threads=1",
        "--cache-dir",
        disk,
    )


def has_times(*options):
    steps = report("plan", *options, "--no-measure")["steps"]
    return all(step["is_measured"] for step in steps if step["op"] == "conv")


@pytest.fixture
def run_rightly(cached):
    """Gives the warnings."""

    def run(*before):
        line = *before, OARLOCK, "run", *cached, "-i", STAR, "--json"
        done = call(*line[1:], program=line[0])
        scores = np.array([json.loads(done.stdout)["outputs"][0]["values"]])
        assert error(scores, star_scores()) < 1e-4
        return "".join(line for line in done.stderr.splitlines() if "timing kernels" not in line)

    return run


@FAULTS
def test_the_cache_keeps_its_earlier_entries(strikes, cached, run_rightly, disk):
    run_rightly()
    wider = "--shape=1x3x8x8", "--measure"
    for _ in strikes("plan", *cached, *wider, status_when_full=0):
        assert has_times(*cached) and len(drafts(disk)) <= len(contents(disk))
    assert not run_rightly()


@KILLS
def test_a_new_cache_recovers(strikes, cached, run_rightly, disk):
    for _ in strikes("plan", *cached, status_when_full=0):
        for entry in contents(disk):
            (disk / entry).unlink()
    assert not run_rightly() and has_times(*cached) and not drafts(disk)


def test_a_read_only_cache_is_read_and_costs_one_warning(cached, run_rightly, disk):
    powers = "-dac_override"  # with which root ignores a file's permissions
    as_user = ["setpriv", "--bounding-set", powers, "--inh-caps", powers] * (os.geteuid() == 0)

    disk.chmod(0o500)
    assert run_rightly(*as_user).count("nothing is cached") == 1 and not list(disk.iterdir())
    disk.chmod(0o700)
    run_rightly()
    disk.chmod(0o500)
    assert not run_rightly(*as_user)


def test_eight_processes_share_a_cache(cached, run_rightly, disk):
    assert not any(eight_at_once(run_rightly))
    assert has_times(*cached) and not drafts(disk)


def test_a_cache_that_others_can_write_to_is_not_used(cached, run_rightly, disk):
    run_rightly()
    before = contents(disk)
    disk.chmod(0o777)
    assert not has_times(*cached)
    assert "other users can write" in run_rightly() and contents(disk) == before


@KILLS
def test_compiled_programs_recover_and_are_shared(needs, strikes, relu, disk):
    needs("opencl")
    line = "run", *relu, "--places=opencl:fp32", "--strict", "--cache-dir", disk
    for _ in strikes(*line, status_when_full=0):
        for entry in contents(disk):
            (disk / entry).unlink()
    assert contents(disk) and not drafts(disk)

    for entry in contents(disk):
        (disk / entry).unlink()
    for result in [*eight_at_once(lambda: report(*line)), report(*line)]:
        assert result["outputs"][0]["values"] == [0, 2, 0, 4]
    assert contents(disk) and not drafts(disk)
