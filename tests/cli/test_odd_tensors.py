"""Rank 0, empty tensors, bools as words, no inputs, and shapes that depend on data."""

import numpy as np
import pytest
from command_runner import call, report
from program_writer import Program, chain


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64", "uint8", "bool"])
@pytest.mark.parametrize(("declared", "shape"), [([], ()), ([-1, 3], (0, 3)), ([2, -1], (2, 0))])
def test_arrays_keep_their_shape(echo, dtype, declared, shape):
    with echo.file.open("wb") as file:
        np.save(file, np.ones(shape, dtype))
    result = echo.read(declared, dtype=dtype)
    assert result.dtype == dtype and np.array_equal(result, np.ones(shape))


def test_one_number_as_text_has_rank_0(echo):
    echo.file.write_text("-7\n")
    line = "run", *echo.line([], "int64", ["--shape", "scalar"])
    assert call(*line).stdout == "output 0: x.0  int64  scalar\n  -7\n"
    assert report(*line)["outputs"][0]["shape"] == []


def test_empty_text_needs_an_empty_shape(echo):
    echo.file.write_text("")
    assert "--shape with a 0" in echo.refusal([-1, 3])
    line = "run", *echo.line([-1, 3], "float32", ["--shape", "0x3"])
    assert call(*line).stdout == "output 0: x.0  float32  0x3\n"
    assert report(*line)["outputs"][0]["values"] == []


def test_bools_may_be_words(echo):
    echo.file.write_text("true, False, 1, 0\n")
    assert echo.read([4], dtype="bool").tolist() == [True, False, True, False]
    assert "'true' is not a number" in echo.refusal([4])


@pytest.mark.parametrize("command", ["plan", "bench"])
@pytest.mark.parametrize(("declared", "options"), [([], []), ([-1, 3], ["--shape", "0x3"])])
def test_random_inputs_of_these_shapes(tmp_path, command, declared, options):
    assert report(command, chain(tmp_path, declared, ["relu"]), *options)


def test_a_model_without_inputs(tmp_path):
    program = Program()
    program.op("fill_constant", [], "y", shape=2, dtype=5, value=1.5)
    program.output("y")
    model = program.save(tmp_path)
    assert report("run", model)["outputs"][0]["values"] == [1.5, 1.5]
    assert report("plan", model)["outputs"][0]["shape"] == [2]
    assert report("bench", model)["runs"] == 20


def test_plan_shows_stages(models):
    line = "plan", models / "blazeface", "--shape", "1x3x64x64"
    stages = [step["stage"] for step in report(*line)["steps"]]
    assert stages == sorted(stages) and stages[0] == 0 < stages[-1]
    assert f"steps of stage {stages[-1]}," in call(*line).stdout
