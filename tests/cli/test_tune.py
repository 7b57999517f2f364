"""`tune` as a user meets it. The test plugin `coarse` states its costs, so choices are certain."""

import os
import shutil
import signal

import numpy as np
import pytest
from command_runner import (
    BUILD,
    ROOT,
    SHAPES,
    STAR,
    call,
    error,
    failure,
    launch,
    report,
    run_to,
    unavailable,
)
from program_writer import Program, chain, record

WIDTH = 64
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (2, WIDTH, WIDTH)).astype(np.float32)
COARSE = ("--places", "coarse,coarse:int8", "--no-measure")


@pytest.fixture
def coarse(monkeypatch):
    plugins = BUILD / "tests/places/plugins/.libs"
    if not (plugins / "coarse.so").exists():
        unavailable("needs the test plugins, which `make check` builds")
    monkeypatch.setenv("OARLOCK_PLUGIN_PATH", str(plugins))


@pytest.fixture
def plan(tmp_path):
    return tmp_path / "plan.json"


def dense(folder, inputs=("x",)):
    """The sum of the inputs, times both weights."""
    program = Program()
    for name in inputs:
        program.input(name, [-1, WIDTH])
    for name in ("sum", "hidden", "y"):
        program.variable(name, [-1, WIDTH], "float32")
    for name in ("w0", "w1"):
        program.variable(name, [WIDTH, WIDTH], "float32", is_weight=True)
    program.op("elementwise_sub" if len(inputs) > 1 else "assign", inputs, "sum")
    program.op("matmul_v2", ["sum", "w0"], "hidden")
    program.op("matmul_v2", ["hidden", "w1"], "y")
    program.output("y")
    program.save(folder)
    for name, weight in zip(("w0", "w1"), WEIGHTS, strict=True):
        (folder / name).write_bytes(record(weight.shape, "float32", weight.tobytes()))
    return folder


def write(folder, *names):
    """A seeded sample under each name, with rows of its own number."""
    paths = [folder / name for name in names]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = np.random.default_rng(index).uniform(-1, 1, (8 + index // 2, WIDTH))
        np.save(path, rows) if path.suffix == ".npy" else np.savetxt(path, rows)
    return paths


@pytest.fixture
def line(tmp_path, plan):
    """A command that lacks only the error. Its folder of samples is empty."""
    (tmp_path / "samples").mkdir()
    return "tune", dense(tmp_path / "model"), "--samples", tmp_path / "samples", "-o", plan


@pytest.fixture
def samples(line):
    return line[3]


def count(found):
    return found["tuning"]["samples"] + found["held_out"]["samples"]


@pytest.mark.parametrize(("bound", "narrow_ops"), [(0.05, 2), (0.0075, 1), (0.001, 0)])
def test_the_plan_has_the_printed_error(coarse, line, samples, plan, tmp_path, bound, narrow_ops):
    paths = write(samples, *[f"{index}.npy" for index in range(8)])
    found = report(*line, "--max-error", bound, *COARSE)

    errors = {
        str(path): error(
            run_to(tmp_path / "out", line[1], "-i", path, "--plan", plan),
            np.load(path) @ WEIGHTS[0] @ WEIGHTS[1],
        )
        for path in paths
    }
    assert max(errors.values()) <= bound
    assert found["error"] == pytest.approx(max(errors.values()), abs=1e-5)
    assert (found["tuning"]["samples"], found["held_out"]["samples"]) == (6, 2)
    assert found["keeps_fp32"] == (narrow_ops == 0) == (found["speedup"] == 1)
    assert found["speedup"] == pytest.approx(found["fp32_ms"] / found["tuned_ms"])

    steps = report("plan", line[1], "-i", paths[0], "--plan", plan)["steps"]
    assert sum(step["kernel"] == "int8" for step in steps) == narrow_ops
    shares = {use["precision"]: use["share"] for use in found["precisions"]}
    assert shares.get("int8", 0) == narrow_ops / 2
    if narrow_ops:
        worst = max([str(paths[3]), str(paths[7])], key=errors.get)
        assert found["held_out"]["worst_sample"] == worst


def test_it_says_what_it_gained_or_why_not(coarse, line, samples):
    write(samples, "a.npy", "b.npy", "c.npy")
    text = call(*line, "--max-error", 0.05, "--holdout", 2, *COARSE).stdout
    assert "Speed-up: " in text and "(predicted)" in text
    assert "Error on 1 tuning sample: " in text and "Error on 2 held-out samples: " in text

    text = call(*line, "--max-error", 1e-5, *COARSE).stdout
    assert "\nKeeping fp32" in text and "no faster plan stays within the error" in text


def test_it_warns_when_nothing_stays_held_out(coarse, line, samples):
    _, last = write(samples, "a.npy", "b.npy")
    weakest = np.linalg.svd(WEIGHTS[0])[0][:, -1]  # of which the first layer leaves little
    np.save(last, np.tile(weakest, (8, 1)))
    done = call(*line, "--max-error", 0.05, *COARSE)
    assert "no held-out sample is left" in done.stderr
    assert "Error on 2 tuning samples" in done.stdout and "refuted" in done.stdout


def test_pictures_on_the_real_places(tmp_path, plan):
    """Whatever is fastest here, the bound holds. The plan goes to the default file."""
    folder, options = tmp_path / "pictures", ("--mean", 0.1, "--std", 0.9, "--bgr")
    for name in ("stars/a.png", "stars/b.PNG", "more/c.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(STAR, folder / name)
    found = report("tune", SHAPES, "--samples", folder, "--max-error", 0.02, *options, cwd=tmp_path)

    run = (tmp_path / "out", SHAPES, "-i", STAR, *options)
    actual = error(run_to(*run, "--plan", tmp_path / found["file"]), run_to(*run))
    assert found["outcome"] != "no place" or ":int8" not in call("devices").stdout
    assert count(found) == 3 and found["is_measured"]
    assert actual <= 0.02 and found["error"] == pytest.approx(actual, abs=1e-5)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.npy", "b.npy", "a.txt", "labels.npy"], 2),
        (["a.txt", "b.csv", "c.tsv"], 3),
        (["cat/1.npy", "cat/2.npy", "dog/1.npy", "3.npy"], 4),
        (["a/x.npy", "a/y.npy", "b/input_0.npy", "b/output_0.npy"], 2),
    ],
)
def test_stray_files_are_passed_over(line, samples, names, expected):
    write(samples, *names)
    (samples / ".git").mkdir()
    (samples / "loop").symlink_to(samples)
    for name in (".DS_Store", "._a.npy", ".git/a.npy", "README.txt", "labels.txt", "notes.md"):
        (samples / name).write_text("no numbers")
    os.mkfifo(samples / "pipe.npy")
    assert count(report(*line, "--max-error", 0.1, "--no-measure")) == expected


def test_pictures_count_by_any_name_and_unread_files_are_told_of(tmp_path, plan):
    folder = tmp_path / "pictures"
    folder.mkdir()
    line = "tune", SHAPES, "--samples", folder, "--max-error", 0.1, "--no-measure", "-o", plan
    for name in ("license_plate.png", "label_1.png", "output.png", "labels.npy", "a.txt"):
        shutil.copy(STAR, folder / name)
    assert count(report(*line)) == 3 and "passed over" not in call(*line).stderr

    for name in ("a.webp", "b.bmp", "c.npz"):
        (folder / name).touch()
    assert f"3 files are passed over, such as '{folder / 'a.webp'}'" in call(*line).stderr


@pytest.mark.parametrize(
    ("inputs", "names", "given"),
    [("x", ["all.npy"], "all.npy"), ("x", ["all.csv"], ""), ("pq", ["p.npy", "q.npy"], "")],
)
def test_a_lone_sample_stands_for_its_rows(coarse, tmp_path, plan, inputs, names, given):
    model, folder = dense(tmp_path / "model", list(inputs)), tmp_path / "samples"
    stacks = [np.load(p) if p.suffix == ".npy" else np.loadtxt(p) for p in write(folder, *names)]
    line = "tune", model, "--samples", folder / given, "-o", plan, "--max-error", 0.1, *COARSE
    found = report(*line)
    assert count(found) == 8 and found["outcome"] == "tuned"

    row = int(found["held_out"]["worst_sample"].removesuffix("]").rpartition("[")[2])
    paths = [tmp_path / f"{name}.npy" for name in inputs]
    for path, stack in zip(paths, stacks, strict=True):
        np.save(path, stack[row])
    actual = run_to(tmp_path / "out", model, "-i", *paths, "--plan", plan)
    expected = (stacks[0] - sum(stacks[1:]))[[row]] @ WEIGHTS[0] @ WEIGHTS[1]
    assert found["held_out"]["error"] == pytest.approx(error(actual, expected), abs=1e-5)


def test_several_inputs_take_a_subfolder_each(coarse, tmp_path, plan):
    model, folder = dense(tmp_path / "model", ("p", "q")), tmp_path / "samples"
    line = ("tune", model, "--samples", folder, "-o", plan, "--max-error", 0.05, *COARSE)

    write(folder, "first.npy", "second.npy")
    assert "each sample is a subfolder" in failure(*line)
    paths = write(folder, "a/p.npy", "a/q.npy", "b/input_0.npy", "b/1.npy")
    found = report(*line)
    actual = run_to(tmp_path / "out", model, "-i", *paths[2:], "--plan", plan)
    expected = (np.load(paths[2]) - np.load(paths[3])) @ WEIGHTS[0] @ WEIGHTS[1]
    assert found["held_out"]["error"] == pytest.approx(error(actual, expected), abs=1e-5)

    write(folder, "b/q.npy")
    assert "are for the input 'q'" in failure(*line)
    paths[1].unlink()
    assert f"'{folder / 'a'}' has no file for the input 'q'" in failure(*line)


def test_a_sample_is_one_sequence(tmp_path, plan):
    model = chain(tmp_path / "model", [-1, WIDTH], ["sequence_pool"], levels=1)
    write(tmp_path / "samples", "a.npy", "b.npy")
    found = report("tune", model, "--samples", tmp_path / "samples", "--max-error", 0.1, "-o", plan)
    assert count(found) == 2 and found["outcome"] == "no place"

    line = "tune", model, "--samples", tmp_path / "samples/a.npy", "--max-error", 0.1, "-o", plan
    assert "at least 2 samples" in failure(*line)


def test_bad_samples_are_named_and_the_old_plan_stays(line, samples, plan):
    plan.write_text("old")
    line = (*line, "--max-error", 0.1)

    assert "has no samples" in failure(*line)
    np.save(samples / "a.npy", np.ones((1, WIDTH)))
    assert "at least 2 samples" in failure(*line)
    np.save(samples / "b.npy", np.full((1, WIDTH), np.nan))
    assert "b.npy': the input 'x' has a NaN" in failure(*line)
    np.save(samples / "b.npy", np.ones((2, 3)))
    assert "b.npy" in failure(*line)
    (samples / "b.npy").write_bytes(b"\x93NUMPY")
    assert "b.npy" in failure(*line)
    assert "has no samples" in failure(*line, "--samples", plan)
    assert "No such file" in failure(*line, "--samples", samples / "absent")
    assert "cannot write" in failure(*line, "-o", samples / "absent/plan.json")
    assert "is a folder" in failure(*line, "-o", samples)
    assert plan.read_text() == "old" and list(plan.parent.glob("plan*")) == [plan]


@pytest.mark.parametrize("bound", ["0", "-0.02", "2%", "2", "nan", ""])
def test_the_error_is_a_share(line, bound):
    assert "such as 0.02 for 2%" in failure(*line, "--max-error", bound, status=2)


def test_samples_and_an_error_are_required(line):
    assert "--max-error" in failure(*line, status=2)
    assert "--samples" in failure("tune", SHAPES, "--max-error", 0.1, status=2)


def test_a_model_that_trains_is_refused(tmp_path, plan):
    for name in ("a/x.npy", "a/y.npy", "b/x.npy", "b/y.npy"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.ones((1, 13 if "x" in name else 1)))
    model = ROOT / "examples/housing/train.pdmodel"
    message = failure("tune", model, "--samples", tmp_path, "--max-error", 0.1, "-o", plan)
    assert "tune its export for inference" in message and not plan.exists()


def test_an_interruption_leaves_the_earlier_plan(coarse, line, samples, plan):
    """Its log is longer than the pipe, so the command cannot finish while nothing reads that."""
    for rows in range(1, 201):
        np.save(samples / f"{rows}.npy", np.ones((rows, WIDTH), "float32"))
    plan.write_text("earlier")
    with launch(*line, "--max-error=0.05", "--verbose", *COARSE) as process:
        assert os.read(process.stderr.fileno(), 1)
        process.send_signal(signal.SIGINT)
        assert "the tuning was stopped" in process.stderr.read()
    assert process.returncode == -signal.SIGINT and plan.read_text() == "earlier"
    assert {path.name for path in plan.parent.iterdir()} == {"model", "samples", plan.name}
