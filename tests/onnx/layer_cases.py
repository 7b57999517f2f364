"""Random nodes of ONNX's layers. Each generator draws attributes, shapes and an opset.

They keep to what ONNX Runtime computes by the specification, since it gives the expected values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx_models import Draw, Fed, Node

Generator = Callable[[Draw], Node]
GENERATORS: dict[str, Generator] = {}


def case(generator: Generator) -> Generator:
    GENERATORS[generator.__name__] = generator
    return generator


# ---- Windows ----


def window(draw: Draw, axes: int, dilates: bool = True) -> dict[str, Any]:
    """It fits any axis of 7 or more."""
    kernel = draw.numbers(axes, 1, 3)
    if draw.number(0, 2) == 0:
        return {
            "kernel_shape": kernel,
            "strides": [draw.number(1, size) for size in kernel],
            "auto_pad": draw.one_of("SAME_UPPER", "SAME_LOWER", "VALID"),
        }
    return {
        "kernel_shape": kernel,
        "strides": draw.numbers(axes, 1, 3),
        "pads": [draw.number(0, size - 1) for size in kernel * 2],
        **({"dilations": draw.numbers(axes, 1, 2)} if dilates else {}),
    }


def picture_shape(draw: Draw, axes: int, channels: int = 3) -> list[int]:
    return [draw.number(1, 2), channels, *draw.numbers(axes, 7, 10)]


@case
def conv(draw: Draw) -> Node:
    axes, groups, channels, filters = draw.numbers(4, 1, 3)
    attributes: dict[str, Any] = window(draw, axes) | {"group": groups}
    operands = [
        draw.fed(*picture_shape(draw, axes, groups * channels)),
        draw.reals(groups * filters, channels, *attributes["kernel_shape"]),
        draw.maybe(draw.reals(groups * filters)),
    ]
    return Node("Conv", draw.one_of(7, 11, 22), operands, attributes)


@case
def conv_transpose(draw: Draw) -> Node:
    axes, groups, channels, filters = draw.numbers(4, 1, 3)
    attributes: dict[str, Any] = window(draw, axes) | {"group": groups}
    shape = picture_shape(draw, axes, groups * channels)
    strides, kernel = attributes["strides"], attributes["kernel_shape"]
    if "pads" in attributes and draw.flag():
        del attributes["pads"]
        attributes["output_shape"] = [
            (size - 1) * stride + taps - draw.number(0, 3)
            for size, stride, taps in zip(shape[2:], strides, kernel, strict=True)
        ]
    else:
        attributes["output_padding"] = [draw.number(0, stride - 1) for stride in strides]
    operands = [
        draw.fed(*shape),
        draw.reals(groups * channels, filters, *kernel),
        draw.maybe(draw.reals(groups * filters)),
    ]
    return Node("ConvTranspose", draw.one_of(7, 11, 22), operands, attributes)


def pooling(draw: Draw, kind: str, opset: int, rounds_from: int, dilates_from: int) -> Node:
    axes = draw.number(1, 3)
    attributes = window(draw, axes, opset >= dilates_from)
    if opset >= rounds_from:
        attributes["ceil_mode"] = draw.flag()
    return Node(kind, opset, [draw.fed(*picture_shape(draw, axes))], attributes)


@case
def max_pool(draw: Draw) -> Node:
    return pooling(draw, "MaxPool", draw.one_of(7, 10, 12, 22), 10, 10)


@case
def max_pool_with_indices(draw: Draw) -> Node:
    node = pooling(draw, "MaxPool", draw.one_of(12, 22), 10, 10)
    node.operands[0].tensor = node.operands[0].tensor.round().astype(draw.one_of("f4", "i1"))
    node.attributes["storage_order"] = draw.flag()
    node.result_count = 2
    return node


@case
def average_pool(draw: Draw) -> Node:
    node = pooling(draw, "AveragePool", draw.one_of(7, 19, 22), 10, 19)
    node.attributes["count_include_pad"] = draw.flag()
    return node


@case
def lp_pool(draw: Draw) -> Node:
    node = pooling(draw, "LpPool", draw.one_of(7, 18, 22), 18, 18)
    node.attributes["p"] = draw.number(1, 3)
    return node


@case
def global_pool(draw: Draw) -> Node:
    kind = draw.one_of("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
    return Node(kind, 13, [draw.fed(*picture_shape(draw, draw.number(1, 3)))])


@case
def max_unpool(draw: Draw) -> Node:
    shape = picture_shape(draw, 2)
    count = int(np.prod(shape))
    indices = draw.random.permutation(4 * count)[:count].reshape(shape)
    attributes = {"kernel_shape": [2, 2], "strides": [2, 2]}
    return Node("MaxUnpool", draw.one_of(9, 11), [draw.fed(*shape), Fed(indices)], attributes)


@case
def col2im(draw: Draw) -> Node:
    """ONNX Runtime is right only for two axes."""
    axes = 2
    image, pads = np.array(draw.numbers(axes, 5, 7)), np.array(draw.numbers(2 * axes, 0, 2))
    block, strides, dilations = (np.array(draw.numbers(axes, 1, most)) for most in (3, 3, 2))
    windows = (image + pads[:axes] + pads[axes:] - (block - 1) * dilations - 1) // strides + 1
    operands = [draw.fed(2, 3 * block.prod(), windows.prod()), image, block]
    return Node("Col2Im", 18, operands, {"pads": pads, "strides": strides, "dilations": dilations})


# ---- Products ----


@case
def gemm(draw: Draw) -> Node:
    m, k, n = draw.numbers(3, 1, 9)
    attributes = {"transA": draw.flag(), "transB": draw.flag()}
    attributes |= {"alpha": draw.one_of(1.0, -0.5), "beta": draw.one_of(1.0, 0.0, 2.0)}
    operands = [
        draw.fed(*((k, m) if attributes["transA"] else (m, k))),
        draw.reals(*((n, k) if attributes["transB"] else (k, n))),
        draw.reals(*draw.one_of((), (n,), (m, 1), (1, n), (m, n))),
    ]
    return Node("Gemm", draw.one_of(7, 11, 13), operands, attributes)


@case
def matmul(draw: Draw) -> Node:
    m, k, n = draw.numbers(3, 1, 9)
    a = draw.fed(*draw.one_of((k,), (m, k), (3, m, k), (2, 1, m, k)))
    b = draw.reals(*draw.one_of((k,), (k, n), (3, k, n), (1, 3, k, n)))
    return Node("MatMul", draw.one_of(7, 13), [a, draw.one_of(b, Fed(b))])


@case
def einsum(draw: Draw) -> Node:
    sizes = dict(zip("abcde", draw.numbers(5, 1, 4), strict=True))
    terms = [
        "".join(draw.one_of(*sizes) for _ in range(draw.number(1, 4)))
        for _ in range(draw.number(1, 3))
    ]
    used = sorted(set("".join(terms)))
    result = "".join(draw.random.permutation(used)[: draw.number(0, len(used))])
    dots, batch = draw.one_of(("", []), ("...", [2, 3]))
    equation = ", ".join(dots + term for term in terms) + draw.one_of("", f"->{dots}{result}")
    operands = [draw.fed(*batch, *(sizes[letter] for letter in term)) for term in terms]
    return Node("Einsum", 12, operands, {"equation": equation})


# ---- Normalization ----


def any_shape(draw: Draw, least_rank: int) -> list[int]:
    return draw.numbers(draw.number(least_rank, 5), 2, 5)


@case
def batch_norm(draw: Draw) -> Node:
    shape, opset = any_shape(draw, 2), draw.one_of(7, 9, 15)
    attributes: dict[str, Any] = {"epsilon": draw.one_of(1e-5, 0.1)}
    if opset == 7:
        attributes["spatial"] = draw.flag()
    if opset == 15 and draw.flag():
        attributes |= {"training_mode": 1, "momentum": 0.75}
    each = shape[1:2] if attributes.get("spatial", 1) else shape[1:]
    operands = [draw.fed(*shape), *(draw.positive(*each) for _ in range(4))]
    return Node("BatchNormalization", opset, operands, attributes, 3 if len(attributes) > 2 else 1)


@case
def instance_norm(draw: Draw) -> Node:
    shape = any_shape(draw, 3)
    operands = [draw.fed(*shape), draw.reals(shape[1]), draw.reals(shape[1])]
    return Node("InstanceNormalization", draw.one_of(7, 22), operands, {"epsilon": 0.01})


@case
def group_norm(draw: Draw) -> Node:
    groups, size = draw.numbers(2, 1, 3)
    operands = [draw.fed(2, groups * size, 3, 4), *draw.reals(2, groups * size)]
    return Node("GroupNormalization", 21, operands, {"num_groups": groups})


@case
def layer_norm(draw: Draw) -> Node:
    shape = any_shape(draw, 2)
    axis = draw.number(-len(shape), len(shape) - 1)
    row = draw.one_of(shape[axis:], shape[-1:], shape)
    operands = [draw.fed(*shape), draw.reals(*row)]
    attributes = {"axis": axis, "epsilon": 0.01}
    if draw.flag():
        return Node("RMSNormalization", 23, operands, attributes)
    operands.append(draw.maybe(draw.reals(*row)))
    return Node("LayerNormalization", 17, operands, attributes, draw.one_of(1, 3))


@case
def lp_norm(draw: Draw) -> Node:
    x = draw.reals(*any_shape(draw, 2)).round()
    attributes = {"axis": draw.number(-2, 1), "p": draw.number(1, 2)}
    return Node("LpNormalization", 13, [Fed(x)], attributes)


@case
def mean_variance_norm(draw: Draw) -> Node:
    attributes = draw.one_of({}, {"axes": [2, 3]}, {"axes": [1, 2, 3]})
    return Node("MeanVarianceNormalization", 13, [draw.fed(2, 3, 4, 5)], attributes)


@case
def local_response_norm(draw: Draw) -> Node:
    attributes = {"size": draw.one_of(1, 3, 5), "alpha": 0.5, "beta": 0.6, "bias": 2.0}
    return Node("LRN", draw.one_of(7, 13), [draw.fed(2, draw.number(3, 7), 4, 5)], attributes)


@case
def softmax(draw: Draw) -> Node:
    shape = any_shape(draw, 2)
    attributes = draw.one_of({}, {"axis": draw.number(-len(shape), len(shape) - 1)})
    kind = draw.one_of("Softmax", "LogSoftmax", "Hardmax")
    return Node(kind, draw.one_of(11, 13), [draw.fed(*shape)], attributes)


@case
def loss(draw: Draw) -> Node:
    shape = any_shape(draw, 2)
    labels = draw.integers(np.int64, 0, shape[1] - 1, shape[0], *shape[2:])
    labels.flat[0] = 1
    attributes = {"reduction": draw.one_of("none", "sum", "mean")}
    attributes |= draw.one_of({}, {"ignore_index": 0})
    operands = [draw.fed(*shape), Fed(labels), *draw.one_of([], [draw.positive(shape[1])])]
    kind = draw.one_of("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    return Node(kind, 13, operands, attributes)


# ---- Sequences ----


@case
def attention(draw: Draw) -> Node:
    groups, sharing, length, past = draw.numbers(4, 1, 3)
    heads = [groups * sharing, groups, groups]
    attributes = draw.one_of({}, {"is_causal": 1}, {"scale": 0.3}, {"softcap": 2.0})
    operands: list[Any] = [draw.fed(2, count, length, 4) for count in heads]
    if draw.flag():
        operands = [draw.fed(2, length, count * 4) for count in heads]
        attributes |= {"q_num_heads": heads[0], "kv_num_heads": groups}
    mask = draw.reals(*draw.one_of((), (2, 1), (2, heads[0])), length, past + length)
    mask[..., 0] = 1
    operands.append(None if "softcap" in attributes else draw.one_of(Fed(mask), Fed(mask > 0)))
    operands += [draw.fed(2, groups, past, 4) for _ in range(2)]
    return Node("Attention", 23, operands, attributes, 3)


@case
def rotary_embedding(draw: Draw) -> Node:
    turned = draw.one_of(0, 4)
    attributes = {"interleaved": draw.flag(), "rotary_embedding_dim": turned, "num_heads": 3}
    positions = draw.maybe(Fed(draw.integers(np.int64, 0, 8, 2, 5)))
    tables = draw.reals(2, *((9,) if positions else (2, 5)), (turned or 6) // 2)
    x = draw.fed(*draw.one_of((2, 3, 5, 6), (2, 5, 18)))
    return Node("RotaryEmbedding", 23, [x, *tables, positions], attributes)


@case
def recurrent(draw: Draw) -> Node:
    kind, gates, functions = draw.one_of(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    steps, batch, size, hidden = draw.numbers(4, 1, 5)
    direction = draw.one_of("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    attributes = {"hidden_size": hidden, "direction": direction} | draw.one_of({}, {"clip": 0.8})
    if draw.flag():
        names = ("Tanh", "Sigmoid", "Relu")
        attributes["activations"] = [draw.one_of(*names) for _ in range(ways * functions)]
    elif gates > 1 and draw.flag():
        attributes["activations"] = ["HardSigmoid", "LeakyRelu", "Tanh"][:functions] * ways
        attributes["activation_alpha"] = draw.positive(2 * ways, around=0.3).tolist()
        attributes["activation_beta"] = draw.positive(ways, around=0.5).tolist()
    if kind == "GRU":
        attributes["linear_before_reset"] = draw.flag()
    operands = [
        draw.fed(steps, batch, size),
        draw.reals(ways, gates * hidden, size) / 2,
        draw.reals(ways, gates * hidden, hidden) / 2,
        draw.maybe(draw.reals(ways, 2 * gates * hidden)),
        draw.maybe(Fed(draw.integers(np.int32, 1, steps, batch))),
        draw.maybe(draw.fed(ways, batch, hidden)),
    ]
    if kind == "LSTM":
        operands.append(draw.maybe(draw.fed(ways, batch, hidden)))
        operands.append(draw.maybe(draw.reals(ways, 3 * hidden)))
    return Node(kind, draw.one_of(7, 14, 22), operands, attributes, 3 if kind == "LSTM" else 2)


# ---- Resampling ----

COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def resizing(draw: Draw, attributes: dict[str, Any], axes: int, *more_coordinates: str) -> Node:
    coordinates = draw.one_of(*COORDINATES, "half_pixel_symmetric", *more_coordinates)
    attributes["coordinate_transformation_mode"] = coordinates
    shape = picture_shape(draw, axes)
    operands: list[Any] = [draw.fed(*shape), None, None]
    if coordinates == "tf_crop_and_resize":
        starts, ends = draw.reals(axes) / 4, draw.positive(axes)
        operands[1] = np.array([0, 0, *starts, 1, 1, *ends], np.float32)
        attributes["extrapolation_value"] = 7.0
        # ONNX Runtime does not crop an axis whose size stays.
        operands.append(np.array(shape[:2] + [draw.one_of(1, 4, 13) for _ in range(axes)]))
    elif coordinates == "align_corners" or draw.flag():
        operands.append(np.array(shape[:2] + draw.numbers(axes, 1, 20)))
    else:
        scales = [draw.one_of(0.3, 0.5, 0.7, 1.5, 2, 3) for _ in range(axes)]
        operands[2] = np.array([1, 1, *scales], np.float32)
    return Node("Resize", 19, operands, attributes)


@case
def resize_nearest(draw: Draw) -> Node:
    rounding = draw.one_of("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    more = ("tf_half_pixel_for_nn", "tf_crop_and_resize")
    return resizing(draw, {"nearest_mode": rounding}, draw.number(1, 3), *more)


@case
def resize_linear(draw: Draw) -> Node:
    return resizing(draw, {"mode": "linear"}, draw.number(2, 3), "tf_crop_and_resize")


@case
def resize_cubic(draw: Draw) -> Node:
    attributes = {"mode": "cubic", "exclude_outside": draw.flag()}
    return resizing(draw, attributes | {"cubic_coeff_a": draw.one_of(-0.5, -0.75)}, 2)


@case
def resize_with_antialiasing(draw: Draw) -> Node:
    attributes = {"mode": draw.one_of("linear", "cubic"), "antialias": 1}
    return resizing(draw, attributes | {"exclude_outside": draw.flag()}, 2)


@case
def resize_along_axes(draw: Draw) -> Node:
    attributes = {
        "axes": draw.one_of([2, 3], [3, 2], [1, 2]),
        "keep_aspect_ratio_policy": draw.one_of("stretch", "not_larger", "not_smaller"),
    }
    operands = [draw.fed(*picture_shape(draw, 2, 8)), None, None, np.array(draw.numbers(2, 3, 20))]
    return Node("Resize", 18, operands, attributes)


@case
def old_resize(draw: Draw) -> Node:
    kind, opset, least = draw.one_of(("Upsample", 7, 1), ("Upsample", 9, 1), ("Resize", 10, 0.6))
    scales = [1.0, 1.0, *(draw.one_of(least, 1.5, 2.0, 3.0) for _ in range(2))]
    node = Node(kind, opset, [draw.fed(*picture_shape(draw, 2))])
    node.attributes["mode"] = draw.one_of("nearest", "linear")
    if opset == 7:
        node.attributes["scales"] = [float(scale) for scale in scales]
    else:
        node.operands.append(np.array(scales, np.float32))
    return node


@case
def grid_sample(draw: Draw) -> Node:
    opset, prefix, axes = draw.one_of((16, "bi", 2), (20, "", 2), (22, "", 3))
    attributes = {
        "mode": draw.one_of(*("nearest", f"{prefix}linear", f"{prefix}cubic")[: 5 - axes]),
        "padding_mode": draw.one_of("zeros", "border", "reflection"),
        "align_corners": draw.flag(),
    }
    x = draw.fed(2, 3, *draw.numbers(axes, 2, 6))
    grid = Fed((draw.reals(2, *draw.numbers(axes, 1, 5), axes) * 64).round() / 64 + 1 / 256)
    return Node("GridSample", opset, [x, grid], attributes)


@case
def affine_grid(draw: Draw) -> Node:
    axes = draw.number(2, 3)
    operands = [draw.fed(2, axes, axes + 1), np.array([2, 3, *draw.numbers(axes, 2, 6)])]
    return Node("AffineGrid", 20, operands, {"align_corners": draw.flag()})


@case
def pixel_blocks(draw: Draw) -> Node:
    side = draw.number(1, 3)
    x = draw.fed(2, 2 * side * side, 2 * side, 3 * side)
    if draw.flag():
        return Node("SpaceToDepth", 13, [x], {"blocksize": side})
    return Node("DepthToSpace", 11, [x], {"blocksize": side, "mode": draw.one_of("DCR", "CRD")})


# ---- Detection ----


@case
def roi_align(draw: Draw) -> Node:
    opset = draw.one_of(10, 16)
    attributes = {
        "mode": draw.one_of("avg", "max"),
        "output_height": draw.number(1, 4),
        "output_width": draw.number(1, 4),
        "sampling_ratio": draw.number(0, 2),
        "spatial_scale": draw.one_of(1.0, 0.5),
    }
    if opset == 16 and draw.flag():
        attributes["coordinate_transformation_mode"] = "output_half_pixel"
    corners = draw.reals(5, 2) * 2 + 2
    boxes = np.hstack([corners, corners + draw.positive(5, 2, around=5)])
    operands = [draw.fed(2, 3, 8, 9), Fed(boxes), Fed(draw.integers(np.int64, 0, 1, 5))]
    return Node("RoiAlign", opset, operands, attributes)


@case
def suppression(draw: Draw) -> Node:
    images, classes, is_centered = draw.number(1, 3), draw.number(1, 3), draw.flag()
    boxes = draw.positive(images, 20, 4) if is_centered else draw.reals(images, 20, 4)
    operands = [
        Fed(boxes),
        draw.fed(images, classes, 20),
        np.array([draw.one_of(0, 3, 8, 2**63 - 1)]),
        draw.maybe(draw.positive(1, around=0.3)),
        draw.maybe(draw.reals(1)),
    ]
    attributes = {"center_point_box": is_centered}
    return Node("NonMaxSuppression", draw.one_of(10, 11), operands, attributes)


# ---- Quantization ----


def mapping(draw: Draw, dtype: Any, *shape: int, scale: float = 0.02) -> list[np.ndarray]:
    middle = 128 if dtype == np.uint8 else 0
    zero_point = draw.integers(dtype, middle - 20, middle + 20, *shape)
    return [draw.positive(*shape, around=scale), zero_point]


def quantized(draw: Draw, dtype: Any, *shape: int) -> list[Any]:
    return [Fed(draw.bytes(dtype, *shape)), *mapping(draw, dtype)]


@case
def linear_quantization(draw: Draw) -> Node:
    shape, dtype = any_shape(draw, 2), draw.one_of(np.int8, np.uint8)
    axis, block = draw.number(-2, 1), draw.number(2, 3)
    blocks = list(shape)
    blocks[axis] = -(-shape[axis] // block)
    opset, attributes, each = draw.one_of(
        (10, {}, []),
        (13, {"axis": axis}, [shape[axis]]),
        (21, {"axis": axis, "block_size": block}, blocks),
    )
    kind, x = draw.one_of(
        ("QuantizeLinear", draw.fed(*shape)), ("DequantizeLinear", Fed(draw.bytes(dtype, *shape)))
    )
    return Node(kind, opset, [x, *mapping(draw, dtype, *each)], attributes)


@case
def dynamic_quantization(draw: Draw) -> Node:
    x = draw.reals(*any_shape(draw, 1))
    return Node("DynamicQuantizeLinear", 11, [Fed(draw.one_of(x, abs(x), -abs(x), 0 * x))], {}, 3)


@case
def integer_conv(draw: Draw) -> Node:
    attributes = window(draw, 2)
    x = Fed(draw.bytes(np.uint8, *picture_shape(draw, 2)))
    weight = draw.bytes(np.uint8, 4, 3, *attributes["kernel_shape"])
    zero_points = [draw.maybe(draw.bytes(np.uint8)) for _ in range(2)]
    return Node("ConvInteger", 10, [x, weight, *zero_points], attributes)


@case
def integer_matmul(draw: Draw) -> Node:
    """The sums are too long for float32 to hold exactly."""
    a, b = Fed(draw.bytes(np.uint8, 2, 3, 3000)), draw.bytes(np.uint8, 3000, 5)
    zero_points = [draw.bytes(np.uint8), draw.bytes(np.uint8, *draw.one_of((), (5,)))]
    return Node("MatMulInteger", 10, [a, b, *zero_points[: draw.number(0, 2)]])


@case
def quantized_conv(draw: Draw) -> Node:
    attributes = window(draw, 2)
    operands = [
        *quantized(draw, np.uint8, *picture_shape(draw, 2)),
        draw.bytes(np.uint8, 4, 3, *attributes["kernel_shape"]),
        draw.positive(*draw.one_of((), (4,)), around=0.02),
        np.uint8(120),
        *mapping(draw, np.uint8, scale=0.2),
        draw.maybe(draw.integers(np.int32, -9999, 9999, 4)),
    ]
    return Node("QLinearConv", 10, operands, attributes, steps_off=1)


@case
def quantized_product(draw: Draw) -> Node:
    each, result = draw.one_of((), (5,)), mapping(draw, np.uint8, scale=0.2)
    operands = quantized(draw, np.uint8, 5, 5)
    operands += [draw.bytes(np.uint8, 5, 5), *mapping(draw, np.uint8, *each)]
    if draw.flag():
        return Node("QLinearMatMul", 10, operands + result, steps_off=1)
    operands += [draw.maybe(draw.integers(np.int32, -9999, 9999, 5)), *draw.one_of([], result)]
    attributes = {"transA": draw.flag(), "transB": draw.flag(), "alpha": draw.one_of(1.0, 0.5)}
    return Node("com.microsoft.QGemm", 13, operands, attributes, steps_off=1)


@case
def quantized_operation(draw: Draw) -> Node:
    dtype = draw.one_of(np.int8, np.uint8)
    x, result = quantized(draw, dtype, 2, 7, 8, 9), mapping(draw, dtype)
    other, layout = quantized(draw, dtype, 2, 7, 8, 9), {"channels_last": draw.flag()}
    fractions = [np.float32(1 / 256), dtype(np.iinfo(dtype).min)]
    kind, operands, attributes = draw.one_of(
        ("Add", x + other + result, {}),
        ("Mul", x + quantized(draw, dtype, 7, 1, 1) + result, {}),
        ("Concat", result + x + other, {"axis": draw.number(-4, 3)}),
        ("Sigmoid", x + fractions, {}),
        ("LeakyRelu", x + result, {"alpha": 0.2}),
        ("Softmax", x + fractions, {"axis": draw.number(1, 3), "opset": draw.one_of(11, 13)}),
        ("GlobalAveragePool", x + result, layout),
        ("AveragePool", x + result, layout | window(draw, 2, dilates=False)),
    )
    return Node(f"com.microsoft.QLinear{kind}", 13, operands, attributes, steps_off=1)
