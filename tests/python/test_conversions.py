"""What becomes of each kind of array. The model's output is its input."""

import copy
import pickle
import tracemalloc
import weakref

import numpy as np
import oarlock
import pytest
from config_writer import Config, reads
from program_writer import chain
from small_models import draw

TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def echo(tmp_path):
    def run(value, dtype="float32", levels=0):
        model = chain(tmp_path, [-1, -1], dtype=dtype, levels=levels)
        return oarlock.Predictor(model, "host").run({"x": value})[0]

    return run


class Foreign:
    """Like a tensor of PyTorch that has a gradient: it is no array until it is detached."""

    dtype = "float32"

    def detach(self):
        return self

    def cpu(self):
        return TABLE


class PaddleBfloat16(Foreign):
    """As in Paddle, its array holds its bits."""

    dtype = "paddle.bfloat16"

    def cpu(self):
        return self

    def astype(self, dtype):
        return TABLE.astype(dtype)

    def __array__(self, dtype=None, copy=None):
        return (TABLE.view("uint32") >> 16).astype("uint16")


@pytest.mark.parametrize(
    "value",
    [
        np.repeat(TABLE, 2, axis=1)[:, ::2],
        TABLE[::-1].copy()[::-1],
        np.asfortranarray(TABLE),
        np.asfortranarray(TABLE, "float64"),
        TABLE.astype(">f4"),
        np.frombuffer(b"\0" + TABLE.tobytes(), "float32", offset=1).reshape(3, 4),
        np.frombuffer(TABLE.tobytes(), "float32").reshape(3, 4),
        TABLE.astype("uint16"),
        TABLE.tolist(),
        memoryview(TABLE),
        Foreign(),
        PaddleBfloat16(),
        np.ma.masked_array(TABLE, False),
        TABLE.view(np.matrix),
    ],
)
def test_any_form_of_the_same_numbers_gives_the_same(echo, value):
    np.testing.assert_array_equal(echo(value), TABLE, strict=True)


@pytest.mark.parametrize(
    "dtype, value",
    [
        ("int64", np.int32([-5, 2**31 - 1])),
        ("int32", [2.0, -3.0]),
        ("uint8", [0, 255]),
        ("int8", [-128]),
        ("bool", [0, 1]),
        ("float16", [0.1, np.inf, np.nan]),
        ("float32", 0.1),
        ("float64", np.zeros((0, 3), "int8")),
    ],
)
def test_values_that_fit_are_converted(echo, dtype, value):
    np.testing.assert_array_equal(echo(value, dtype), np.array(value, dtype), strict=True)


@pytest.mark.parametrize(
    "dtype, value, words",
    [
        ("int32", [1, 2.5], "2.5"),
        ("int32", [2**40], str(2**40)),
        ("int64", np.uint64([2**63]), str(2**63)),
        ("int64", [np.nan], "nan"),
        ("int64", [2**70], "object"),
        ("uint8", [-1], "-1"),
        ("bool", [2], "2"),
        ("float16", [70000], "70000"),
        ("float32", [1e39], r"1e\+39"),
        ("float32", ["1"], "U1"),
        ("float32", [1j], "complex"),
        ("float32", None, "object"),
        ("float32", np.ma.masked_equal(TABLE, 5), "masked"),
        ("float32", [[1], [2, 3]], "inhomogeneous"),
        ("float32", np.zeros([1] * 9), "8 axes"),
    ],
)
def test_a_value_that_would_be_lost_is_refused(echo, dtype, value, words):
    with pytest.raises(oarlock.ArgumentError, match=f"the input 'x'.*{words}"):
        echo(value, dtype)


@pytest.mark.parametrize("value", [[[1, 2]], [[1, 2], [3, 4]], (0.5,)])
def test_a_list_that_may_be_the_inputs_or_the_one_input_is_refused(tmp_path, value):
    predictor = oarlock.Predictor(chain(tmp_path, [-1, -1]))
    with pytest.raises(oarlock.ArgumentError, match="ambiguous"):
        predictor.run(value)
    for inputs in {"x": value}, np.array(value), [np.array(value)]:
        assert predictor.run(inputs)[0].shape == np.shape(value)


def test_bfloat16_travels_as_float32(echo):
    step = 2**-7
    given = [1 + step / 2, 1 + 3 * step / 2, -3, np.inf, np.nan]
    expected = np.float32([1, 1 + 2 * step, -3, np.inf, np.nan])
    np.testing.assert_array_equal(echo(given, "bfloat16"), expected, strict=True)


def test_a_fitting_input_is_neither_copied_nor_kept(tmp_path):
    predictor, array = oarlock.Predictor(chain(tmp_path, [-1], ["mean"])), np.ones(2**18, "float32")
    tracemalloc.start()
    (mean,) = predictor.run(array)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert mean == 1 and peak < array.nbytes / 8

    watcher = weakref.ref(array)
    del array
    assert watcher() is None


def test_sequences_go_in_and_come_out(echo):
    lod = [[0, 1, 2], [0, 1, 3]]
    output = echo(oarlock.LoDArray(TABLE.astype("float64"), map(np.array, lod)), levels=2)
    copies = output.copy(), copy.copy(output), copy.deepcopy(output)
    for array in output, pickle.loads(pickle.dumps(output)), *copies:
        assert array.lod == lod and array.tolist() == TABLE.tolist()
    assert not output[:1].lod


@pytest.mark.parametrize(
    "lod, words",
    [([[0, 4]], "ends at 4"), ([0, 3], "list of levels"), ([[0, 1]] * 5, "5 levels")],
)
def test_bad_sequences_are_refused(echo, lod, words):
    with pytest.raises(oarlock.Error, match=words):
        echo(oarlock.LoDArray(TABLE, lod), levels=1)


def test_sequences_are_not_left_over_from_the_last_run(tmp_path):
    net = Config()
    net.data("x", 4)
    net.layer("y", "max", 4, reads("x"))
    predictor = oarlock.Predictor(net.save(tmp_path))
    assert predictor.run(oarlock.LoDArray(TABLE, [[0, 2, 3]]))[0].tolist() == TABLE[1:].tolist()
    with pytest.raises(oarlock.ShapeError, match="sequences"):
        predictor.run(TABLE)


def test_any_model_takes_a_sparse_matrix(tmp_path, echo):
    sparse = pytest.importorskip("scipy.sparse")
    net, rows = Config(), np.maximum(draw(3, 20), 0)
    net.data("x", 20)
    net.fc("y", "x", (20, 4))
    predictor = oarlock.Predictor(net.save(tmp_path / "config"))
    (output,) = predictor.run(sparse.coo_matrix(rows))
    np.testing.assert_allclose(output, net.affine("y", rows), atol=1e-5)
    with pytest.raises(oarlock.ArgumentError, match="3 columns, not 20"):
        predictor.run(sparse.coo_matrix(rows.T))
    np.testing.assert_array_equal(echo(sparse.coo_matrix(rows)), rows)
