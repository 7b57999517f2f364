"""What ONNX's node tests leave out: old opsets, empty tensors, rank 0 and integers."""

import dataclasses

import numpy as np
import pytest
from command import refusal, run
from onnx import numpy_helper
from onnx_models import Draw, Fed, Node, run_onnx_runtime, save_node

reals = Draw(0).reals
LEAST, MOST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def ints(*numbers):
    return np.array(numbers, np.int64)


def one(number, dtype=np.int64):
    return np.array(number, dtype)


def counting(*shape, dtype=np.int32):
    return (np.arange(np.prod(shape, dtype=int)) - 3).astype(dtype).reshape(shape)


OLD_OPSETS = [
    Node("Clip", 7, [reals(3, 4)], {"min": -0.5, "max": 0.25}),
    Node("Clip", 10, [np.float32([-np.inf, -2, 3, np.inf])], {"max": 1.0}),
    Node("Clip", 11, [reals(3, 4), None, one(0.25, "f")]),
    Node("Dropout", 7, [reals(3)], {"ratio": 0.3}),
    Node("Dropout", 12, [reals(3), one(0.3, "f")], result_count=2),
    Node("Flatten", 7, [reals(2, 3, 4)], {"axis": 3}),
    Node("Max", 8, [reals(2, 1), reals(3), reals()]),
    Node("OneHot", 11, [ints(0, -1, 3, -4), one(3), np.float32([2, 5])], {"axis": 0}),
    Node("Pad", 7, [reals(2, 3)], {"pads": [0, 1, 2, -1], "value": 1.5}),
    Node("Pad", 10, [reals(3, 4)], {"pads": [2, 1, 0, 3], "mode": "reflect"}),
    Node("Pad", 11, [reals(3, 4), ints(2, -1, 0, 2)], {"mode": "edge"}),
    Node("ReduceL2", 11, [reals(2, 3, 4)], {"axes": [-1, 0], "keepdims": 0}),
    Node("ReduceLogSumExp", 13, [reals(2, 3) * 100], {"axes": [1]}),
    Node("ReduceMax", 7, [reals(2, 3)]),
    Node("ReduceMean", 17, [reals(2, 3, 4)], {"axes": [1]}),
    Node("ReduceSum", 12, [reals(2, 3, 4)], {"axes": [0, 2]}),
    Node("Scatter", 9, [reals(3, 3), ints([1, 0], [2, 2]), reals(2, 2)], {"axis": 0}),
    Node("Slice", 9, [reals(4, 5)], {"starts": [-3], "ends": [MOST], "axes": [1]}),
    Node("Slice", 10, [reals(4, 5), ints(MOST, 1), ints(LEAST, 9), None, ints(-2, 3)]),
    Node("Split", 7, [reals(2, 5)], {"axis": 1, "split": [2, 3]}, result_count=2),
    Node("Split", 11, [reals(6, 2)], result_count=3),
    Node("Squeeze", 7, [reals(1, 3, 1)]),
    Node("Squeeze", 11, [reals(1, 3, 1)], {"axes": [-1]}),
    Node("TopK", 9, [reals(3, 5)], {"k": 2, "axis": 0}, result_count=2),
    Node("TopK", 10, [reals(3, 5), ints(4)], result_count=2),
    Node("Unsqueeze", 11, [reals(3, 2)], {"axes": [-1, 0]}),
]
EMPTY_AND_RANK_0 = [
    Node("Add", 14, [reals(0, 3), reals(1, 3)]),
    Node("ArgMax", 13, [reals(0, 3)], {"axis": 1, "keepdims": 0}),
    Node("Cast", 13, [reals()], {"to": 7}),
    Node("Compress", 11, [reals(2, 3), np.zeros(3, bool)], {"axis": 1}),
    Node("Concat", 13, [reals(2, 0), reals(2, 3), reals(2, 0)], {"axis": 1}),
    Node("ConstantOfShape", 9, [ints()], {"value": numpy_helper.from_array(ints(MOST))}),
    Node("Expand", 13, [reals(), ints(2, 0)]),
    Node("Expand", 13, [reals(), ints()]),
    Node("Flatten", 13, [reals()], {"axis": 0}),
    Node("Gather", 13, [reals(3), one(-1)]),
    Node("Gather", 13, [reals(3, 2), ints()]),
    Node("GatherND", 13, [reals(3, 2), ints(2, -1)]),
    Node("NonZero", 13, [np.zeros((2, 3), "f")]),
    Node("NonZero", 13, [reals(2, 0)]),
    Node("Pad", 13, [reals(0, 2), ints(1, 0, 1, 0), one(2, "f")]),
    Node("Range", 11, [one(3), one(3), one(1)]),
    Node("ReduceProd", 18, [reals(2, 0), ints(1)]),
    Node("ReduceSum", 13, [reals()]),
    Node("Reshape", 14, [reals(1, 1), ints()]),
    Node("Reshape", 14, [reals(0, 4), ints(-1, 2)]),
    Node("ScatterND", 16, [reals(3, 2), np.zeros((0, 1), np.int64), reals(0, 2)]),
    Node("Shape", 15, [reals()]),
    Node("Slice", 13, [reals(4), ints(3), ints(1)]),
    Node("Slice", 13, [reals(0), ints(-1), ints(LEAST), ints(0), ints(-1)]),
    Node("Tile", 13, [reals(2, 3), ints(2, 0)]),
    Node("TopK", 11, [reals(2, 3), ints(0)], result_count=2),
    Node("Transpose", 13, [reals()]),
    Node("Unique", 11, [reals(0)], result_count=4),
    Node("Unsqueeze", 13, [reals(), ints(0)]),
    Node("Where", 16, [one(True, bool), reals(), reals(2, 0)]),
]
OTHER_TYPES_AND_CORNERS = [
    Node("Abs", 13, [counting(6, dtype=np.int8)]),
    Node("Abs", 13, [counting(6, dtype=np.uint8)]),
    Node("ArgMin", 13, [ints([1, 0, 0], [2, 2, 2])], {"axis": 1, "select_last_index": 1}),
    Node("Clip", 13, [ints(LEAST, 0, MOST), one(LEAST + 1), one(MOST - 1)]),
    Node("Clip", 13, [np.float16([np.inf, -1]), np.float16(0)]),
    Node("Clip", 13, [np.float64([-np.inf, 1]), None, np.float64(0)]),
    Node("CumSum", 14, [counting(2, 3), one(-1)], {"exclusive": 1}),
    Node("GatherElements", 13, [reals(3, 4), ints([-1], [0])], {"axis": 1}),
    Node("GatherND", 13, [reals(2, 3, 4), ints([[-1], [0]], [[1], [1]])], {"batch_dims": 1}),
    Node("Neg", 13, [ints(MOST, -3)]),
    Node("NonZero", 13, [counting(2, 1, 3) % 2]),
    Node("Pad", 13, [ints(1, 2), ints(1, 2), one(MOST - 1)]),
    Node("Pad", 19, [counting(2, 3), ints(2, 3), None, ints(-1)], {"mode": "wrap"}),
    Node("Pow", 15, [np.float16([1.5, 2]), np.float32(2)]),
    Node("Range", 11, [one(10), one(-1), one(-3)]),
    Node("ReduceL1", 13, [counting(2, 3)], {"axes": [1]}),
    Node("ReduceSumSquare", 18, [reals(2, 3)], {"noop_with_empty_axes": 1}),
    Node("Relu", 14, [counting(6)]),
    Node("Sign", 13, [counting(6)]),
    Node("Sqrt", 13, [np.float64([2, 3])]),
    Node("Unique", 11, [ints([2, 1], [0, 5], [2, 1])], {"axis": 0, "sorted": 0}, result_count=4),
]

# Where ONNX Runtime has no kernel, fails, or departs from the specification.
BY_DEFINITION = [
    (Node("OneHot", 11, [ints(), one(3), np.float32([0, 1])]), reals(0, 3)),
    (Node("CumSum", 14, [reals(2, 0), one(1)], {"exclusive": 1, "reverse": 1}), reals(2, 0)),
    (Node("GatherND", 13, [reals(3, 2), np.zeros((0, 1), np.int64)]), reals(0, 2)),
    (Node("OneHot", 11, [np.float16([1]), one(2), np.float32([0, 0.1])]), np.float32([[0, 0.1]])),
    (Node("OneHot", 9, [ints(-1, 1), one(2), ints(0, 1)]), ints([0, 0], [0, 1])),
    (
        Node("Pad", 19, [ints(1, 2, 3), ints(5, 0)], {"mode": "reflect"}),
        ints(2, 1, 2, 3, 2, 1, 2, 3),
    ),
    (Node("Range", 11, [one(LEAST), one(MOST), one(MOST)]), ints(LEAST, -1, MOST - 1)),
    (Node("Mod", 28, [np.float32([-5.5, 5.5]), one(2, "f")]), np.float32([0.5, 1.5])),
    (Node("Sum", 13, [np.float16([2048]), np.float16([1]), np.float16([1])]), np.float16([2050])),
    (
        Node("HammingWindow", 29, [one(4)], {"output_datatype": 11}),
        np.float64([0.08, 0.54, 1, 0.54]),
    ),
]

FAULTS = [
    (Node("Gather", 13, [reals(3), ints(3)]), "out of range"),
    (Node("GatherND", 13, [reals(3, 2), ints([0, 2])]), "out of range"),
    (Node("GatherND", 13, [reals(3), ints([0, 0])]), "do not fit"),
    (Node("Pad", 13, [reals(3), ints(1)]), "'pads' has 1 value"),
    (Node("Pad", 13, [reals(3), ints(MOST, 0)], {"mode": "edge"}), "too large"),
    (Node("Pad", 13, [reals(3), ints(1, 1)], {"mode": "mirror"}), "mirror"),
    (Node("Range", 11, [one(0), one(5), one(0)]), "no end"),
    (Node("ReduceSum", 13, [reals(3), ints(*[0] * 9)]), "9 axes are listed"),
    (Node("Reshape", 13, [reals(6), ints(4, -1)]), "cannot be reshaped"),
    (Node("Reshape", 13, [reals(1)]), "'shape' is missing"),
    (Node("Slice", 13, [reals(3), ints(0), ints(1), ints(0), ints(0)]), "'steps' holds 0"),
    (Node("Slice", 13, [reals(3), ints(0, 0), ints(1, 1), ints(0, -1)]), "twice"),
    (Node("Split", 13, [reals(5)], result_count=2), "cover 4 of"),
    (Node("Squeeze", 13, [reals(2), ints(0)]), "size is not 1"),
    (Node("Unsqueeze", 13, [reals(2)]), "'axes' is missing"),
    (Node("Unsqueeze", 13, [reals(2), ints(0, -3)]), "twice"),
    (Node("Unsqueeze", 13, [reals(2), ints(*range(8))]), "rank 9"),
    (Node("Cast", 13, [reals(2)], {"to": 5}), "int16"),
]


def label(value):
    return f"{value.type}-{value.opset}" if isinstance(value, Node) else ""


@pytest.fixture(params=["weights", "inputs"])
def save(request, tmp_path):
    """Saves a node whose operands are all known at loading, or all come with the run."""

    def saved(node):
        if request.param == "inputs":
            fed = [
                None if operand is None else Fed(np.asarray(operand)) for operand in node.operands
            ]
            node = dataclasses.replace(node, operands=fed)
        return tmp_path / "model.onnx", save_node(tmp_path / "model.onnx", node)

    return saved


def assert_same(outputs, expected):
    for out, reference in zip(outputs, expected, strict=True):
        if reference.dtype.kind == "f":
            np.testing.assert_allclose(out, reference, 1e-5, 1e-7, strict=True)
        else:
            np.testing.assert_array_equal(out, reference, strict=True)


@pytest.mark.parametrize("node", OLD_OPSETS + EMPTY_AND_RANK_0 + OTHER_TYPES_AND_CORNERS, ids=label)
def test_a_node_agrees_with_onnx_runtime(save, node):
    model, inputs = save(node)
    assert_same(run(model, inputs, "cpu_onednn,host"), run_onnx_runtime(model, inputs))


@pytest.mark.parametrize("node, expected", BY_DEFINITION, ids=label)
def test_a_node_follows_its_definition(save, node, expected):
    assert_same(run(*save(node), "cpu_onednn,host"), [expected])


@pytest.mark.parametrize("node, message", FAULTS, ids=label)
def test_a_faulty_node_is_refused(save, node, message):
    assert message in refusal(*save(node))
