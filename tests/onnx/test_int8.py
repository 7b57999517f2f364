"""Quantized models run on int8 kernels without being told to, and lose nothing by it."""

import json

import numpy as np
import onnx
import pytest
from command import (
    DEFAULT_PLACES,
    ENVIRONMENT,
    FULL,
    INT8,
    VECTOR_PLUGIN,
    assert_int8_by_default,
    compute_steps,
    error,
    input_options,
    is_on,
    oarlock,
    product_places,
    run,
)
from fixtures import require_place
from onnx import helper
from onnx_models import Draw, Fed, run_onnx_runtime, save_graph
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

LEVELS = {"x86_avx": ["avx2", "amx"], "arm_neon": ["armv8", "i8mm"]}
SHAPE = (2, 32, 24, 24)
PADS = {"pads": [1, 1, 1, 1]}

# A block of a ResNet, one of a MobileNetV2, and a classifier.
LAYERS = [
    ("Conv", "x stem b64", "a", PADS),
    ("Relu", "a", "b", {}),
    ("MaxPool", "b", "c", {"kernel_shape": [3, 3], "strides": [2, 2], **PADS}),
    ("Conv", "c square", "d", PADS),
    ("Add", "d c", "e", {}),
    ("Relu", "e", "f", {}),
    ("Conv", "f expand", "g", {}),
    ("Clip", "g zero six", "h", {}),
    ("Conv", "h depthwise b192", "i", {"group": 192, **PADS}),
    ("Clip", "i zero six", "j", {}),
    ("Conv", "j project", "k", {}),
    ("Add", "k f", "features", {}),
    ("Flatten", "features", "flat", {}),
    ("Gemm", "flat classes b48", "scores", {"transB": 1}),
]
WEIGHTS = {
    "stem": (64, 32, 3, 3),
    "square": (64, 64, 3, 3),
    "expand": (192, 64, 1, 1),
    "depthwise": (192, 1, 3, 3),
    "project": (64, 192, 1, 1),
    "classes": (48, 64 * 12 * 12),
    **{f"b{size}": (size,) for size in (48, 64, 192)},
}
WAYS = [
    (QuantFormat.QDQ, QuantType.QInt8, True),
    (QuantFormat.QOperator, QuantType.QUInt8, False),
    (QuantFormat.QDQ, QuantType.QUInt8, False),
    (QuantFormat.QOperator, QuantType.QUInt8, True),
    (QuantFormat.QDQ, QuantType.QUInt8, True),
    (QuantFormat.QDQ, QuantType.QInt8, False),
]


@pytest.fixture(autouse=True)
def needs_the_plugin():
    require_place(INT8)


class Sample(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.samples = iter([inputs])

    def get_next(self):
        return next(self.samples, None)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    draw, path = Draw(0), tmp_path_factory.mktemp("real") / "real.onnx"
    tensors = {"x": draw.fed(*SHAPE), "zero": np.float32(0), "six": np.float32(6)}
    for name, shape in WEIGHTS.items():
        tensors[name] = draw.reals(*shape) / np.float32(np.prod(shape[1:]) ** 0.5)
    nodes = [
        helper.make_node(kind, operands.split(), [result], result, **attributes)
        for kind, operands, result, attributes in LAYERS
    ]
    inputs = save_graph(path, nodes, tensors, ["scores"], 17)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    return path, inputs


@pytest.fixture(
    scope="module",
    params=WAYS if FULL else WAYS[:2],
    ids=lambda way: f"{way[0].name}-{way[1].name}-{'channel' if way[2] else 'tensor'}",
)
def quantized(request, real, tmp_path_factory):
    (form, dtype, per_channel), (source, inputs) = request.param, real
    model = tmp_path_factory.mktemp("quantized") / "model.onnx"
    quantization.quantize_static(
        source,
        model,
        Sample(inputs),
        quant_format=form,
        per_channel=per_channel,
        activation_type=dtype,
        reduce_range=form == QuantFormat.QOperator,  # or ONNX Runtime's sums saturate on AVX2
    )
    return model, inputs


def assert_agrees(model, real, out):
    """A sum that differs in its last bit can round the other way, and so move others after it.
    That stays far below what quantizing costs."""
    source, inputs = real
    [expected], [unquantized] = run_onnx_runtime(model, inputs), run_onnx_runtime(source, inputs)
    print(f"error {error(out, expected):.1e}; quantizing costs {error(expected, unquantized):.1e}")
    assert error(out, expected) < error(expected, unquantized) / 3


def test_the_graph_is_products_and_snaps(quantized):
    details = [step["detail"] for step in compute_steps(*quantized, "host")]
    assert ", ".join(details) == (
        "snap, conv+bias, snap, pool max, conv, snap, binary add, snap, conv, snap, "
        "conv+bias, snap, conv, snap, binary add, snap, reshape, matmul+bias, snap"
    )


def test_the_products_run_on_int8_by_default(quantized, real):
    assert_agrees(quantized[0], real, run(*quantized, DEFAULT_PLACES)[0])
    assert_int8_by_default(*quantized)


def test_a_max_pool_keeps_its_bytes(quantized):
    steps = compute_steps(*quantized, DEFAULT_PLACES)
    assert [is_on(step, INT8) for step in steps if step["kernel"] == "pool"] == [True]


def test_a_list_of_places_is_kept_to(quantized, real):
    assert_agrees(quantized[0], real, run(*quantized, VECTOR_PLUGIN)[0])
    assert product_places(*quantized, VECTOR_PLUGIN) == {f"{VECTOR_PLUGIN}:fp32"}


def test_a_float_model_is_never_offered_to_int8(real, tmp_path):
    model, inputs = real
    plan = oarlock("plan", model, "--json", *input_options(tmp_path, inputs))
    assert "int8" not in plan.stdout


def test_each_step_passes_the_check(quantized, tmp_path):
    model, inputs = quantized
    words = "--policy=priority", "--json", *input_options(tmp_path, inputs)
    assert INT8 in oarlock("check", model, *words).stdout


def test_measuring_times_the_int8_kernels(real, tmp_path):
    (source, inputs), model = real, tmp_path / "model.onnx"
    quantization.quantize_static(source, model, Sample(inputs))
    problem = tmp_path / "problem.json"
    words = *input_options(tmp_path, inputs), "--cache-dir", "", "--export-problem", problem
    oarlock("plan", model, *words)

    candidates = json.loads(problem.read_text())["stages"][0]["candidates"]
    assert any(item["is_measured"] for item in candidates if is_on(item, INT8))


def test_a_plan_is_followed_and_cannot_change_the_scales(quantized, tmp_path):
    model, inputs = quantized
    words = model, *input_options(tmp_path, inputs), "--cache-dir", ""
    first, edited, again = (tmp_path / f"{name}.json" for name in ("first", "edited", "again"))
    oarlock("plan", *words, "--policy=priority", "-o", first)

    plan = json.loads(first.read_text())
    ranges = [item for step in plan["stages"][0]["steps"] for item in step.get("quantization", [])]
    assert ranges and "host int8 nhwc" in first.read_text()
    for item in ranges:
        item["scale"] *= 2
    edited.write_text(json.dumps(plan))
    oarlock("plan", *words, "--plan", edited, "-o", again)

    def choices(path):
        keys = "nodes", "place", "candidate", "inputs", "outputs", "quantization"
        steps = json.loads(path.read_text())["stages"][0]["steps"]
        return [{key: step.get(key) for key in keys} for step in steps]

    assert choices(again) == choices(first)


def test_a_dynamically_quantized_model_runs_on_int8(real, tmp_path):
    (source, inputs), model = real, tmp_path / "model.onnx"
    quantization.quantize_dynamic(source, model, weight_type=QuantType.QUInt8)
    assert_agrees(model, real, run(model, inputs, DEFAULT_PLACES)[0])
    assert_int8_by_default(model, inputs)


@pytest.mark.parametrize("instructions", LEVELS[VECTOR_PLUGIN])
@pytest.mark.parametrize("kind", ["MatMulInteger", "ConvInteger"])
def test_sums_of_the_largest_products_do_not_saturate(kind, instructions, tmp_path, monkeypatch):
    """Two neighbouring products of 255 and 127 are past 16 bits."""
    monkeypatch.setitem(ENVIRONMENT, f"OARLOCK_{VECTOR_PLUGIN.upper()}", instructions)
    columns = np.resize(np.int8([127, -127, -128]), 96)
    is_conv, depth = kind == "ConvInteger", 256
    weight = np.tile(columns, (depth, 1))
    tensors = {
        "x": Fed(np.full((1, depth, 8, 8) if is_conv else (64, depth), 255, np.uint8)),
        "w": weight.T.reshape(-1, depth, 1, 1) if is_conv else weight,
    }
    nodes = [
        helper.make_node(kind, ["x", "w"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    model = tmp_path / "model.onnx"
    inputs = save_graph(model, nodes, tensors, ["y"], 17)

    [y] = run(model, inputs, INT8)
    assert np.all(np.moveaxis(y, 1, -1) == 255 * depth * columns.astype(np.int64))
    assert product_places(model, inputs, INT8) == {INT8}


@pytest.mark.parametrize("size", [1, 3])
def test_the_roundings_of_float_weights_cancel(size, tmp_path):
    """The peak makes a step 1. Rounded to the nearest, each of the other weights would lose 0.4."""
    weight = np.full((16, 100, size, size), 10.4, np.float32)
    weight[:, 0] = 127
    x = np.ones((1, 100, 8, 8), np.float32)
    x[:, 0] = 0
    model = tmp_path / "model.onnx"
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])]
    inputs = save_graph(model, nodes, {"x": Fed(x), "w": weight}, ["y"], 17)

    [y] = run(model, inputs, INT8)
    sets = 1 if size == 1 else 99
    assert np.all(abs(y - 99 * size * size * 10.4) <= 0.501 * sets)
    assert product_places(model, inputs, INT8) == {INT8}
