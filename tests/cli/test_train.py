"""oarlock train, on the line of examples/housing. NumPy gives the expected values."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from command_runner import OARLOCK, ROOT, SHAPES, STAR, call, failure, launch, report, run_to

HOUSING = ROOT / "examples/housing"
LINE = HOUSING / "train.pdmodel"
ROWS = np.random.default_rng(1).uniform(-1, 1, (23, 14)).astype("float32")

# The start and the first losses of Paddle Lite's training demo.
DEMO_WEIGHTS = """-0.652004898 0.20021981 -0.495265841 -0.333853811 -0.502756774 -0.560279489
-0.199244916 0.419966817 0.211524963 0.544829845 -0.577012718 -0.0849825144 -0.130050242"""
DEMO_LOSSES = """564.317 463.900 1197.537 1093.833 1282.760 792.097 491.776 698.496 248.445
325.135"""


def table(folder, rows=ROWS):
    np.savetxt(folder / "table", rows)
    return "-i", f"x={folder}/table:1-13", "-i", f"y={folder}/table:14"


@pytest.fixture
def data(tmp_path):
    return table(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def housing(models):
    rows = np.loadtxt(models / "uci_housing/housing.data")
    features = rows[:, :13]
    rows[:, :13] = (features - features.mean(axis=0)) / np.ptp(features, axis=0)
    return rows


def with_ones(rows):
    return np.c_[rows[:, :13], np.ones(len(rows))]


def descend(rows, batch, epochs, rate):
    """The losses, and the weights followed by the bias."""
    line, losses = np.zeros(14), []
    for start in [*range(0, len(rows), batch)] * epochs:
        x, y = with_ones(rows[start : start + batch]), rows[start : start + batch, 13]
        losses.append(np.mean((x @ line - y) ** 2))
        line -= rate * 2 * (x @ line - y) @ x / len(x)
    return losses, line


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


# ---- Steps ----


@pytest.mark.parametrize("place", ["host", "cpu_onednn", "opencl:fp32:image"])
def test_the_ten_losses_of_the_demo(tmp_path, needs, housing, place):
    needs(place)
    (tmp_path / "start").write_text("\n".join(DEMO_WEIGHTS.split()))
    inputs = *table(tmp_path, housing[:1]), "--places", place
    products = [step for step in report("plan", LINE, *inputs)["steps"] if step["op"] == "matmul"]
    assert products and all(step["place"].startswith(place) for step in products)

    table(tmp_path, housing[:404])
    options = "--batch=1", "--steps=10", "--no-shuffle", f"--set=fc_0.w_0={tmp_path}/start"
    losses = report("train", LINE, *inputs, *options)["losses"]
    np.testing.assert_allclose(losses, np.array(DEMO_LOSSES.split(), float), rtol=1e-4)


def test_the_housing_example(tmp_path, models, housing):
    line = models / "uci_housing/housing.data", tmp_path
    done = call(*line, program=HOUSING / "fit", env={**os.environ, "OARLOCK": str(OARLOCK)})
    _, fitted = descend(housing[:404], 20, 100, 0.001)
    squares = (with_ones(housing) @ fitted - housing[:, 13]) ** 2

    np.testing.assert_allclose(np.loadtxt(tmp_path / "scaled.txt"), housing, atol=1e-7)
    assert "epoch 100/100, step 2100/2100" in done.stderr
    held_out = float(re.search(r"held out: loss (\S+)", done.stdout)[1])
    assert held_out == pytest.approx(squares[404:].mean(), rel=0.05)  # the order differs


def test_losses_held_out_loss_and_deployment(tmp_path, data, out):
    options = "--batch=8", "--epochs=3", "--holdout=4", "--no-shuffle", "--set=learning*=0.1"
    found = report("train", LINE, *data, *options, "-o", out)
    losses, line = descend(ROWS[:19], 8, 3, 0.1)
    squares = (with_ones(ROWS) @ line - ROWS[:, 13]) ** 2

    np.testing.assert_allclose(found["losses"], losses, rtol=1e-4)
    assert (found["steps"], found["samples"]) == (9, 19)
    assert found["last_epoch"]["loss"] == pytest.approx(
        np.average(losses[6:], None, [8, 8, 3]), 1e-4
    )
    assert found["held_out"]["loss"] == pytest.approx(squares[19:].mean(), 1e-4)

    assert run_to(tmp_path, out, *data, "--evaluate") == pytest.approx(squares.mean(), 1e-4)
    prices = run_to(tmp_path, HOUSING / "predict.pdmodel", "--weights", out, *data[:2])
    np.testing.assert_allclose(prices[:, 0], with_ones(ROWS) @ line, atol=1e-5)


def test_arrays_and_a_table_with_a_header_train_alike(tmp_path, data):
    np.save(tmp_path / "x.npy", ROWS[:, :13].astype("float64"))
    np.save(tmp_path / "y.npy", ROWS[:, 13])
    np.savetxt(tmp_path / "y.csv", ROWS[:, 13], header="price", comments="", newline="\r\n")
    expected = report("train", LINE, *data, "--batch=5")["losses"]

    for labels in "y.npy", "y.csv":
        files = tmp_path / "x.npy", tmp_path / labels
        assert report("train", LINE, "-i", *files, "--batch=5")["losses"] == expected


def test_each_epoch_has_every_sample_once_in_an_order_of_its_own(tmp_path):
    rows = np.c_[np.zeros((23, 13)), np.arange(23)]
    line = "train", LINE, *table(tmp_path, rows), "--batch=1", "--epochs=2", "--freeze=*"

    def orders(*options):
        return np.sqrt(report(*line, *options)["losses"]).reshape(2, 23).tolist()

    four = orders() + orders("--seed=1")
    assert all(sorted(order) == [*range(23)] for order in four)
    assert len({*map(tuple, four), tuple(range(23))}) == 5
    assert orders("--seed=0") == four[:2]


def test_a_draw_follows_its_seed(data):
    first, again, other = (
        report("train", LINE, *data, "--no-shuffle", "--draw-weights", seed)["losses"]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    once = report("run", LINE, *data, "--draw-weights=1")["outputs"][0]["values"]
    assert once == first


def test_other_commands_know_a_training_program(data):
    info = report("info", LINE)
    assert info["trains"] and not report("info", SHAPES)["trains"]
    assert {item["name"] for item in info["variables"]} == {
        "fc_0.w_0",
        "fc_0.b_0",
        "learning_rate_0",
    }
    assert "learning_rate_0" in call("info", LINE).stdout
    assert "not kept" in call("run", LINE, *data).stderr
    assert not call("run", LINE, *data, "--evaluate").stderr
    assert report("bench", LINE, "--runs=2")["median_ms"] > 0


# ---- Saves ----


@pytest.mark.parametrize("pause", [5, 7])
def test_a_resumed_run_has_the_same_bits(tmp_path, data, out, pause):
    start = "train", LINE, *data, "--batch=5", "--seed=9"
    whole = report(*start, "--epochs=3", "-o", tmp_path / "whole")
    first = report(*start, "--steps", pause, "-o", out)
    second = report("train", out, *data, "--batch=5", "--steps", 15 - pause, "-o", out)

    assert first["losses"] + second["losses"] == whole["losses"]
    assert contents(out) == contents(tmp_path / "whole")
    assert set(contents(out)) == {"model.pdmodel", "model.pdiparams"}


def test_a_killed_run_leaves_a_save_that_is_whole(tmp_path, data, out):
    start = "train", LINE, *data, "--batch=5"
    line = map(str, (OARLOCK, *start, "--epochs=1000000", "--save-every=1", "-o", out))
    with subprocess.Popen([*line], stderr=subprocess.PIPE) as process:
        assert b"epoch 1/" in process.stderr.readline()
        process.kill()

    steps = report("train", out, *data, "--batch=5", "-o", out)["steps"]
    call(*start, "--steps", steps, "-o", tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")


ENDLESS = "--epochs=100000000", "--save-every=2000000000"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_saves_its_steps(tmp_path, data, out, number):
    start = "train", LINE, *data, "--batch=5"
    with launch(*start, *ENDLESS, "-o", out) as process:
        assert "epoch 1/" in process.stderr.readline()
        process.send_signal(number)
        message = process.stderr.read()
    assert process.returncode == -number and "failed" not in message

    steps = re.search(r"interrupted after step (\d+)", message)[1]
    assert f"holds the save after step {steps}\n" in message
    call(*start, "--steps", steps, "-o", tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")


def test_ctrl_c_saves_though_it_has_ended_the_reader_of_the_log(data, out):
    with launch("train", LINE, *data, *ENDLESS, "-o", out) as process:
        assert "epoch 1/" in process.stderr.readline()
        process.send_signal(signal.SIGSTOP)
        process.send_signal(signal.SIGINT)
        process.stderr.close()
        process.send_signal(signal.SIGCONT)
    assert process.returncode == -signal.SIGINT
    assert report("train", out, *data, "--steps=1")["steps"] > 1


def test_a_repeated_sigterm_does_not_cut_the_save_short(data, out):
    with launch("train", LINE, *data, *ENDLESS, "-o", out) as process:
        assert "epoch 1/" in process.stderr.readline()
        while process.poll() is None:
            process.terminate()
            time.sleep(1e-4)
    assert process.returncode == -signal.SIGTERM
    assert report("train", out, *data, "--steps=1")["steps"] > 1


def test_a_full_disk_leaves_the_last_save(data, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    call("train", LINE, *data, "-o", out)
    before = contents(out)
    assert "File too large" in failure("train", out, *data, "-o", out, preexec_fn=limit)
    assert contents(out) == before


def test_a_loss_that_is_not_finite_leaves_the_last_save(tmp_path, data, out):
    start = "train", LINE, *data, "--batch=5", "--set=learning_rate_0=100"
    message = failure(*start, "--epochs=9", "--save-every=2", "-o", out)
    failed = int(re.search(r"the loss is not finite \(\w+\) at step (\d+)", message)[1])
    saved = (failed - 1) // 2 * 2

    assert f"holds the save after step {saved}\n" in message
    call(*start, "--steps", saved, "-o", tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")
    assert "holds the save after step 5\n" in failure(*start, "--epochs=9", "-o", out)


def test_values_that_are_not_finite_are_never_saved(tmp_path, data, out):
    call("train", LINE, *data, "-o", out)
    before = contents(out)
    rows = ROWS * 100

    message = failure("train", out, *table(tmp_path, rows), "--set=learning*=1e38", "-o", out)
    assert re.search(r"the variable 'fc_0\S+' is not finite after step 2", message)
    rows[6, 2] = np.nan
    message = failure("train", out, *table(tmp_path, rows), "-o", out)
    assert "not finite (NaN)" in message and "sample 7 of the input 'x' holds nan" in message
    assert contents(out) == before


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("model.pdmodel", LINE, "not from a save of this program"),
        ("model.pdiparams", SHAPES / "shapes.pdiparams", "not from a save of this program"),
        ("__model__", LINE, "holds another model"),
    ],
)
def test_another_model_is_never_replaced(data, out, name, source, cause):
    out.mkdir()
    shutil.copy(source, out / name)
    message = failure("train", LINE, *data, "--epochs=1000000000", "--save-every=999999", "-o", out)
    assert cause in message and "epoch" not in message
    assert contents(out) == {name: source.read_bytes()}


def test_a_save_has_the_usual_permissions(data, out):
    call("train", LINE, *data, "-o", out / "deeper", umask=0o027)
    assert {path.stat().st_mode & 0o777 for path in (out / "deeper").iterdir()} == {0o640}


# ---- Refusals ----


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["-o", LINE], "Not a directory", 1),
        (["-o", LINE / "below"], "Not a directory", 1),
        (["--holdout=23"], "leaves none of the 23 samples", 1),
        (["--freeze=conv*"], "no variable matches 'conv*'", 1),
        (["--set=learning*=1e39"], "cannot be set to 1e+39", 1),
        (["--set=learning*=nan"], "cannot be set to nan", 1),
        (["--set=learning*=0,1"], "cannot open '0,1'", 1),
        (["--set", f"fc_0.w_0={SHAPES}/star_scores.txt"], "1x4 numbers", 1),
        (["--loss=cost"], "'cost'", 1),
        (["--set=rate"], "NAME=NUMBER", 2),
        (["--batch=0"], "--batch takes", 2),
        (["--epochs=2", "--steps=2"], "not both", 2),
        (["--save-every=2"], "needs a folder", 2),
    ],
)
def test_a_wrong_option_is_found_before_the_first_step(data, options, cause, status):
    message = failure("train", LINE, *data, *options, status=status)
    assert cause in message and "epoch 1/" not in message


def test_wrong_data_or_a_wrong_model_is_refused(tmp_path, data):
    np.save(tmp_path / "short.npy", ROWS[:22])
    np.save(tmp_path / "none.npy", ROWS[:0])
    none = tmp_path / "none.npy:1-13", tmp_path / "none.npy:14"

    message = failure("train", LINE, *data[:3], tmp_path / "short.npy:14")
    assert "'x' has 23 samples, but 'y' has 22" in message
    assert "no samples" in failure("train", LINE, "-i", *none)
    assert "23x14 numbers" in failure("train", LINE, "-i", tmp_path / "table", *data[2:])
    assert "'y' (float32 ?x1) needs a file" in failure("train", LINE, *data[:2])
    assert "no optimizer ops" in failure("train", SHAPES, "-i", STAR)
