"""Whole trainings through `oarlock train`, beside Paddle's own."""

import json

import numpy as np
import paddle
import pytest
from command import compute_steps, error, input_options, is_on, oarlock, run, with_lod
from fixtures import require_place
from paddle import nn, static
from paddle.optimizer import SGD, Adam, Momentum
from training_programs import (
    Training,
    append,
    lenet,
    lenet_loss,
    open_in_paddle,
    rows,
    saved_variables,
    train,
)

pytestmark = pytest.mark.program_desc

SLOW_DEVICE = pytest.param("opencl:fp32:image", marks=pytest.mark.full)
HELD_OUT = 360


@pytest.fixture(scope="module")
def digits():
    from sklearn.datasets import load_digits  # only installed beside Paddle 2

    data = load_digits()
    order = np.random.default_rng(1).permutation(len(data.target))
    images = (data.images[order, None] / 16).astype("float32")
    return {"image": images, "label": data.target[order, None].astype("int64")}


@pytest.mark.parametrize("where", ["host", "cpu_onednn", SLOW_DEVICE])
def test_lenet_follows_paddle_for_50_steps(tmp_path, digits, where):
    """Each epoch ends with a batch of 10."""
    training, data = lenet(tmp_path / "start", side=8), rows(digits, 0, 394)
    options = "--batch=16", "--epochs=2", "--no-shuffle", "--places", require_place(where)
    losses = train(training.path, data, tmp_path / "out", *options)["losses"]
    expected = [training.step(rows(data, at, at + 16))[0].item() for at in [*range(0, 394, 16)] * 2]

    assert len(losses) == 50
    np.testing.assert_allclose(losses, expected, rtol=1e-3)
    steps = compute_steps(training.path, rows(data, 0, 16), where)
    assert sum(step["op"] == "conv" and is_on(step, where) for step in steps) >= 2

    saved = saved_variables(tmp_path / "out")
    assert saved.pop("oarlock.progress").tolist() == [0, 50]
    assert saved.keys() == training.variables().keys()
    for name, values in training.variables().items():
        assert error(saved[name], values) < 1e-2, name


def loss_beside_accuracy():
    loss, block = lenet_loss(side=8, dropout=0.2), static.default_main_program().global_block()
    accuracy = static.accuracy(block.var("logits"), block.var("label"))
    paddle.assign(accuracy, block.create_var(name="accuracy"))
    return loss


def test_lenet_learns_the_digits_and_is_deployed(tmp_path, digits):
    training = Training(loss_beside_accuracy, lambda: Momentum(0.01, 0.9)).export(
        tmp_path / "start"
    )
    options = "--epochs=10", "--draw-weights=1", f"--holdout={HELD_OUT}", "--fetch=accuracy"
    found = train(training.path, digits, tmp_path / "out", *options)

    block = training.main.global_block()
    with static.scope_guard(training.scope):
        ports = [block.var("image")], [block.var("logits")]
        forward = training.main.clone(for_test=True)
        static.save_inference_model(
            str(tmp_path / "lenet"), *ports, training.executor, program=forward
        )
    held_out = rows(digits, -HELD_OUT, None)
    inputs = input_options(tmp_path, {"image": held_out["image"]})
    oarlock("run", tmp_path / "lenet", "--weights", tmp_path / "out", *inputs, "-o", tmp_path)
    logits = np.load(tmp_path / "output_0.npy")
    accuracy = np.mean(logits.argmax(axis=1) == held_out["label"][:, 0])
    print(f"held-out accuracy: {accuracy:.3f}")
    assert accuracy >= 0.95
    assert found["held_out"]["outputs"][1] == {"name": "accuracy", "mean": pytest.approx(accuracy)}

    scope = open_in_paddle(tmp_path / "out")[1]
    fetches = [training.loss.name, "logits"]
    expected = training.executor.run(forward, held_out, fetches, scope=scope)
    assert found["held_out"]["loss"] == pytest.approx(expected[0].item(), 1e-3)
    assert error(logits, expected[1]) < 1e-4


@pytest.mark.parametrize("where", ["cpu_onednn", SLOW_DEVICE])
def test_a_resumed_run_has_the_same_bits_with_dropout_and_adam(tmp_path, digits, where):
    start = lenet(tmp_path / "start", Adam, side=8, dropout=0.5).path
    data, options = rows(digits, 0, 40), ("--batch=16", "--places", require_place(where))
    whole = train(start, data, tmp_path / "whole", *options, "--seed=3", "--steps=8")
    first = train(start, data, tmp_path / "parts", *options, "--seed=3", "--steps=4")
    second = train(tmp_path / "parts", data, tmp_path / "parts", *options, "--steps=4")

    one, other = (
        train(start, data, tmp_path / "other", *options, "--no-shuffle", f"--seed={seed}")
        for seed in (3, 4)
    )
    assert one["losses"] != other["losses"]  # so dropout does draw
    assert first["losses"] + second["losses"] == whole["losses"]
    for name in "model.pdmodel", "model.pdiparams":
        assert (tmp_path / "parts" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_paddle_goes_on_from_a_save_of_its_own_program(tmp_path, digits):
    training, data = lenet(tmp_path / "start", Adam, side=8), rows(digits, 0, 32)
    train(training.path, data, tmp_path / "out", "--steps=3")
    ours = train(tmp_path / "out", data, tmp_path / "later", "--steps=3")["losses"]
    program, scope = open_in_paddle(tmp_path / "out")
    theirs = [training.executor.run(program, data, [training.loss.name], scope=scope) for _ in ours]
    np.testing.assert_allclose(ours, np.ravel(theirs), rtol=1e-3)

    original, saved = (
        paddle.base.proto.framework_pb2.ProgramDesc.FromString(
            (path / "model.pdmodel").read_bytes()
        )
        for path in (training.path, tmp_path / "later")
    )
    assert saved.blocks[0].vars.pop().name == "oarlock.progress"
    assert saved == original


def test_a_frozen_weight_and_its_moments_stay(tmp_path, digits):
    training = lenet(tmp_path / "start", Adam, side=8)
    train(training.path, rows(digits, 0, 32), tmp_path / "out", "--freeze=conv2d_*.w_0")
    saved = saved_variables(tmp_path / "out")

    for name, values in training.variables().items():
        if ".w_0" in name:
            assert np.array_equal(saved[name], values) == name.startswith("conv2d"), name


def pooled_loss(levels):
    weight = static.create_parameter([3, 1], "float32")
    pooled = append("mul", {"X": static.data("x", [-1, 3], lod_level=levels), "Y": weight})
    for kind in ("SUM", "AVERAGE")[:levels]:
        pooled = append("sequence_pool", {"X": pooled}, ("Out", "MaxIndex"), pooltype=kind)
    return nn.functional.mse_loss(pooled, static.data("y", [-1, 1]))


def offsets(parts):
    return np.cumsum([0, *map(len, parts)]).tolist()


def pack(samples, labels, levels):
    """Samples are lists of rows, or lists of those."""
    lod = []
    for _ in range(levels):
        lod.append(offsets(samples))
        samples = [part for sample in samples for part in sample]
    return {"x": with_lod(np.array(samples, "float32"), lod), "y": labels}


@pytest.mark.parametrize("levels", [1, 2])
def test_a_sample_is_an_outermost_sequence(tmp_path, levels):
    random = np.random.default_rng(2)

    def draw(depth):
        return (
            [draw(depth - 1) for _ in range(random.integers(1, 5))] if depth else random.random(3)
        )

    samples, labels = [draw(levels) for _ in range(7)], random.random((7, 1), "float32")
    training = Training(lambda: pooled_loss(levels), lambda: SGD(0.02))
    start, data = training.export(tmp_path / "start").path, pack(samples, labels, levels)
    alone = [
        run(start, pack([one], labels[[i]], levels), "host")[0] for i, one in enumerate(samples)
    ]

    shuffled = train(start, data, tmp_path / "out", "--batch=7")["losses"]
    assert shuffled == pytest.approx([np.mean(alone)], 1e-5)

    losses = train(start, data, tmp_path / "out", "--batch=3", "--no-shuffle")["losses"]
    batches = [pack(samples[at : at + 3], labels[at : at + 3], levels) for at in (0, 3, 6)]
    np.testing.assert_allclose(losses, [training.step(one)[0].item() for one in batches], rtol=1e-4)


def test_lengths_come_from_a_file_and_must_cover_the_rows(tmp_path):
    start = Training(lambda: pooled_loss(1), SGD).export(tmp_path / "start").path
    data = {"x": np.arange(15, dtype="float32").reshape(5, 3), "y": np.ones((2, 1), "float32")}
    line = "train", start, *input_options(tmp_path, data), "--json"
    lengths = tmp_path / "lengths"

    assert "--lengths or --lod" in oarlock(*line, status=1).stderr
    lengths.write_text("2\n3\n")
    assert oarlock(*line, "--lengths", lengths).stdout == oarlock(*line, "--lod=x=0,2,5").stdout
    lengths.write_text("2\n4\n")
    assert "cover 6 rows, but it has 5" in oarlock(*line, "--lengths", lengths, status=1).stderr


def test_flat_samples_and_whole_labels_come_from_a_table(tmp_path, digits):
    start, data = lenet(tmp_path / "start", side=8).path, rows(digits, 0, 8)
    expected = train(start, data, tmp_path / "out")["losses"]
    table = np.c_[data["image"].reshape(8, 64), data["label"]]

    def from_table(name, status=0):
        np.savetxt(tmp_path / "table.csv", table, delimiter=",")
        np.save(tmp_path / "table.npy", table)
        inputs = f"image={tmp_path / name}:1-64", f"label={tmp_path / name}:65"
        return oarlock("train", start, "-i", *inputs, "--json", status=status)

    for name in "table.csv", "table.npy":
        assert json.loads(from_table(name).stdout)["losses"] == expected
    table[3, 64] = 2.5
    for name in "table.csv", "table.npy":
        assert "cannot hold" in from_table(name, status=1).stderr
