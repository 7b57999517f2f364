"""Small functions of trained operands, whose gradients test_gradients.py checks.

A topic yields the results of its cases. Every case draws operands of its own, and no case sits on a
corner of its function, except in the topics named in CORNERS.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import paddle
from command import with_lod
from paddle.nn import functional as F  # noqa: N812
from programs import Variable
from training_programs import append

Cases = Any  # of test_gradients.py, which draws the operands
Draw = Callable[[list[int]], Variable]
Results = Iterator[Variable]

BINARY_OPS = [f"elementwise_{kind}" for kind in ("add", "sub", "mul", "div", "max", "min", "pow")]
POOL_TYPES = ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST")


def elementwise(p: Cases) -> Results:
    shapes = [
        ([2, 3, 4], [2, 3, 4], -1),
        ([2, 3, 4], [4], -1),
        ([2, 3, 4], [3], 1),
        ([2, 1, 4], [1, 3, 1], -1),
        ([4], [2, 3, 4], -1),
        ([2, 3], [], -1),
    ]
    for type, (x, y, axis) in itertools.product(BINARY_OPS, shapes):
        if type.endswith(("max", "min", "pow")) and axis != -1:
            continue  # Paddle's own gradient fails
        yield append(type, {"X": p.operand(x, 0.5, 2), "Y": p.operand(y, 0.5, 2)}, axis=axis)

    shared = p.operand([3, 4])
    yield paddle.add_n([shared * shared, paddle.scale(shared, 3, 1), p.operand([3, 4])])


def activations(p: Cases) -> Results:
    anywhere: list[Callable[[Variable], Variable]] = [
        *(F.relu, F.relu6, F.sigmoid, F.tanh, F.silu, F.swish, F.hardswish, F.hardsigmoid),
        *(F.gelu, F.mish, F.selu, F.softsign, F.log_sigmoid, F.softplus),
        *(paddle.abs, paddle.square, paddle.exp, paddle.sin, paddle.cos),
        lambda x: F.gelu(x, approximate=True),
        lambda x: F.leaky_relu(x, 0.2),
        lambda x: F.elu(x, 0.7),
        lambda x: F.softplus(x, beta=2),
        lambda x: F.hardtanh(x, -2, 3),
        lambda x: paddle.clip(x, -1, 4),
        lambda x: paddle.pow(x, 3),
    ]
    for function in anywhere:
        yield function(p.operand([3, 13], -7, 7))
    for function in (paddle.log, paddle.sqrt, paddle.rsqrt, paddle.reciprocal):
        yield function(p.operand([3, 5], 0.5, 3))
    yield paddle.pow(p.operand([3, 5], 0.5, 3), -1.5)


def products(p: Cases) -> Results:
    matrices: list[tuple[list[int], list[int]]] = [
        ([], []),
        ([2], []),
        ([], [2]),
        ([2, 1], [1, 3]),
        ([2], [2]),
    ]
    for (left, right), flip_x, flip_y in itertools.product(matrices, (False, True), (False, True)):
        x, y = [*left, *[3, 4][:: 1 - 2 * flip_x]], [*right, *[4, 5][:: 1 - 2 * flip_y]]
        yield paddle.matmul(p.operand(x), p.operand(y), flip_x, flip_y)
        if left == right:
            pair = {"X": p.operand(x), "Y": p.operand(y)}
            yield append("matmul", pair, transpose_X=flip_x, transpose_Y=flip_y, alpha=0.5)

    for x, y in (([4], [4]), ([4], [2, 4, 5]), ([2, 3, 4], [4]), ([4], [4, 5])):
        yield paddle.matmul(p.operand(x), p.operand(y))
    yield paddle.bmm(p.operand([2, 3, 4]), p.operand([2, 4, 5]))
    yield append("mul", {"X": p.operand([2, 3, 4]), "Y": p.operand([12, 5])})
    pair = {"X": p.operand([2, 3, 6]), "Y": p.operand([2, 3, 5, 2])}
    yield append("mul", pair, x_num_col_dims=2, y_num_col_dims=2)


def along_axes(p: Cases) -> Results:
    for function, axes in itertools.product((paddle.mean, paddle.sum), (None, 1, [0, -1])):
        yield function(p.operand([2, 3, 4]), axes)
        yield function(p.operand([2, 3, 4]), axes, keepdim=True)
    yield append("mean", {"X": p.operand([3, 4])})
    for function, axis in itertools.product((F.softmax, F.log_softmax), (0, 1, -1)):
        yield function(p.operand([2, 3, 4]), axis)


def moves(p: Cases) -> Results:
    yield paddle.reshape(p.operand([2, 3, 4]), [0, -1, 2])
    yield paddle.flatten(p.operand([2, 3, 4]), 1)
    yield paddle.squeeze(p.operand([2, 1, 4]), 1)
    yield paddle.unsqueeze(p.operand([2, 4]), [0, 2])
    yield paddle.transpose(p.operand([2, 3, 4]), [1, 2, 0])
    yield paddle.concat([p.operand([2, 3]), p.fixed([2, 1]), p.operand([2, 2])], -1)
    yield paddle.concat(paddle.split(p.operand([2, 5]), [2, 3], 1)[::-1], 1)
    yield p.operand([2, 3]).astype("float64").astype(p.dtype)
    yield append("flatten2", {"X": p.operand([2, 3, 4])}, ["Out", "XShape"], axis=2)
    yield append("reshape", {"X": p.operand([2, 3, 4])}, shape=[4, 6])
    yield append("transpose", {"X": p.operand([2, 3, 4])}, axis=[2, 0, 1])

    yield F.embedding(p.classes([3, 4], 5), p.operand([5, 3]), padding_idx=2)
    yield append("lookup_table", {"W": p.operand([4, 3]), "Ids": p.classes([9, 1], 4)})


def losses(p: Cases) -> Results:
    for options in ({}, {"ignore_index": 1}, {"weight": p.fixed([4], 1, 2)}, {"reduction": "none"}):
        yield F.cross_entropy(p.operand([7, 4]), p.classes([7, 1], 4), **options)
        # Paddle's nll_loss writes past its result if it ignores any sample but the first.
        yield F.nll_loss(p.operand([5, 4]), p.feed(np.array([1, 0, 3, 2, 3])), **options)
    yield F.nll_loss(p.operand([2, 4, 3, 2]), p.classes([2, 3, 2], 4), reduction="sum")
    yield F.cross_entropy(p.operand([2, 4, 3]), p.classes([2, 1, 3], 4), axis=1)

    def shares() -> Variable:
        return F.softmax(p.fixed([5, 4]))

    def probabilities() -> Variable:
        return p.operand([5, 4], 0.1, 1)

    yield F.cross_entropy(p.operand([5, 4]), shares(), soft_label=True, label_smoothing=0.1)
    yield F.cross_entropy(probabilities(), shares(), soft_label=True, use_softmax=False)
    yield F.cross_entropy(probabilities(), p.classes([5, 1], 4), use_softmax=False)
    yield append("cross_entropy", {"X": probabilities(), "Label": shares()}, ["Y"], soft_label=True)
    for type, results in (("cross_entropy", ["Y"]), ("cross_entropy2", ["Y", "MatchX", "XShape"])):
        operands = {"X": probabilities(), "Label": p.classes([5, 1], 4)}
        yield append(type, operands, results, ignore_index=2)

    yield F.square_error_cost(p.operand([5, 2]), p.operand([5, 2]))
    yield F.mse_loss(p.operand([5, 2]), p.fixed([5, 2]))
    yield F.smooth_l1_loss(p.operand([9, 2]), p.operand([9, 2]), delta=0.7)
    yield F.binary_cross_entropy_with_logits(p.operand([5, 2]), p.fixed([5, 2], 0, 1))


def convolutions(p: Cases) -> Results:
    cases: list[tuple[list[int], dict[str, Any]]] = [
        ([6, 4, 3, 3], {}),
        ([6, 4, 1, 1], {"stride": 2}),
        ([5, 4, 3, 2], {"stride": [2, 3], "padding": [1, 2]}),
        ([5, 4, 2, 3], {"stride": [3, 2], "dilation": [2, 3], "padding": [0, 3, 2, 1]}),
        ([5, 4, 4, 3], {"stride": 2, "padding": "SAME"}),
        ([6, 2, 3, 3], {"groups": 2, "padding": 1}),
        ([4, 1, 3, 3], {"groups": 4, "stride": 2, "padding": 1}),
        ([8, 1, 3, 3], {"groups": 4, "dilation": 2}),
    ]
    for filter, options in cases:
        yield F.conv2d(p.operand([3, 4, 8, 9]), p.operand(filter), p.operand(filter[:1]), **options)
    for filter, options in cases[2::3]:
        yield F.conv2d(p.operand([2, 8, 9, 4]), p.operand(filter), data_format="NHWC", **options)

    operands = {"Input": p.operand([2, 3, 5, 5]), "Filter": p.operand([3, 1, 3, 3])}
    yield append("depthwise_conv2d", operands, ["Output"], groups=3)
    yield F.conv1d(p.operand([2, 3, 9]), p.operand([4, 3, 3]), stride=2)
    yield F.conv3d(p.operand([2, 2, 4, 5, 6]), p.operand([3, 2, 2, 3, 2]), stride=2, padding=1)


def pools_of(draw: Draw) -> Results:
    windows: list[dict[str, Any]] = [
        {"kernel_size": 2},
        {"kernel_size": 3, "stride": 2, "padding": 1},
        {"kernel_size": [2, 3], "stride": [3, 1]},
        {"kernel_size": 3, "stride": 2, "ceil_mode": True},
        {"kernel_size": 4, "stride": 3, "padding": "SAME"},
        {"kernel_size": 3, "stride": 2, "padding": 1, "data_format": "NHWC"},
    ]
    for window in windows:
        yield F.max_pool2d(draw([2, 3, 7, 8]), **window)
        yield F.avg_pool2d(draw([2, 3, 7, 8]), **window)
        yield F.avg_pool2d(draw([2, 3, 7, 8]), exclusive=False, **window)
    for size in (1, [3, 4], [9, 5]):
        yield F.adaptive_avg_pool2d(draw([2, 3, 7, 8]), size)
        yield F.adaptive_max_pool2d(draw([2, 3, 7, 8]), size)
    for kind in ("max", "avg"):
        operands = {"X": draw([2, 3, 4, 5])}
        yield append("pool2d", operands, pooling_type=kind, global_pooling=True, ksize=[1, 1])
    yield F.max_pool3d(draw([1, 2, 4, 5, 6]), 3, 2, 1)
    yield F.avg_pool3d(draw([1, 2, 4, 5, 6]), 3, 2, 1)


def pools(p: Cases) -> Results:
    return pools_of(p.operand)


def batch_norm(p: Cases, shape: list[int], layout: str = "NCHW", **options: bool) -> Variable:
    channels = [shape[1 if layout == "NCHW" else -1]]
    statistics = p.statistic(channels), p.statistic(channels)
    operands = p.operand(shape), *statistics, p.operand(channels), p.operand(channels)
    return F.batch_norm(*operands, data_format=layout, momentum=0.8, epsilon=1e-3, **options)


def batch_norms(p: Cases) -> Results:
    yield batch_norm(p, [4, 3, 5, 2], training=True)
    yield batch_norm(p, [4, 5, 2, 3], "NHWC", training=True)
    yield batch_norm(p, [6, 3], training=True)
    yield batch_norm(p, [1, 3], training=True)
    yield batch_norm(p, [4, 3, 5], training=True, use_global_stats=False)
    yield batch_norm(p, [4, 3, 5, 2], training=True, use_global_stats=True)
    yield batch_norm(p, [4, 3, 5, 2], training=False)


def sequence_pools_of(p: Cases, draw: Draw) -> Results:
    for type in POOL_TYPES:
        zeros = p.feed(with_lod(np.zeros([9, 3], p.dtype), [[0, 4, 5, 5, 9]]))
        pooled = paddle.static.nn.sequence_pool(zeros + draw([9, 3]), type)
        pooled.desc.set_shape([4, 3])  # Paddle declares the operand's rows
        yield pooled


def sequences(p: Cases) -> Results:
    return sequence_pools_of(p, p.operand)


def ties(p: Cases) -> Results:
    """Small whole numbers, so that many are equal or lie on a corner."""

    def whole(shape: list[int], most: int = 1) -> Variable:
        return p.trained(p.random.integers(-most, most + 1, shape))

    yield from pools_of(whole)
    yield from sequence_pools_of(p, whole)
    for function in (paddle.maximum, paddle.minimum):
        yield function(whole([30]), whole([30]))
    for function in (F.relu, F.relu6, F.leaky_relu, F.hardtanh, F.hardswish, F.selu, paddle.abs):
        yield function(whole([90], 7))
    yield F.elu(whole([30]), 0.5)
    yield paddle.clip(whole([30], 2), -1, 1)


SMOOTH = [
    *(elementwise, activations, products, along_axes, moves, losses),
    *(convolutions, pools, batch_norms, sequences),
]
CORNERS = [ties]
