"""Inputs as .npy files, and the matching of files to a model's inputs."""

import io

import numpy as np
import pytest
from command_runner import failure, run_to
from program_writer import Program, chain

TYPES = ["float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"]
WIDENED_TYPES = ["int16", "uint16", "uint32", "uint64"]
BLOCK = np.arange(24, dtype="float32").reshape(2, 3, 4)


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asarray(array), version)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("byte_order", "layout"), [("<", "C"), (">", "F")])
def test_every_type_order_and_layout_becomes_the_models_type(echo, dtype, byte_order, layout):
    array = (BLOCK - 9 * (dtype != "uint8")).astype(
        np.dtype(dtype).newbyteorder(byte_order), layout
    )
    echo.file.write_bytes(npy(array))
    np.testing.assert_array_equal(echo.read([2, 3, 4]), array.astype("float32"))


@pytest.mark.parametrize("dtype", WIDENED_TYPES)
@pytest.mark.parametrize(("byte_order", "layout"), [("<", "C"), (">", "F")])
def test_integer_types_that_no_model_has_are_exact(echo, dtype, byte_order, layout):
    limits = np.iinfo(dtype)
    values = [[limits.min, limits.min + 1, 0], [128, 258, min(limits.max, 2**63 - 1)]]
    echo.file.write_bytes(
        npy(np.array(values, np.dtype(dtype).newbyteorder(byte_order), order=layout))
    )
    assert echo.read([2, 3], dtype="int64").tolist() == values


@pytest.mark.parametrize(
    ("stored", "value", "dtype"),
    [
        ("int16", -1, "uint8"),
        ("uint16", 65535, "float16"),
        ("uint32", 2**31, "int32"),
        ("uint64", 2**63 - 1, "int32"),
        ("uint64", 2**63, "int64"),
        ("uint64", 2**64 - 1, "int64"),
    ],
)
def test_an_integer_that_does_not_fit_is_named_in_full(echo, stored, value, dtype):
    echo.file.write_bytes(npy(np.array([0, value], stored)))
    assert f"element 1 is {value}, which" in echo.refusal([2], dtype=dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_outputs_keep_their_type(echo, dtype):
    echo.file.write_bytes(npy(BLOCK % 2))
    output = echo.read([2, 3, 4], dtype=dtype)
    assert output.dtype == dtype
    np.testing.assert_array_equal(output, BLOCK % 2)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_format_versions(echo, version):
    echo.file.write_bytes(npy(BLOCK, version))
    np.testing.assert_array_equal(echo.read([2, 3, 4]), BLOCK)


def test_every_float16_is_read_exactly(echo):
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    echo.file.write_bytes(npy(halves))
    np.testing.assert_array_equal(echo.read([-1]), halves.astype("float32"))


def test_float16_rounds_to_nearest_even(echo):
    halves = np.arange(0x7C00, dtype="uint16").view("float16").astype("float64")
    ties = (halves[1:] + halves[:-1]) / 2
    values = np.concatenate([halves, ties, -ties * 1.0001, ties * 0.9999, [np.inf, np.nan]])
    echo.file.write_bytes(npy(values))
    np.testing.assert_array_equal(echo.read([-1], dtype="float16"), values.astype("float16"))


def test_bfloat16_is_written_as_float32(echo):
    echo.file.write_bytes(npy([1 + 2**-8, 1 + 3 * 2**-8, -(2.0**100)]))
    assert echo.read([3], dtype="bfloat16").tolist() == [1, 1 + 2**-6, -(2.0**100)]


def test_large_integers_stay_exact(echo):
    values = [2**63 - 1, -(2**63), 2**53 + 1]
    echo.file.write_bytes(npy(values))
    assert echo.read([3], dtype="int64").tolist() == values


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1.5, "int32"),
        (2**31, "int32"),
        (2.0**63, "int64"),
        (np.nan, "int64"),
        (-1, "uint8"),
        (128, "int8"),
        (2, "bool"),
        (65520.0, "float16"),
        (1e39, "float32"),
    ],
)
def test_a_value_that_would_be_harmed_is_refused(echo, value, dtype):
    echo.file.write_bytes(npy([0, value]))
    message = echo.refusal([2], dtype=dtype)
    assert "element 1" in message and f"{dtype}, cannot hold" in message


@pytest.mark.parametrize(
    ("stored", "declared", "options", "expected"),
    [
        ((2, 3, 4), [-1, -1, -1], [], (2, 3, 4)),
        ((2, 3, 4), [1, 3, 4], [], (2, 3, 4)),
        ((2, 3, 4), [-1, 2, 3, 4], [], (1, 2, 3, 4)),
        ((24,), [-1, 3, 4], [], (2, 3, 4)),
        ((24,), [-1, -1, -1], ["--shape", "x=4x2x3"], (4, 2, 3)),
    ],
)
def test_shapes_come_from_the_array(echo, stored, declared, options, expected):
    echo.file.write_bytes(npy(BLOCK.reshape(stored)))
    np.testing.assert_array_equal(echo.read(declared, *options), BLOCK.reshape(expected))


def test_axes_in_another_order_are_not_reshaped(echo):
    echo.file.write_bytes(npy(BLOCK))
    assert "2x3x4, but --shape says 4x2x3" in echo.refusal([-1, -1, -1], "--shape", "4x2x3")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (npy(BLOCK)[:6], "cut short"),
        (npy(BLOCK)[:40], "cut short"),
        (npy(BLOCK)[:-1], "95 bytes of data, but its type and its shape, 2x3x4, take 96"),
        (npy(BLOCK) + b"\0", "97 bytes"),
        (npy(BLOCK.astype("int16"))[:-1], "47 bytes"),
        (npy(BLOCK.astype("complex64")), "'<c8' is not supported"),
        (npy(np.zeros(2, [("a", "<f4")])), "is not supported"),
        (npy(np.zeros([1] * 9)), "up to 8 dimensions"),
        (npy(BLOCK).replace(b"False", b"Maybe"), "damaged"),
        (
            npy(BLOCK).replace(b"(2, 3, 4), }" + b" " * 18, b"(9999999999, 9999999999, 4), }"),
            "limit",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(echo, contents, cause):
    echo.file.write_bytes(contents)
    message = echo.refusal([2, 3, 4])
    assert str(echo.file) in message and cause in message


@pytest.fixture
def difference(tmp_path, monkeypatch):
    """A model of a - b, and two files for it in the working folder."""
    program = Program()
    program.input("a", [1])
    program.input("b", [1])
    program.variable("difference", [1], "float32")
    program.op("elementwise_sub", ["a", "b"], "difference", axis=-1)
    program.output("difference")
    monkeypatch.chdir(tmp_path)
    np.save("seven.npy", [7])
    np.save("n=2.npy", [2])
    return program.save(tmp_path / "model")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-i seven.npy -i n=2.npy", 5),
        ("-i seven.npy n=2.npy", 5),
        ("-i b=seven.npy -i a=n=2.npy", -5),
        ("-i seven.npy -i a=n=2.npy", -5),
    ],
)
def test_unnamed_inputs_go_in_the_models_order(difference, tmp_path, line, expected):
    assert run_to(tmp_path, difference, *line.split()).tolist() == [expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-i seven.npy", "the input 'b' (float32 1) needs a file"),
        ("-i seven.npy seven.npy seven.npy", "one too many"),
        ("-i a=seven.npy -i a=seven.npy", "twice for 'a'"),
        ("-i c=seven.npy", "no input named 'c'"),
        ("-i seven.npy seven.npy --shape c=1", "no input named 'c'"),
        ("-i seven.npy absent.npy", "'absent.npy': No such file"),
        ("-i seven.npy model", "'model': Is a directory"),
    ],
)
def test_files_that_do_not_match_the_inputs(difference, line, cause):
    assert cause in failure("run", difference, *line.split())


def test_a_file_past_the_limit_is_refused_unread(echo):
    with echo.file.open("wb") as sparse:
        sparse.truncate(1 << 32)
    assert "past the limit" in echo.refusal([1])


def test_open_dimensions_need_a_shape_where_there_is_no_file(tmp_path):
    model = chain(tmp_path, [-1, 3, -1, -1])
    assert "(?x3x?x?); give it with --shape" in failure("plan", model)
    assert "past the limit" in failure("plan", model, "--shape", "1x3x2000000000x2000000000")
