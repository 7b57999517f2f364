"""Random calls of Paddle's functions, which each Paddle turns into ops in its own way.

A function adds one round of its topic to a native program.
"""

import numpy as np
import paddle
from op_cases import image
from paddle.nn import functional
from programs import WRITES_PIR, Program, Variable


def broadcastable(p: Program, shape: list[int]) -> list[int]:
    return [p.pick([size, size, 1]) for size in shape[p.integer(0, len(shape) - 1) :]]


def functions(p: Program) -> None:
    shape = p.shape(2, 4)
    small, large = p.input(shape, -0.9, 0.9), p.input(shape, 1.1, 9)
    for name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "atanh"):
        p.call(getattr(paddle, name), small)
    for function in (paddle.acosh, paddle.log2, paddle.log10):
        p.call(function, large)

    quarters = p.feed(np.array(p.random.integers(-12, 13, [16]) / 4, np.float32))
    p.call(paddle.sign, quarters)
    p.call(paddle.sign, p.feed(p.random.integers(-3, 4, [8])))
    p.call(functional.log_softmax, small.sum())
    p.call(paddle.round, quarters)
    p.call(functional.leaky_relu, small, p.number(0, 1))
    p.call(functional.softshrink, small, p.number(0, 0.5))
    p.call(functional.hardtanh, small, p.number(-0.5, 0), p.number(0, 0.5))
    p.call(functional.dropout, small, 0.3, training=False, mode="downscale_in_infer")


def arithmetic(p: Program) -> None:
    shape, dtype = p.shape(), p.pick(["int32", "int64", "float32"])
    x = p.feed(p.array(shape, -99, 99).astype(dtype))
    divisors = p.array(broadcastable(p, shape), 1, 9)
    y = p.feed((divisors * p.random.choice([-1, 1], divisors.shape)).astype(dtype))
    p.call(paddle.remainder, x, y)
    if WRITES_PIR or dtype != "float32":
        p.call(paddle.floor_divide, x, y)
    p.call(paddle.subtract, y, x)
    p.call(paddle.sum, x, axis=p.axes(len(shape)), keepdim=p.flag())

    sizes = dict(zip("bijk", p.integers(4, 1, 5), strict=True))
    equation = p.pick(["bij,bjk->bik", "bij,bkj->bki", "ij,k->ikj", "bij->jb", "bi,bi->b"])
    terms = equation.split("->")[0].split(",")
    p.call(paddle.einsum, equation, *(p.input([sizes[axis] for axis in term]) for term in terms))
    p.call(functional.linear, p.input([*shape, 4]), p.weight([4, 3]), p.weight([3]))
    if WRITES_PIR:  # no public function writes these
        x, flip = p.input([*shape, 4]), p.flag()
        weight = p.weight([3, 4] if flip else [4, 3])
        p.call(paddle._C_ops.linear_v2, x, weight, p.weight([3]), flip)
        p.call(paddle._C_ops.matmul_with_flatten, x, p.weight([4, 2]), len(shape), 1)


def logic(p: Program) -> None:
    shape = p.shape()
    other = broadcastable(p, shape)
    dtype = p.pick(["int32", "int64", "float32"])
    x, y = p.indices(shape, 3, dtype), p.indices(other, 3, dtype)
    for name in ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"):
        p.call(getattr(paddle, name), *p.pick([(x, y), (y, x)]))

    masks = p.mask(shape), p.mask(other)
    dtype = p.pick(["int32", "int64", "uint8"])
    bits = p.indices(shape, 256, dtype), p.indices(other, 256, dtype)
    for name in ("and", "or", "xor"):
        p.call(getattr(paddle, f"logical_{name}"), *p.pick([masks, (x, y)]))
        p.call(getattr(paddle, f"bitwise_{name}"), *p.pick([masks, bits]))
    p.call(paddle.bitwise_xor, *bits)
    p.call(paddle.logical_not, p.pick([masks[0], x]))
    p.call(paddle.bitwise_not, p.pick([masks[0], bits[0]]))
    p.call(paddle.all, p.mask(shape, 0.8), axis=p.axes(len(shape)), keepdim=p.flag())
    p.call(paddle.any, p.mask(shape, 0.2), axis=p.pick([None, p.axis(len(shape))]))

    odd = p.feed(p.random.choice(np.array([1, np.nan, np.inf, -np.inf], np.float32), 8))
    for function in (paddle.isnan, paddle.isinf, paddle.isfinite):
        p.call(function, odd)
    p.call(paddle.where, masks[1], x, y)
    p.call(paddle.masked_fill, p.input(shape), masks[1], p.number(-9, 9))
    p.call(paddle.tril, p.input(p.shape(2, 4)), p.integer(-3, 3))
    p.call(paddle.triu, p.input(p.shape(2, 4)), p.integer(-3, 3))


def ranking(p: Program) -> None:
    shape = p.shape(0, 4)
    x, axis = p.distinct(shape), p.axis(max(len(shape), 1))
    for function in (paddle.argmax, paddle.argmin):
        # For int32, Paddle 2.6 checks the size of an axis that rank 0 lacks, and fails at random.
        dtype = p.pick(["int32" if shape else "int64", "int64"])
        p.call(function, x, p.pick([None, axis]), keepdim=p.flag(), dtype=dtype)
    p.call(paddle.argmax, p.indices([3, 7], 2, "float32"), 1)  # the first of equal ones

    count = p.integer(1, shape[axis] if shape else 1)
    p.call(paddle.topk, x, p.pick([count, p.constant(count)]), axis, largest=p.flag())
    p.call(paddle.argsort, x, axis, descending=p.flag())
    p.call(paddle.sort, x, axis)
    p.call(paddle.cumsum, x, p.pick([None, axis]))
    p.call(paddle.amax, x, axis, keepdim=p.flag())
    p.call(paddle.amin, x, axis, keepdim=p.flag())


def norms(p: Program) -> None:
    def parameters(count: int) -> dict[str, Variable]:
        return {name: p.weight([count]) for name in ("weight", "bias") if p.integer(0, 3)}

    shape, epsilon = [*p.shape(1, 3), p.integer(3, 9)], p.pick([1e-5, 1e-3])
    x, row = p.input(shape, -0.2, 0.2), shape[p.integer(1, len(shape) - 1) :]
    p.call(functional.layer_norm, x, row, epsilon=epsilon, **parameters(int(np.prod(row))))
    order = p.pick([2, 1, 3, 0, np.inf, -np.inf])
    p.call(paddle.linalg.norm, x, order, p.axis(len(shape)), keepdim=p.flag())
    p.call(functional.normalize, x, axis=p.axis(len(shape)))

    groups = p.integer(1, 3)
    channels = groups * p.integer(1, 3)
    x, layout = image(p, channels, p.integers(2, 2, 6))
    scale, bias = p.weight([channels]), p.weight([channels])
    p.call(paddle.nn.GroupNorm(groups, channels, epsilon, data_format=layout).forward, x)
    p.call(functional.batch_norm, x, bias, p.weight([channels], 1, 2), scale, bias, False, 0.9,
           epsilon, layout)  # fmt: skip
    p.call(functional.batch_norm, x, bias, p.weight([channels], 1, 2), None, None, False, 0.9,
           epsilon, layout)  # fmt: skip
    x = p.input([2, channels, *p.integers(p.integer(1, 3), 3, 5)])
    p.call(functional.instance_norm, x, weight=scale, bias=bias, eps=epsilon)


def gathering(p: Program) -> None:
    shape = p.shape(2, 4)
    x, axis, count = p.input(shape), p.integer(0, len(shape) - 1), p.integer(1, 7)
    picks = p.indices(p.pick([[count], [count, 1], []]), shape[axis])
    p.call(paddle.gather, x, picks, p.pick([axis, p.constant(axis)]))
    p.call(paddle.index_select, x, p.indices([count], shape[axis]), axis - len(shape) * p.flag())
    along = [*shape[:axis], count, *shape[axis + 1 :]]
    p.call(paddle.take_along_axis, x, p.indices(along, shape[axis]), axis)
    p.call(paddle.index_sample, p.input([3, 5]), p.indices([3, count], 5))

    depth, lists = p.integer(1, len(shape)), p.shape(0, 2)
    coordinates = p.indices([*lists, depth], shape[:depth])
    p.call(paddle.gather_nd, x, coordinates)
    p.call(paddle.scatter_nd_add, x, coordinates, p.input(lists + shape[depth:]))
    rows, updates = p.indices([count], shape[0]), p.input([count, *shape[1:]])
    p.call(paddle.scatter, x, rows, updates, overwrite=p.flag())

    ids = p.indices(p.shape(1, 3), 5)
    p.call(functional.embedding, ids, p.weight([5, 3]), padding_idx=p.pick([None, 0, 2, -1]))
    p.call(functional.one_hot, ids, p.integer(5, 7))


def shapes_from_data(p: Program) -> None:
    shape = p.shape()
    x, mask = p.input(shape), p.mask(shape, p.pick([0, 0.4, 0.4]))
    p.call(paddle.nonzero, mask)
    p.call(paddle.nonzero, p.indices(shape, 2, "float32"))
    p.call(paddle.masked_select, x, mask)
    p.call(paddle.masked_select, x, p.mask(broadcastable(p, shape), 0.7))
    p.compare(paddle.gather_nd(x, paddle.nonzero(x > -3)) * 2, f"positives of {shape}")
    p.call(paddle.arange, p.feed(np.array(p.integer(1, 9), np.int64)))


def python_index(p: Program, shape: list[int]) -> tuple:
    """Never empty, since the two Paddles fail on that in many ways."""
    parts: list = []
    for size in shape[: p.integer(1, len(shape))]:
        first = p.integer(0, size - 1)
        last = p.integer(first, size - 1)
        forward = slice(p.pick([None, first, first - size]), p.pick([None, last + 1, 99]), None)
        stepped = slice(forward.start, forward.stop, p.integer(2, 3))
        backward = slice(p.pick([None, last, last - size]), first - 1 if first else None, -2)
        parts += p.pick([[first], [first - size], [forward], [stepped], [backward], [None, first]])
    return tuple(parts)


def spans(p: Program) -> None:
    shape = p.shape()
    x, index = p.input(shape), python_index(p, shape)
    p.compare(x[index], f"{shape}{list(index)}")
    p.compare(x[p.feed(np.array(p.pick([-1, 0]), np.int32))], f"a late index into {shape}")
    p.compare(x[p.indices([3], shape[0])], f"a list of indices into {shape}")
    p.compare(x[x > -3], f"a mask into {shape}")
    p.call(paddle.strided_slice, p.input([7]), [0], [5], [p.pick([-1, -4, 1])], [-1])

    region = list(np.empty(shape)[index].shape)
    for values in (p.number(-9, 9), p.input(region), p.input(region[1:])):
        p.compare(paddle.static.setitem(x * 2, index, values), f"{shape}{list(index)} = {values}")

    axes = p.axes(len(shape))
    p.call(paddle.roll, x, p.integers(len(axes), -7, 7), axes)
    p.call(paddle.roll, x, p.integer(-7, 7))
    p.call(paddle.unbind, x, axes[0])
    p.call(paddle.split, p.input([2, 12]), p.pick([3, [3, -1, 4], [*p.constants([5]), -1]]), -1)


def making(p: Program) -> None:
    shape, dtype = p.shape(), p.pick(["int32", "int64", "float32"])
    x = p.input(shape)
    start, step = p.integer(-9, 9), p.pick([-2, 1, 3])
    p.call(paddle.arange, start, start + step * p.integer(1, 9) + p.integer(0, 1), step, dtype)
    p.call(paddle.arange, 0.0, p.pick([0.6, 0.9, 1.0, 1.5]), p.pick([0.1, 0.3]), "float32")
    p.call(paddle.linspace, p.number(-9, 9), p.number(-9, 9), p.integer(1, 9), dtype)
    p.call(paddle.eye, p.integer(1, 5), p.pick([None, p.integer(1, 5)]), dtype)
    p.call(paddle.meshgrid, *(p.input([size]) for size in p.shape(2, 3)))
    p.call(paddle.expand_as, p.input(broadcastable(p, shape)), x)
    p.call(paddle.numel, x)
    p.call(paddle.shape, x)
    p.call(paddle.full, paddle.shape(x), p.input([1]) if p.flag() else 2.5, "float32")
    p.call(paddle.full_like, x, p.integer(-9, 9), dtype)
    p.call(paddle.assign, p.array(shape).astype(dtype))
    p.call(paddle.reshape, x, [paddle.shape(x)[0], -1])
    p.compare(paddle.full(shape, -np.inf) < x, "an infinite constant")
    copy = paddle.zeros(shape)
    paddle.assign(x, copy)
    p.compare(copy + 1, "an overwritten tensor")


def pixels(p: Program) -> None:
    axes = p.integer(1, 3)
    x, layout = image(p, p.integer(1, 4), p.integers(axes, 3, 6))
    mode = p.pick(["constant", "reflect", "replicate", "circular"])
    layout = layout.replace("W", "L") if axes == 1 else layout
    p.call(functional.pad, x, p.integers(2 * axes, 0, 2), mode, p.number(-2, 2), layout)
    p.call(functional.pad, x, p.integers(2 * axes + 4, 0, 2), value=p.number(-2, 2))

    side = p.integer(1, 3)
    x, layout = image(p, 2 * side * side, [side * size for size in p.integers(2, 1, 3)])
    for function in (functional.pixel_shuffle, functional.pixel_unshuffle):
        p.call(function, x, side, layout)
    p.call(functional.channel_shuffle, x, side, layout)

    for mode, axes in {
        "linear": 1,
        "nearest": 2,
        "bilinear": 2,
        "bicubic": 2,
        "trilinear": 3,
    }.items():
        x = p.input([1, 2, *(p.pick([2, 3, 7, 10]) for _ in range(axes))])
        scale = p.pick([0.7, 0.9, 1.5, 2])
        options: dict = p.pick([{"size": p.integers(axes, 1, 14)}, {"scale_factor": scale}])
        options["align_corners"] = mode != "nearest" and p.flag()
        options["data_format"] = "NC" + "DHW"[-axes:]
        p.call(functional.interpolate, x, mode=mode, **options)


def warps(p: Program) -> None:
    """On three axes, Paddle 2 alone takes the outer half of an edge pixel for the outside."""
    for axes, mode in [(2, "bilinear"), (2, "nearest"), (3, "bilinear"), (3, "nearest")]:
        if (axes, mode, WRITES_PIR) == (3, "nearest", False):
            continue
        batch, sizes = p.integer(1, 2), p.integers(axes, 2, 5)
        x = p.input([batch, p.integer(1, 6), *p.integers(axes, 2, 7)])
        grid = p.input([batch, *sizes, axes], -1.6, 1.6)
        outside = p.pick(["zeros", "border", "reflection"])
        p.call(functional.grid_sample, x, grid, mode, outside, align_corners=p.flag())
    halfway = p.feed(np.array([[[[-0.75, 0], [-0.25, 0], [0.25, 0], [0.75, 0]]]], np.float32))
    p.call(functional.grid_sample, p.input([1, 1, 1, 5]), halfway, "nearest")

    axes = p.integer(2, 3)
    theta, dims = p.input([2, axes, axes + 1]), [2, 1, *p.integers(axes, 2, 5)]
    p.call(functional.affine_grid, theta, p.pick([dims, p.constant(dims)]), p.flag())
