"""A pickle is whole, whatever has become of the model's files."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import oarlock
import pytest
from command_runner import SHAPES, VECTOR_PLUGIN, call, require_places
from config_writer import Config
from program_writer import field
from small_models import WIDTH, assert_dense, dense, dense_sample, draw, housing_batch

X = draw(1, 4)
TERMS = draw(8, 4, seed=2)
STORED = Path(__file__).parent / "stored"  # as earlier releases wrote them: never write them anew


def onnx_sum(folder, external):
    """Adds the terms to x. Their names' lengths put them at each alignment in the file."""
    float_tensor = field(2, field(1, field(1, 1)))
    graph, last = field(11, field(1, "x") + float_tensor), "x"
    for index, term in enumerate(TERMS):
        name = "w" * (index + 1)
        data = field(9, term.tobytes())
        if index in external:
            (folder / name).write_bytes(term.tobytes())
            data = field(13, field(1, "location") + field(2, name)) + field(14, 1)
        graph += field(5, field(1, 4) + field(2, 1) + field(8, name) + data)
        graph += field(1, field(1, last) + field(1, name) + field(2, f"y{index}") + field(4, "Add"))
        last = f"y{index}"
    graph += field(12, field(1, last) + float_tensor)
    (folder / "model.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))
    return folder / "model.onnx"


def travelled(model, folder):
    """Through two pickles, after its files have been overwritten and removed."""
    predictor = oarlock.Predictor(model)
    for file in folder.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    shutil.rmtree(folder)
    return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(predictor))))


@pytest.mark.parametrize("external", [(), (1, 6), range(8), "in memory"])
def test_onnx(tmp_path, external):
    model = onnx_sum(tmp_path, ()).read_bytes() if external == "in memory" else None
    predictor = travelled(model or onnx_sum(tmp_path, external), tmp_path)
    np.testing.assert_allclose(*predictor.run(X), X + TERMS.sum(0), atol=1e-6)


def test_a_file_for_each_weight(tmp_path):
    assert_dense(*travelled(dense(tmp_path), tmp_path).run(dense_sample()), dense_sample())


def test_weights_of_8_bits(tmp_path):
    call("compress", SHAPES, "--fold", "2", "-o", tmp_path / "small")
    model, picture = oarlock.Model(tmp_path / "small", weight_fold=2), draw(1, 3, 32, 32)
    expected = oarlock.Predictor(model).run(picture)
    np.testing.assert_array_equal(travelled(model, tmp_path / "small").run(picture), expected)


@pytest.mark.parametrize("is_merged", [False, True])
def test_model_config(tmp_path, is_merged):
    net = Config()
    net.data("x", 4)
    net.fc("y", "x", (4, 3))
    predictor = travelled(net.merged(net.trainer()) if is_merged else net.save(tmp_path), tmp_path)
    np.testing.assert_allclose(*predictor.run(X), net.affine("y", X), atol=1e-6)


def test_the_weights_are_in_it_once(tmp_path):
    assert len(pickle.dumps(oarlock.Predictor(dense(tmp_path)))) < 1.2 * 4 * WIDTH**2


def test_a_plan_goes_along(tmp_path):
    plan = tmp_path / "plan.json"
    plan.write_text(oarlock.Predictor(SHAPES, "host").export_plan())
    data = pickle.dumps(oarlock.Predictor(SHAPES, plan=plan, threads=3, fetches="relu_0.tmp_0"))
    plan.unlink()
    predictor = pickle.loads(data)
    assert (predictor.counters.threads, predictor.output_names[1]) == (3, "relu_0.tmp_0")
    assert predictor.plan().steps[-1].place.startswith("host")


class Labelled(oarlock.Predictor):
    def __init__(self, label):
        super().__init__(SHAPES, pins={"softmax*": "host"})
        self.label = label


def test_a_subclass_goes_along_with_its_pins():
    predictor = pickle.loads(pickle.dumps(Labelled("shapes")))
    assert (type(predictor), predictor.label) == (Labelled, "shapes")
    assert predictor.plan().steps[-1].place.startswith("host")


def test_a_clone_passes_on_its_progress():
    predictor, progress = oarlock.Predictor(SHAPES), oarlock.Progress(seed=3, steps=4)
    predictor.progress = progress
    assert pickle.loads(pickle.dumps(predictor.clone())).progress == progress


def test_pickles_of_format_1_still_load():
    """Each weight holds 1, 2, 3... in row-major order."""
    stored = pickle.loads((STORED / "predictors_1.pickle").read_bytes())
    counting, batch = np.arange(1, 14, dtype="float32"), housing_batch()
    weight, bias = counting[:12].reshape(4, 3), counting[:3]

    np.testing.assert_allclose(*stored["onnx"].run(X), X + 8 * counting[:4], atol=1e-5)
    np.testing.assert_allclose(*stored["config"].run(X), X @ weight + bias, atol=1e-5)
    trainer = stored["trainer"]
    loss = ((batch["x"] @ counting[:, None] + 1 - batch["y"]) ** 2).mean()
    assert trainer.run(batch)[0] == pytest.approx(loss, rel=1e-5)
    assert (trainer.progress, trainer.frozen) == (oarlock.Progress(7, 9), {"fc_0.b_0"})
    assert (trainer.training, trainer.counters.threads) == (False, 3)


@pytest.mark.parametrize(
    "now, later, kind, words",
    [
        (b"Oarlock\1", b"Oarlock\2", oarlock.ModelError, "format version 2, .*later release"),
        (b"strict", b"future", TypeError, "future"),
    ],
)
def test_what_a_later_release_adds_is_refused_by_name(now, later, kind, words):
    with pytest.raises(kind, match=words):
        pickle.loads(pickle.dumps(oarlock.Predictor(SHAPES)).replace(now, later))


def test_another_machine_plans_for_its_own_hardware(tmp_path, monkeypatch):
    require_places(VECTOR_PLUGIN)
    predictor = oarlock.Predictor(dense(tmp_path), f"{VECTOR_PLUGIN},host")
    assert VECTOR_PLUGIN in repr(predictor.plan())

    (tmp_path / f"{VECTOR_PLUGIN}.so").write_bytes(b"")
    monkeypatch.setenv("OARLOCK_PLUGIN_PATH", str(tmp_path))
    worker = """
import pickle, sys
predictor, sample = pickle.load(sys.stdin.buffer)
pickle.dump((predictor.plan(sample), predictor.run(sample)), sys.stdout.buffer)"""
    task = pickle.dumps((predictor, dense_sample()))
    plan, outputs = pickle.loads(
        subprocess.check_output([sys.executable, "-c", worker], input=task)
    )
    assert {step.place for step in plan.steps} == {"host:fp32:nchw"}
    assert_dense(*outputs, dense_sample())
