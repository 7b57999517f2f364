"""A small network, quantized by ONNX Runtime in each of its ways, agrees with ONNX Runtime."""

import onnx
import pytest
from command import DEFAULT_PLACES, error, run
from onnx import helper
from onnx_models import Draw, run_onnx_runtime, save_graph
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

SHAPE = (4, 3, 16, 16)
LAYERS = [
    ("Conv", "x w1 b1", "first", {"pads": [1, 1, 1, 1]}),
    ("Relu", "first", "positive", {}),
    ("MaxPool", "positive", "pooled", {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ("Conv", "pooled w2", "depthwise", {"pads": [1, 1, 1, 1], "group": 8}),
    ("LeakyRelu", "depthwise", "leaky", {"alpha": 0.1}),
    ("Add", "leaky pooled", "sum", {}),
    ("Sigmoid", "depthwise", "gate", {}),
    ("Mul", "sum gate", "gated", {}),
    ("Concat", "gated leaky", "joined", {"axis": 1}),
    # The mean of an even number of taps would often lie on a rounding boundary.
    ("AveragePool", "joined", "features", {"kernel_shape": [3, 3], "strides": [2, 2]}),
    ("GlobalAveragePool", "features", "means", {}),
    ("Flatten", "means", "flat", {}),
    ("MatMul", "flat w3", "hidden", {}),
    ("Gemm", "hidden w4 b4", "scores", {"transB": 1}),
    ("Softmax", "scores", "classes", {}),
]
WEIGHTS = {
    "w1": (8, 3, 3, 3),
    "b1": (8,),
    "w2": (8, 1, 3, 3),
    "w3": (16, 12),
    "w4": (5, 12),
    "b4": (5,),
}
KINDS = "Add AveragePool Concat Conv GlobalAveragePool LeakyRelu MatMul Mul Sigmoid Softmax"
OPERATORS = {"QGemm", *(f"QLinear{kind}" for kind in KINDS.split())}


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.samples = ({"x": Draw(seed).reals(*SHAPE)} for seed in range(1, 5))

    def get_next(self):
        return next(self.samples, None)


@pytest.fixture
def network(tmp_path):
    """The real model, the path for the quantized one, and the inputs."""
    draw, real = Draw(0), tmp_path / "real.onnx"
    tensors = {"x": draw.fed(*SHAPE)} | {name: draw.reals(*s) / 4 for name, s in WEIGHTS.items()}
    nodes = [
        helper.make_node(kind, operands.split(), [result], result, **attributes)
        for kind, operands, result, attributes in LAYERS
    ]
    inputs = save_graph(real, nodes, tensors, ["features", "scores", "classes"], 17)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(real)), real)
    return real, tmp_path / "quantized.onnx", inputs


def check(model, inputs, operators):
    """The tolerance is for numbers on a rounding boundary, which may go either way."""
    assert operators <= {node.op_type for node in onnx.load(model).graph.node}
    references = run_onnx_runtime(model, inputs)
    for place in ("host", "cpu_onednn,host", DEFAULT_PLACES):
        for out, reference in zip(run(model, inputs, place), references, strict=True):
            assert error(out, reference) < 2e-3


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "dtype", "operators"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, {"QuantizeLinear", "DequantizeLinear"}),
        (QuantFormat.QOperator, QuantType.QUInt8, OPERATORS),
    ],
    ids=["QDQ", "QOperator"],
)
def test_static_quantization(network, form, dtype, operators, per_channel):
    real, model, inputs = network
    quantization.quantize_static(
        real,
        model,
        Samples(),
        quant_format=form,
        per_channel=per_channel,
        activation_type=dtype,
        reduce_range=True,  # or ONNX Runtime's sums saturate on some processors
    )
    check(model, inputs, operators)


def test_dynamic_quantization(network):
    real, model, inputs = network
    quantization.quantize_dynamic(real, model, weight_type=QuantType.QUInt8)
    check(model, inputs, {"DynamicQuantizeLinear", "ConvInteger", "MatMulInteger"})
