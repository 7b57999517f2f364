"""Random uses of each Paddle op. A function adds one round of its topic to a program."""

import numpy as np
from programs import WRITES_PIR, Program, Variable

ANY_INPUT = [
    *("abs", "ceil", "erf", "exp", "floor", "hard_swish", "logsigmoid", "mish", "relu", "relu6"),
    *("sigmoid", "silu", "softsign", "square", "swish", "tanh", "tanh_shrink"),
]
POSITIVE_INPUT = ["log", "reciprocal", "rsqrt", "sqrt"]
POSITIVE_ATTRIBUTES = {
    "celu": ["alpha"],
    "elu": ["alpha"],
    "hard_sigmoid": ["slope", "offset"],
    "leaky_relu": ["alpha"],
    "softplus": ["beta"],
    "softshrink": ["lambda"],
    "stanh": ["scale_a", "scale_b"],
}
FLOAT32, INT32, INT64, BOOL, FLOAT64 = 5, 2, 3, 0, 6


def activations(p: Program) -> None:
    shape = [p.integer(1, 2), *p.integers(p.integer(1, 3), 3, 6)]
    x, positive = p.input(shape, -7, 7), p.input(shape, 0.1, 4)
    for type in ANY_INPUT:
        p.op(type, {"X": x})
    for type in POSITIVE_INPUT:
        p.op(type, {"X": positive})
    for type, names in POSITIVE_ATTRIBUTES.items():
        numbers: dict = {name: p.number(0.1, 2) for name in names}
        p.op(type, {"X": x}, **numbers)
    p.op("gelu", {"X": x}, approximate=p.flag())
    p.op("selu", {"X": x}, scale=p.number(1.1, 2), alpha=p.number(0.1, 2))
    p.op("brelu", {"X": x}, t_min=p.number(-2, 0), t_max=p.number(1, 3))
    p.op("pow", {"X": positive}, factor=p.pick([1.0, 2.0, 0.5, -1.5]))
    p.op("pow", {"X": x}, factor=3.0)


def numbers_as_operands(p: Program) -> None:
    """Each number is an attribute, a constant, or an input that is known only at run time."""

    def maybe(slot: str, least: float, most: float) -> dict[str, Variable]:
        make = p.pick([None, p.weight, p.input])
        return {slot: make([1], least, most)} if make else {}

    x = p.input(p.shape(2, 4), 0.5, 4)
    after, bias = p.flag(), p.number(0, 2)
    p.op(
        "scale", {"X": x} | maybe("ScaleTensor", 1, 3), scale=1.5, bias=bias, bias_after_scale=after
    )
    p.op("clip", {"X": x} | maybe("Min", 1, 2) | maybe("Max", 2, 3), min=1.5, max=2.5)
    p.op("pow", {"X": x} | maybe("FactorTensor", -2, 2), factor=0.3)
    scaling = p.pick(["downgrade_in_infer", "upscale_in_train"])
    p.op(
        "dropout",
        {"X": x},
        unused=["Mask"],
        dropout_prob=p.number(0, 0.9),
        dropout_implementation=scaling,
        is_test=True,
    )


def elementwise(p: Program) -> None:
    for kind in ("add", "sub", "mul", "div", "max", "min", "pow"):
        shape = p.shape()
        first = p.integer(0, len(shape) - 1)
        end = p.integer(first + 1, len(shape))
        if WRITES_PIR and kind == "pow":  # Paddle's translation to PIR loses this op's axis
            end = len(shape)
        part = [p.pick([size, size, 1]) for size in shape[first:end]]
        axis = p.pick([first, -1]) if end == len(shape) else first
        operands = [p.input(shape, 0.5, 3), p.pick([p.input, p.weight])(part, 0.5, 3)]
        x, y = operands if p.flag() or (WRITES_PIR and axis != -1) else reversed(operands)
        p.op(f"elementwise_{kind}", {"X": x, "Y": y}, axis=axis)
    p.op("sum", {"X": [p.input(shape) for _ in range(p.integer(1, 3))]})


def per_channel(p: Program) -> None:
    shape, layout = p.shape(2, 4), p.pick(["NCHW", "NHWC"])
    channels = [shape[1 if layout == "NCHW" else -1]]
    x = p.input(shape)
    mode, slopes = p.pick([("all", [1]), ("channel", channels), ("element", [1, *shape[1:]])])
    p.op("prelu", {"X": x, "Alpha": p.weight(slopes)}, mode=mode, data_format=layout)

    operands = {"X": x} | {slot: p.weight(channels) for slot in ("Scale", "Bias", "Mean")}
    p.op(
        "batch_norm",
        operands | {"Variance": p.weight(channels, 0.1, 2)},
        "Y",
        unused=["SavedMean", "SavedVariance"],
        overwritten={"MeanOut": "Mean", "VarianceOut": "Variance"},
        epsilon=p.pick([1e-5, 1e-3]),
        data_layout=layout,
        is_test=True,
    )


def products(p: Program) -> None:
    def operand(batch: list[int], rows: int, columns: int, transposed: bool) -> Variable:
        shape = [*batch, columns, rows] if transposed else [*batch, rows, columns]
        return p.pick([p.input, p.weight])(shape)

    m, k, n = p.integers(3, 1, 9)
    batch, flip_x, flip_y = p.shape(0, 2), p.flag(), p.flag()
    x = p.input([*batch, k, m] if flip_x else [*batch, m, k])
    y = operand(p.pick([batch, []]), k, n, flip_y)
    p.op("matmul", {"X": x, "Y": y}, transpose_X=flip_x, transpose_Y=flip_y, alpha=p.number(0.5, 2))
    y = operand([p.pick([size, 1]) for size in batch], k, n, flip_y)
    p.op("matmul_v2", {"X": x, "Y": y}, trans_x=flip_x, trans_y=flip_y)

    shapes = p.pick([([k], [k, n]), ([m, k], [k]), ([2, m, k], [k]), ([k], [k])])
    p.op(
        p.pick(["matmul", "matmul_v2"]),
        {"X": p.input(shapes[0], 0, 2), "Y": p.input(shapes[1], 0, 2)},
    )
    p.op("bmm", {"X": p.input([2, m, k]), "Y": p.input([2, k, n])})

    rows, inner, columns = p.shape(1, 2), p.shape(1, 2), p.shape(1, 2)
    depth = p.pick([inner, [int(np.prod(inner))]])
    operands = {"X": p.input(rows + inner), "Y": p.weight(depth + columns)}
    p.op("mul", operands, x_num_col_dims=len(rows), y_num_col_dims=len(depth))


def image(p: Program, channels: int, sizes: list[int]) -> tuple[Variable, str]:
    """An input with its channels first or last, and the name of that layout."""
    batch, spatial = p.integer(1, 2), "DHW"[-len(sizes) :]
    if p.integer(0, 3):
        return p.input([batch, channels, *sizes]), f"NC{spatial}"
    return p.input([batch, *sizes, channels]), f"N{spatial}C"


def padding(p: Program, axes: int, most: int) -> dict:
    return {
        "paddings": p.integers(p.pick([axes, 2 * axes]), 0, most),
        "padding_algorithm": p.pick(["EXPLICIT", "EXPLICIT", "SAME", "VALID"]),
    }


def convolutions(p: Program) -> None:
    for type, axes in (("conv2d", 2), ("conv2d", 2), ("depthwise_conv2d", 2), ("conv3d", 3)):
        groups = p.integer(2, 6) if "depthwise" in type else p.pick([1, 1, 2])
        per_group = 1 if "depthwise" in type else p.integer(1, 5)
        x, layout = image(p, groups * per_group, p.integers(axes, 5, 9))
        filter = p.weight([groups * p.integer(1, 3), per_group, *p.integers(axes, 1, 3)])
        p.op(
            type,
            {"Input": x, "Filter": filter},
            "Output",
            strides=p.integers(axes, 1, 3),
            dilations=p.integers(axes, 1, 2),
            groups=groups,
            data_format=layout,
            **padding(p, axes, 2),
        )


def transposed_convolutions(p: Program) -> None:
    for type, axes in (("conv2d", 2), ("conv2d", 2), ("depthwise_conv2d", 2), ("conv3d", 3)):
        depthwise = "depthwise" in type
        groups = p.integer(2, 5) if depthwise else p.pick([1, 1, 2])
        channels, filters = (
            (groups, 1) if depthwise else (groups * p.integer(1, 4), p.integer(1, 5))
        )
        sizes, window = p.integers(axes, 4, 6), p.integers(axes, 1, 4)
        strides, dilations = p.integers(axes, 1, 3), p.integers(axes, 1, 2)
        x, layout = image(p, channels, sizes)

        extra = np.array([p.integer(0, stride - 1) for stride in strides])
        unpadded = (np.array(sizes) - 1) * strides + (np.array(window) - 1) * dilations + 1
        ends = p.pick(
            [
                padding(p, axes, 1),
                padding(p, axes, 1) | {"output_padding": extra.tolist()},
                {"paddings": [1] * axes, "output_size": (unpadded - 2 + extra).tolist()},
            ]
        )
        p.op(
            f"{type}_transpose",
            {"Input": x, "Filter": p.weight([channels, filters, *window])},
            "Output",
            strides=strides,
            dilations=dilations,
            groups=groups,
            data_format="NCHW" if layout[1] == "C" else "NHWC",
            **ends,
        )


def pooling(p: Program) -> None:
    """Paddle adapts max pooling only in max_pool2d_with_index."""
    for axes, style in ((2, ""), (2, ""), (2, ""), (2, "adaptive"), (2, "global_pooling"), (3, "")):
        x, layout = image(p, p.integer(1, 6), p.integers(axes, 4, 11))
        sizes = p.integers(axes, 3, 4) if not style else p.integers(axes, 1, 6)
        p.op(
            f"pool{axes}d",
            {"X": x},
            pooling_type="avg" if style == "adaptive" else p.pick(["max", "avg"]),
            ksize=sizes,
            strides=p.integers(axes, 1, 2),  # so that no window lies wholly in the padding
            ceil_mode=p.flag(),
            exclusive=p.flag(),
            adaptive=style == "adaptive",
            global_pooling=style == "global_pooling",
            data_format=layout,
            **padding(p, axes, 1),
        )
    x = p.input([1, 3, *p.integers(2, 4, 9)])
    p.op("pool2d", {"X": x}, pooling_type="avg", ksize=[1, 1], global_pooling=True, adaptive=True)
    window: dict = {
        "ksize": p.integers(2, 2, 4),
        "strides": p.integers(2, 1, 3),
        "paddings": [1, 0],
    }
    p.op("max_pool2d_with_index", {"X": x}, "Out", 1, ["Mask"], adaptive=p.flag(), **window)


def resizing(p: Program) -> None:
    two_axes = ["nearest_interp_v2", "bilinear_interp_v2"]
    two_axes += [] if WRITES_PIR else ["nearest_interp", "bilinear_interp"]
    for type in [*two_axes, p.pick(["linear_interp_v2", "trilinear_interp_v2"])]:
        method = type.split("_")[0]
        axes = {"linear": 1, "trilinear": 3}.get(method, 2)
        x, layout = image(p, p.integer(1, 5), p.integers(axes, 2, 9))
        sizes = p.integers(axes, 1, 14)
        scales = [p.pick([0.5, 0.7, 1.0, 1.1, 1.5, 2.0, 2.3]) for _ in range(axes)]
        scale = scales if type.endswith("v2") else scales[0]
        sources: list[tuple[dict, dict]] = [
            ({}, dict(zip(["out_d", "out_h", "out_w"][-axes:], sizes, strict=True))),
            ({}, {"scale": scale}),
            ({"OutSize": p.constant(sizes)}, {}),
            ({"SizeTensor": p.constants(sizes)}, {"scale": scale}),
            ({"Scale": p.constant(scale, "float32")}, {}),
        ]
        operands, attributes = p.pick(sources)
        p.op(
            type,
            {"X": x} | operands,
            interp_method=method,
            align_corners=p.flag(),
            align_mode=p.integer(0, 1),
            data_layout="NCHW" if layout[1] == "C" else "NHWC",
            **attributes,
        )


def reductions(p: Program) -> None:
    for kind in ("sum", "mean", "max", "min", "prod"):
        shape = p.shape()
        x, axes = p.input(shape, 0.8, 1.2), p.axes(len(shape))
        p.op(
            f"reduce_{kind}", {"X": x}, dim=axes, keep_dim=p.flag(), reduce_all=not p.integer(0, 4)
        )
    p.op("mean", {"X": x})
    p.op("reduce_sum", {"X": x}, dim=p.constant(axes))


def softmax(p: Program) -> None:
    shape = p.shape()
    p.op("softmax", {"X": p.input(shape)}, axis=p.axis(len(shape)))
    p.op("log_softmax", {"X": p.input(shape, -30, 30)}, axis=p.axis(len(shape)))


def integers_from(
    p: Program, values: list[int], attribute: str, tensor: str, tensors: str
) -> tuple[dict, dict]:
    """The operands and attributes that give `values` in one of Paddle's three ways."""
    way = p.integer(0, 2)
    if way == 0:
        return {}, {attribute: values}
    operand = {tensor: p.constant(values)} if way == 1 else {tensors: p.constants(values)}
    return operand, {attribute: [-1] * len(values)}


def reshaping(p: Program) -> None:
    shape = p.shape(2, 4)
    rank, x = len(shape), {"X": p.input(shape)}
    xshape = ["XShape"]

    dims = p.pick([[0, -1], [-1, shape[-1]], shape[::-1], [1, -1, 1]])
    operands, attributes = integers_from(p, dims, "shape", "Shape", "ShapeTensor")
    p.op(
        "reshape2", x | operands, unused=xshape, **(attributes if not operands else {"shape": dims})
    )
    p.op("reshape", x, shape=dims)
    p.op("flatten2", x, unused=xshape, axis=p.integer(0, rank))
    first = p.integer(0, rank - 1)
    last = p.integer(first, rank - 1) - rank * p.flag()
    p.op("flatten_contiguous_range", x, unused=xshape, start_axis=first, stop_axis=last)

    thin = {"X": p.input([p.pick([size, 1]) for size in shape])}
    p.op("squeeze2", thin, unused=xshape, axes=p.pick([[], p.axes(rank)]))
    axes = [p.axis(rank + 1) for _ in range(p.integer(1, 2))]
    operands, attributes = integers_from(p, axes, "axes", "AxesTensor", "AxesTensorList")
    p.op("unsqueeze2", x | operands, unused=xshape, **({} if operands else attributes))

    order = p.random.permutation(rank).tolist()
    p.op("transpose2", x, unused=xshape, axis=order)
    p.op("transpose", x, axis=order)
    dims = [2, *(p.pick([size, -1]) for size in shape)]
    operands, attributes = integers_from(p, dims, "shape", "Shape", "expand_shapes_tensor")
    p.op("expand_v2", thin | operands, **({"shape": dims} if operands else attributes))
    times = p.integers(p.integer(1, 5), 1, 2)
    operands, attributes = integers_from(
        p, times, "repeat_times", "RepeatTimes", "repeat_times_tensor"
    )
    p.op("tile", x | operands, **attributes)


def slicing(p: Program) -> None:
    shape = p.shape(2, 4)
    rank, x = len(shape), p.input(shape)

    axes = sorted(axis % rank for axis in p.axes(rank))
    starts = [p.integer(-shape[axis] - 1, shape[axis] - 1) for axis in axes]
    ends = [
        p.pick([2**30, max(start % shape[axis], start) + 1])
        for start, axis in zip(starts, axes, strict=True)
    ]
    firsts = integers_from(p, starts, "starts", "StartsTensor", "StartsTensorList")
    lasts = integers_from(p, ends, "ends", "EndsTensor", "EndsTensorList")
    flags = [-1 if firsts[0] or lasts[0] else 1] * len(axes)
    p.op(
        "slice",
        {"Input": x} | firsts[0] | lasts[0],
        axes=axes,
        infer_flags=flags,
        **firsts[1],
        **lasts[1],
    )
    p.op("flip", {"X": x}, axis=p.axes(rank))

    axis = p.axis(rank)
    p.op("unstack", {"X": x}, "Y", shape[axis], axis=axis, num=shape[axis])
    p.op("stack", {"X": [x, p.input(shape), x]}, "Y", axis=p.axis(rank + 1))

    lengths = p.integers(3, 1, 5)
    parts = [p.input([*shape[:axis], length, *shape[axis:][1:]]) for length in lengths]
    p.op("concat", {"X": parts} | p.pick([{}, {"AxisTensor": p.constant(axis)}]), axis=axis)

    shape[axis] = 12
    count, sections = p.pick([(2, []), (3, []), (3, [3, -1, 4]), (2, [1, 11])])
    num = 0 if sections else count
    p.op("split", {"X": p.input(shape)}, "Out", count, axis=axis % rank, num=num, sections=sections)


def creation(p: Program) -> None:
    shape = p.shape()
    x, value = p.input(shape), p.number(-9, 9)
    dtype = p.pick([FLOAT32, INT32, INT64, FLOAT64])

    operands, attributes = integers_from(p, shape, "shape", "ShapeTensor", "ShapeTensorList")
    text = p.pick(["", str(p.integer(2**24, 2**30))])
    p.op("fill_constant", operands, dtype=dtype, value=value, str_value=text, **attributes)
    p.op("fill_constant", {"ValueTensor": p.input([1])}, dtype=FLOAT32, shape=shape)
    p.op("fill_any_like", {"X": x}, value=value, dtype=p.pick([-1, dtype]))
    p.op("fill_zeros_like", {"X": x})
    positions: dict = {"input_dim_idx": p.integer(0, len(shape) - 1), "output_dim_idx": 1}
    p.op(
        "fill_constant_batch_size_like",
        {"Input": x},
        shape=[2, -1],
        value=value,
        **positions,
    )
    for type in ("float32", "int32", "int64", "bool"):
        p.compare(p.constant(p.array(shape), type), f"assign_value {type}")
    p.compare(p.constant([2**62 + 1], "int64"), "assign_value of a large integer")
    p.op("assign", {"X": x})
    p.op("shape", {"Input": x})
    p.op("cast", {"X": x}, in_dtype=FLOAT32, out_dtype=p.pick([INT32, INT64, BOOL, FLOAT64]))


def integer_arithmetic(p: Program) -> None:
    shape, dtype = p.shape(), p.pick(["int32", "int64"])
    x = p.feed(p.array(shape, -99, 99).astype(dtype))
    y = p.feed(p.array(shape, 1, 9).astype(dtype))
    for kind in ("add", "sub", "mul", "div", "max", "min"):
        p.op(f"elementwise_{kind}", {"X": x, "Y": y})
    p.op("scale", {"X": x}, scale=p.number(-3, 3), bias=p.number(-3, 3), bias_after_scale=p.flag())
    p.op("clip", {"X": x}, min=-20.0, max=30.0)
    p.op("abs", {"X": x})
    p.op("reduce_sum", {"X": x}, reduce_all=True)


def older_layers(p: Program) -> None:
    """Those that the functions of `paddle` no longer write."""
    channels = 2 * p.integer(1, 4)
    x, layout = image(p, channels, p.integers(2, 3, 6))
    factors = {"Scale": p.weight([channels]), "Bias": p.weight([channels])}
    p.op("affine_channel", {"X": x} | factors, data_layout=layout)
    numbers: dict = {name: p.number(0.2, 1) for name in ("k", "alpha", "beta")}
    p.op("lrn", {"X": x}, unused=["MidOut"], n=p.pick([1, 3, 5]), data_format=layout, **numbers)
    p.op("norm", {"X": x}, unused=["Norm"], axis=p.axis(4), epsilon=p.pick([1e-10, 0.1]))
    p.op("shuffle_channel", {"X": p.input([2, channels, 3, 2])}, group=2)
    p.op("share_data", {"X": x})
    if not WRITES_PIR:
        p.op("top_k", {"X": p.distinct([3, 5])}, unused=["Indices"], k=p.integer(1, 5))
