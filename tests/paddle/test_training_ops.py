"""Optimizers, dropout, drawn weights, and the forms in which a training program comes."""

import json
import shutil

import numpy as np
import paddle
import pytest
from command import error, oarlock, refusal, run
from paddle import nn, static
from paddle.base.proto import framework_pb2
from paddle.nn import functional as F  # noqa: N812
from paddle.optimizer import SGD, Adam, AdamW, Momentum
from training_programs import Training, housing, lenet, rows, saved_variables, train

RANDOM = np.random.default_rng(1)
TABLE = {"x": RANDOM.normal(size=(24, 13)), "y": RANDOM.normal(size=(24, 1))}
TABLE = {name: values.astype(np.float32) for name, values in TABLE.items()}
PICTURES = {"image": RANDOM.random((4, 1, 8, 8), np.float32), "label": np.arange(4)[:, None]}

OPTIMIZERS = {
    "sgd": lambda: SGD(0.05, weight_decay=paddle.regularizer.L1Decay(0.1)),
    "momentum": lambda: Momentum(0.05, 0.8, grad_clip=nn.ClipGradByGlobalNorm(4)),
    "nesterov": lambda: Momentum(0.05, 0.8, use_nesterov=True, weight_decay=0.2),
    "adam": lambda: Adam(0.05, 0.7, 0.9, 0.1, grad_clip=nn.ClipGradByNorm(2)),
    "adamw": lambda: AdamW(0.05, weight_decay=0.5),
}

on_the_cpu = pytest.mark.parametrize("place", ["host", "cpu_onednn"], indirect=True)


def assert_follows_paddle(training, folder, place="host"):
    """Saves in the folder `out` of `folder`."""
    options = "--batch=4", "--no-shuffle", "--places", place
    losses = train(training.path, TABLE, folder / "out", *options)["losses"]
    expected = [training.step(rows(TABLE, at, at + 4))[0].item() for at in range(0, 24, 4)]

    np.testing.assert_allclose(losses, expected, 1e-4)


# ---- Optimizers ----


@pytest.mark.program_desc
@on_the_cpu
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_follows_paddle(tmp_path, name, place):
    training = housing(tmp_path / "model", OPTIMIZERS[name])
    assert_follows_paddle(training, tmp_path, place)

    saved = saved_variables(tmp_path / "out")
    for variable, values in training.variables().items():
        assert error(saved[variable], values) < 1e-4, variable


@pytest.mark.program_desc
def test_a_schedule_in_the_program_counts_the_steps(tmp_path):
    def scheduled():
        steps = static.create_global_var([1], 0, "float32", persistable=True)
        rates = {static.default_main_program(): 0.1 / paddle.increment(steps)}
        optimizer = SGD()
        optimizer._learning_rate_map = rates  # Paddle 1 took such a rate as an argument
        return optimizer

    assert_follows_paddle(housing(tmp_path / "model", scheduled), tmp_path)


@pytest.mark.program_desc
def test_lazy_adam_is_refused_by_name(tmp_path):
    assert "'lazy_mode'" in refusal(housing(tmp_path, lambda: Adam(lazy_mode=True)).path, TABLE)


@pytest.mark.program_desc
def test_a_step_may_have_a_shape_that_depends_on_data(tmp_path):
    def build():
        x, y = static.data("x", [-1, 13]), static.data("y", [-1, 1])
        line = nn.Linear(13, 1)(nn.BatchNorm1D(13)(x))
        return F.mse_loss(line * paddle.masked_select(x, x > 0).mean(), y)

    assert_follows_paddle(Training(build, Momentum).export(tmp_path / "model"), tmp_path)


# ---- Dropout, labels and accuracy ----


def one_layer(folder, finish, shape=(40, 100)):
    def build():
        weight = static.create_parameter(shape, "float32", "w")
        return finish(weight + static.data("x", shape)).sum()

    return Training(build, SGD).export(folder)


@pytest.mark.program_desc
@on_the_cpu
@pytest.mark.parametrize(
    ("rate", "mode", "factor"),
    [(0.2, "upscale_in_train", 1.25), (0.7, "downscale_in_infer", 1), (1, "upscale_in_train", 0)],
)
def test_dropout_and_its_gradient_share_a_mask(tmp_path, rate, mode, factor, place):
    """The op is linear, so its finite differences are the mask times the factor."""
    training = one_layer(tmp_path, lambda x: F.dropout(x, rate, mode=mode))
    op = next(op for op in training.main.global_block().ops if op.type == "dropout")
    fetches = [*op.input("X"), *op.output("Out"), *op.output("Mask"), "w@GRAD"]
    inputs = {"x": RANDOM.normal(size=(40, 100)).astype(np.float32)}
    _, x, out, mask, gradient = run(training.path, inputs, place, fetches)

    assert mask.mean() == pytest.approx(1 - rate, abs=0.03)
    np.testing.assert_allclose(out, x * mask * factor, 1e-6)
    np.testing.assert_allclose(gradient, mask * factor, 1e-6)


@pytest.mark.program_desc
@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_that_is_no_class_fails_the_run(tmp_path, label):
    training = one_layer(
        tmp_path, lambda x: F.cross_entropy(x, static.data("y", [1, 1], "int64")), (1, 3)
    )
    inputs = {"x": np.zeros((1, 3), np.float32), "y": np.array([[label]])}
    assert f"{label} is out of range: it must be from 0 to 2" in refusal(training.path, inputs)


@pytest.mark.program_desc
def test_an_ignored_label_may_be_negative(tmp_path):
    def finish(x):
        return F.cross_entropy(x, static.data("y", [3, 1], "int64"), ignore_index=-1)

    training = one_layer(tmp_path, finish, (3, 4))
    inputs = {"x": RANDOM.random((3, 4), np.float32), "y": np.array([[2], [-1], [0]])}
    found = run(training.path, inputs, "host", ["w@GRAD"])
    assert max(map(error, found, training.step(inputs, ["w@GRAD"]))) < 1e-4


@pytest.mark.program_desc
def test_accuracy_is_paddles(tmp_path):
    figures = []

    def finish(x):
        figures.append(static.accuracy(x, static.data("y", [40, 1], "int64"), k=30).name)
        return x

    training = one_layer(tmp_path, finish)
    inputs = {"x": RANDOM.random((40, 100), np.float32), "y": RANDOM.integers(0, 100, (40, 1))}
    found = run(training.path, inputs, "host", figures)[1]
    assert 0 < found == pytest.approx(training.step(inputs, figures)[1])


# ---- Drawn weights ----


@pytest.mark.program_desc
def test_drawn_variables_are_spread_as_paddles_own(tmp_path):
    """A rate of 0 keeps the weights, and a first step gives the rest a known value."""
    training = lenet(tmp_path / "model", lambda: Adam(0.0, 0.8), side=8)
    first = training.variables()

    train(
        training.path, PICTURES, tmp_path / "out", "--set=*moment*=5", "--set=*.?_0=2", "--steps=1"
    )
    train(tmp_path / "out", PICTURES, tmp_path / "out", "--draw-weights=3", "--steps=1")
    drawn = saved_variables(tmp_path / "out")

    for name, values in first.items():
        if name.endswith((".w_0", ".b_0")):
            assert drawn[name].std() == pytest.approx(values.std(), rel=0.2), name
            assert drawn[name].mean() == pytest.approx(values.mean(), abs=0.08), name
        elif "_pow_" in name:
            assert drawn[name] == pytest.approx(values**2), name
        elif "moment" in name:
            assert np.abs(drawn[name]).max() < 1, name
        elif name.endswith(".w_2"):
            assert drawn[name].min() >= 0.9, name


# ---- Exports and versions ----


def rewritten(training, change):
    file = training.path / "__model__"
    program = framework_pb2.ProgramDesc.FromString(file.read_bytes())
    change(program.blocks[0])
    file.write_bytes(program.SerializeToString())
    return training


def remove(items, is_unwanted):
    for item in list(filter(is_unwanted, items)):
        items.remove(item)


def as_in_2018(block):
    for op in block.ops:
        remove(op.attrs, lambda attribute: attribute.name == "op_role")
        for slot in [slot for slot in op.inputs if slot.parameter == "Out@GRAD"]:
            op.inputs.add(parameter="Out", arguments=[slot.arguments[0].removesuffix("@GRAD")])
    seed = next(op for op in block.ops if op.type == "fill_constant").outputs[0].arguments[0]
    next(variable for variable in block.vars if variable.name == seed).persistable = True


def as_in_2019(block):
    for op in block.ops:
        if op.type in ("elementwise_add_grad", "elementwise_sub_grad"):
            remove(op.inputs, lambda slot: slot.parameter == "X")


@pytest.mark.program_desc
@pytest.mark.parametrize("change", [as_in_2018, as_in_2019])
def test_an_older_program_trains_and_evaluates(tmp_path, change):
    training = rewritten(housing(tmp_path / "model", combined=False), change)

    assert_follows_paddle(training, tmp_path)
    report = train(training.path, TABLE, tmp_path / "held out", "--holdout=4", "--batch=10")
    assert len(report["losses"]) == 2
    assert saved_variables(tmp_path / "out")["oarlock.progress"].tolist() == [0, 6]


@pytest.mark.program_desc
@pytest.mark.parametrize("combined", [False, True])
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_persistable_gradient_may_have_a_record(tmp_path, combined, is_stored):
    training = housing(tmp_path / "model", combined=combined)
    name = f"{training.loss.name}@GRAD"
    training.main.global_block().var(name).persistable = True
    training.step(TABLE)  # which gives it a value
    expected = training.variables()
    training.export(tmp_path / "stored", combined)
    if not is_stored:
        program = "model.pdmodel" if combined else "__model__"
        shutil.copy(tmp_path / "stored" / program, tmp_path / "model")
        training.path = tmp_path / "model"
        training.set_variables(housing(tmp_path / "first").variables())

    assert_follows_paddle(training, tmp_path)
    assert saved_variables(tmp_path / "out").keys() == {*expected, "oarlock.progress"}


def test_a_program_without_feeds_and_fetches_has_its_inputs_and_loss(tmp_path):
    """Under Paddle 3 too, which writes ProgramDesc on request."""
    training = lenet(tmp_path, Adam, side=8)
    info = json.loads(oarlock("info", training.path, "--json").stdout)

    assert [tensor["name"] for tensor in info["inputs"]] == ["image", "label"]
    assert [tensor["name"] for tensor in info["outputs"]] == [training.loss.name]
    found = run(training.path, PICTURES, "host", ["conv2d_0.w_0@GRAD"])
    assert max(map(error, found, training.step(PICTURES, ["conv2d_0.w_0@GRAD"]))) < 1e-4


def export_for_inference(training, folder, names):
    feeds = [training.main.global_block().var(name) for name in names]
    options = {"program": training.main, "skip_prune_program": True, "clip_extra": False}
    with static.scope_guard(training.scope):
        static.save_inference_model(
            str(folder / "model"), feeds, [training.loss], training.executor, **options
        )
    return folder


@pytest.mark.program_desc
def test_an_unpruned_inference_export_trains_unless_it_has_lost_its_modes(tmp_path):
    line = housing(tmp_path / "line")
    line.path = export_for_inference(line, tmp_path / "whole line", TABLE)
    assert_follows_paddle(line, tmp_path)

    network = lenet(tmp_path / "net", side=8)
    whole = export_for_inference(network, tmp_path / "whole", PICTURES)
    assert "paddle.save" in refusal(whole, PICTURES)

    loss = run(network.export(tmp_path / "afterwards").path, PICTURES, "host")[0]
    assert error(loss, network.step(PICTURES)[0]) < 1e-4


@pytest.mark.program_desc
def test_a_checkpoint_beside_its_program_is_refused_with_a_way_forward(tmp_path):
    line = housing(tmp_path / "line")
    with static.scope_guard(line.scope):
        static.save(line.main, str(tmp_path / "saved" / "model"))
    assert "save_persistables" in refusal(tmp_path / "saved", TABLE)


@pytest.mark.pir
def test_a_training_program_in_pir_is_refused_with_a_way_forward(tmp_path):
    paddle.enable_static()
    main = static.Program()
    with static.program_guard(main, static.Program()):
        SGD().minimize(nn.Linear(13, 1)(static.data("x", [-1, 13])).mean())
    paddle.save(main, str(tmp_path / "model.json"))

    assert "OldIrGuard" in refusal(tmp_path / "model.json", {"x": TABLE["x"]})
