"""ONNX's layers: random nodes against ONNX Runtime, and the corners against arithmetic."""

import os
import zlib

import numpy as np
import pytest
from command import (
    FULL,
    PLACES,
    compute_steps,
    error,
    is_on,
    refusal,
    run,
    tolerance,
    usable_plugins,
)
from layer_cases import GENERATORS
from onnx import helper
from onnx_models import Draw, Fed, Node, run_onnx_runtime, save_graph, save_node

SEEDS = range(25 if FULL else 3)
MORE_EXACT_PLACES = ("host", "opencl:fp32:nhwc", "opencl:fp32:image")
EXACT_PLACES = ("cpu_onednn,host", *(MORE_EXACT_PLACES if FULL else ()))


@pytest.fixture(params=PLACES)
def place(request):
    if request.param.split(":")[0] not in usable_plugins() and os.environ.get("CI") != "true":
        pytest.skip(f"{request.param} cannot be used here")
    return request.param


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", GENERATORS)
@pytest.mark.parametrize("where", EXACT_PLACES)
def test_a_random_node_agrees_with_onnx_runtime(model, name, seed, where):
    node = GENERATORS[name](Draw([zlib.crc32(name.encode()), seed]))
    inputs = save_node(model, node)
    about = f"{node.type} {node.opset} {node.attributes} {[t.shape for t in inputs.values()]}"
    references = run_onnx_runtime(model, inputs)

    for out, reference in zip(run(model, inputs, where), references, strict=True):
        assert (out.dtype, out.shape) == (reference.dtype, reference.shape), about
        if node.steps_off and out.dtype.kind != "f":
            distances = abs(out.astype(int) - reference)
            assert distances.max() <= node.steps_off, about
            assert distances.sum() <= 1 + out.size / 100, about
        else:
            assert error(out, reference) <= tolerance(where), about


# ---- Corners, on every place ----


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def check_on(place, model, node, expected):
    """The node is one step, on that place, and gives `expected`."""
    inputs = save_node(model, node)
    steps = [step for step in compute_steps(model, inputs, place) if step["op"] != "reshape"]
    assert [is_on(step, place) for step in steps] == [True], steps
    assert error(run(model, inputs, place)[0], np.float32(expected)) <= tolerance(place)


@pytest.mark.parametrize(("padding", "begin"), [("SAME_UPPER", 1), ("SAME_LOWER", 2)])
def test_same_padding_keeps_the_dilation(place, model, padding, begin):
    x = ramp(1, 1, 8)
    attributes = {"auto_pad": padding, "dilations": [2], "strides": [2]}
    node = Node("Conv", 11, [Fed(x), np.float32([[[1, 10, 100]]])], attributes)
    padded = np.pad(x.ravel(), (begin, 3 - begin))
    check_on(place, model, node, [[padded[0:7:2] + 10 * padded[2:9:2] + 100 * padded[4:11:2]]])


def test_ceil_mode_adds_a_window_that_starts_inside(place, model):
    attributes = {"kernel_shape": [1, 2], "strides": [1, 2], "ceil_mode": 1}
    node = Node("MaxPool", 12, [Fed(ramp(1, 1, 1, 769))], attributes)
    check_on(place, model, node, [[[[*range(1, 768, 2), 768]]]])


@pytest.mark.parametrize("opset", [10, 22])
def test_ceil_mode_adds_no_window_that_starts_in_the_padding(place, model, opset):
    attributes = {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    node = Node("AveragePool", opset, [Fed(ramp(1, 1, 5))], attributes)
    check_on(place, model, node, [[[0, 1.5, 3.5]]])


@pytest.mark.parametrize(
    ("coordinates", "expected"),
    [("half_pixel", 7.5), ("pytorch_half_pixel", 0), ("align_corners", 0), ("asymmetric", 0)],
)
def test_resizing_to_one_pixel(place, model, coordinates, expected):
    operands = [Fed(ramp(1, 1, 4, 4) + 1), None, None, np.array([1, 1, 1, 1])]
    attributes = {"mode": "linear", "coordinate_transformation_mode": coordinates}
    check_on(place, model, Node("Resize", 13, operands, attributes), [[[[expected + 1]]]])


@pytest.mark.parametrize(("opset", "length"), [(11, 7), (18, 7), (19, 7.5)])
def test_aligning_corners_by_a_scale_that_gives_no_whole_size(place, model, opset, length):
    operands = [Fed(ramp(1, 1, 1, 5)), np.float32([]), np.float32([1, 1, 1, 1.5])]
    attributes = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    expected = np.arange(7) * 4 / (length - 1)
    check_on(place, model, Node("Resize", opset, operands, attributes), [[[expected]]])


@pytest.mark.parametrize("coordinates", ["half_pixel", "asymmetric"])
@pytest.mark.parametrize("rounding", ["floor", "round_prefer_floor"])
def test_doubling_by_the_nearest_pixel_is_one_step(place, model, coordinates, rounding):
    operands = [Fed(ramp(1, 4, 5, 6)), None, np.float32([1, 1, 2, 2])]
    attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    node = Node("Resize", 13, operands, attributes)
    check_on(place, model, node, run_onnx_runtime(model, save_node(model, node))[0])


@pytest.mark.parametrize(("threshold", "found"), [(0.95, []), (0.5, [1, 2])])
def test_later_ops_cope_with_what_suppression_finds(place, model, threshold, found):
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 1, 1.125], [2, 2, 3, 3]]])
    tensors = {
        "boxes": Fed(boxes),
        "scores": Fed(np.float32([[[0.8, 0.9, 0.7]]])),
        "most": np.array([10]),
        "overlap": np.float32([0.5]),
        "threshold": np.float32([threshold]),
        "column": np.array(2),
    }
    nodes = [
        helper.make_node("NonMaxSuppression", list(tensors)[:5], ["kept"]),
        helper.make_node("Gather", ["kept", "column"], ["positions"], axis=1),
        helper.make_node("Gather", ["boxes", "positions"], ["chosen"], axis=1),
        helper.make_node("Add", ["chosen", "chosen"], ["doubled"]),
        helper.make_node("ReduceSum", ["doubled"], ["total"], keepdims=0),
    ]
    inputs = save_graph(model, nodes, tensors, ["kept", "doubled", "total"], 13)

    kept, doubled, total = run(model, inputs, place)
    assert kept.shape == (len(found), 3)
    assert kept.tolist() == [[0, 0, box] for box in found]
    assert error(doubled, 2 * boxes[:, found]) == 0
    assert total == 2 * boxes[:, found].sum()


def check_by_onnx_runtime(model, node):
    inputs = save_node(model, node)
    references = run_onnx_runtime(model, inputs)
    for out, reference in zip(run(model, inputs, "host"), references, strict=True):
        np.testing.assert_allclose(out, reference, 1e-4, 1e-6, strict=True)


@pytest.mark.parametrize(
    ("kind", "gates", "states"), [("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2)]
)
def test_a_sequence_of_no_steps_ends_in_zeros(model, kind, gates, states):
    draw = Draw(0)
    operands = [draw.fed(2, 2, 1), *draw.reals(2, 1, gates, 1), None, Fed(np.int32([0, 2]))]
    operands += list(draw.reals(states, 1, 2, 1))
    check_by_onnx_runtime(model, Node(kind, 14, operands, {"hidden_size": 1}, 1 + states))


def test_a_quantized_softmax_takes_the_last_axis_at_an_old_opset_too(model):
    operands = [Fed(np.zeros((1, 2, 4), np.uint8)), *[np.float32(1 / 256), np.uint8(0)] * 2]
    check_by_onnx_runtime(model, Node("com.microsoft.QLinearSoftmax", 13, operands, {"opset": 11}))


# ---- What ONNX Runtime lacks ----


@pytest.mark.parametrize(
    ("opset", "mask", "length", "is_causal", "seen"),
    [
        (23, [[True], [False]], None, 0, [4, 0]),
        (24, [[True], [False]], None, 0, [1, 0]),
        (23, [[False, True, True, True], [True] * 4], None, 1, [0, 2]),
        (24, None, 3, 1, [2, 3]),
        (24, None, 1, 1, [0, 1]),
        (24, None, 0, 0, [0, 0]),
    ],
)
def test_the_keys_that_each_query_sees(model, opset, mask, length, is_causal, seen):
    """All scores are equal and the values are unit vectors, so a result shows the first keys."""
    queries, keys = np.zeros((1, 1, 2, 3), "f"), np.zeros((1, 1, 4, 3), "f")
    operands = [Fed(queries), Fed(keys), np.eye(4, dtype="f")[None, None]]
    operands += [mask and Fed(np.array(mask)), None, None]
    operands += [] if length is None else [Fed(np.array([length]))]
    attributes = {"is_causal": is_causal, "qk_matmul_output_mode": 3}
    inputs = save_node(model, Node("Attention", opset, operands, attributes, 4))

    expected = [[[(np.arange(4) < count) / max(count, 1) for count in seen]]]
    y, _, _, shares = run(model, inputs, "cpu_onednn,host")
    np.testing.assert_allclose([y, shares], [expected] * 2, atol=1e-6)


def test_group_norm_of_opset_18_has_a_scale_for_each_group(model):
    x = Draw(0).reals(2, 2, 15)
    scale, bias = np.float32([2, 3]), np.float32([-1, 1])
    node = Node("GroupNormalization", 18, [Fed(x.reshape(2, 6, 5)), scale, bias], {"num_groups": 2})
    normal = (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 1e-5)
    expected = (normal * scale[:, None] + bias[:, None]).reshape(2, 6, 5)
    assert error(run(model, save_node(model, node), "host")[0], expected) < 1e-5


def test_an_even_lrn_window_reaches_further_forward(model):
    node = Node("LRN", 13, [Fed(np.float32([[1, 2, 3]]))], {"size": 2, "alpha": 2.0, "beta": 1.0})
    expected = np.float32([[1 / 6, 2 / 14, 3 / 10]])
    assert error(run(model, save_node(model, node), "host")[0], expected) < 1e-6


def test_the_indices_of_a_huge_window_cost_only_its_real_taps(model):
    huge = 2**28
    attributes = {"kernel_shape": [huge], "strides": [huge], "pads": [huge - 2] * 2}
    node = Node("MaxPool", 12, [Fed(np.float32([[[1, 2, 5, 5]]]))], attributes, 2)
    outputs = run(model, save_node(model, node), "host")
    assert [out.tolist() for out in outputs] == [[[[2, 5]]], [[[1, 2]]]]


def test_einsum_broadcasts_an_ellipsis(model):
    a, b = Draw(0).reals(2, 1, 3, 4), Draw(1).reals(4, 5, 6)
    node = Node("Einsum", 12, [Fed(a), Fed(b)], {"equation": "...ij,j...k->k...i"})
    expected = np.einsum("...ij,j...k->k...i", a, b)
    assert error(run(model, save_node(model, node), "host")[0], expected) < 1e-6


# ---- Refusals ----

X = Fed(ramp(1, 1, 2, 2))
LSTM = [Fed(ramp(1, 1, 1)), ramp(1, 4, 1), ramp(1, 4, 1)]
UNPOOLED = [X, np.zeros((1, 1, 2, 2), np.int64), np.array([1, 1, 5, 5])]
REFUSALS = [
    ("input_forget", Node("LSTM", 14, LSTM, {"input_forget": 1})),
    ("Softsign", Node("LSTM", 14, LSTM, {"activations": ["Sigmoid", "Softsign", "Tanh"]})),
    ("direction", Node("LSTM", 14, LSTM, {"direction": "bidirectional"})),
    ("output_shape", Node("MaxUnpool", 11, UNPOOLED, {"kernel_shape": [2, 2], "strides": [2, 2]})),
    ("training_mode", Node("BatchNormalization", 9, [X, *ramp(4, 1)], {}, 5)),
    ("kernel_shape", Node("Conv", 11, [X, ramp(1, 1, 1, 1)], {"kernel_shape": [2, 2]})),
    ("kernel_shape", Node("MaxPool", 12, [X])),
    ("too small", Node("MaxPool", 12, [X], {"kernel_shape": [3, 3]})),
    ("scale of nan", Node("Resize", 13, [X, None, np.float32([1, 1, np.nan, 1])])),
    ("elements", Node("Resize", 13, [X, None, np.float32([1, 1, 1e8, 1e8])])),
    ("1x1x2", Node("Col2Im", 18, [Fed(ramp(1, 1, 2)), np.array([90000]), np.array([45000])])),
    ("blocks", Node("DepthToSpace", 13, [X], {"blocksize": 2**32})),
    ("rank of an operand", Node("Einsum", 12, [X], {"equation": "ij->i"})),
    ("different sizes", Node("Einsum", 12, [Fed(ramp(2, 3))], {"equation": "ii"})),
    ("in no operand", Node("Einsum", 12, [X], {"equation": "...i->k"})),
]


@pytest.mark.parametrize(("cause", "node"), REFUSALS, ids=[cause for cause, _ in REFUSALS])
def test_a_refusal_names_the_op_and_the_cause(model, cause, node):
    message = refusal(model, save_node(model, node)).replace(str(model), "")
    assert node.type in message
    assert cause in message
