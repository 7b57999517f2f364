"""--weights and --draw-weights: a program on weights that are not beside it."""

import numpy as np
import pytest
from command_runner import failure, run_to
from program_writer import Program, record

X = np.arange(6, dtype="float32").reshape(2, 3)


def stored(array):
    return record(array.shape, str(array.dtype), array.tobytes())


def adder(folder, **weights):
    """x + w, with a file for each of the weights; without any, w is declared but absent."""
    program = Program()
    program.input("x", X.shape)
    for name, array in (weights or {"w": X}).items():
        program.variable(name, array.shape, str(array.dtype), is_weight=True)
    program.variable("y", X.shape, "float32")
    program.op("elementwise_add", ["x", "w"], "y")
    program.output("y")
    program.save(folder)
    for name, array in weights.items():
        (folder / name).write_bytes(stored(array))
    return folder


@pytest.fixture
def line(tmp_path):
    np.save(tmp_path / "x.npy", X)
    return adder(tmp_path / "model"), "-i", tmp_path / "x.npy"


@pytest.mark.parametrize("path", ["bare", "bare/w", "other"])
def test_weights_come_from_a_folder_a_file_or_another_model(tmp_path, line, path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/w").write_bytes(stored(X * 10))
    adder(tmp_path / "other", moment=X, w=X * 10)
    assert (run_to(tmp_path / "out", *line, "--weights", tmp_path / path) == X * 11).all()


@pytest.mark.parametrize(
    "weights, words",
    [
        ({"v": X}, "no weight 'w'"),
        ({"w": X.T}, "the other model's is float32"),
        ({"w": X[:1]}, "the other model's is float32"),
        ({"w": X.astype("int32")}, "the other model's is int32"),
    ],
)
def test_another_model_must_have_the_same_weights(tmp_path, line, weights, words):
    assert words in failure("run", *line, "--weights", adder(tmp_path / "other", **weights))


def test_named_weights_must_exist_even_for_info(tmp_path, line):
    assert "nowhere" in failure("info", line[0], "--weights", tmp_path / "nowhere")
    (tmp_path / "empty").mkdir()
    assert "empty/w" in failure("info", line[0], "--weights", tmp_path / "empty")


def test_a_weight_without_an_initializer_is_not_drawn(line):
    assert "'w' cannot be drawn" in failure("run", *line, "--draw-weights", 0)


def test_there_is_one_source_of_weights(line):
    assert "not both" in failure("run", *line, "--draw-weights", 1, "--weights", "w", status=2)
    assert "whole number" in failure("run", *line, "--draw-weights", -1, status=2)
