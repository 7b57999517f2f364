"""Random uses of the recurrent, sequence, detection and quantization ops, as in op_cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from command import Lod, with_lod
from programs import WRITES_PIR, Program, Variable

ACTIVATIONS = ["sigmoid", "tanh", "relu", "identity"]
POOL_TYPES = ["AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"]
TYPES_OF_RESULTS = {
    **dict.fromkeys(["Index", "MaxIndex", "NmsRoisNum", "RoisNum"], "int32"),
    **dict.fromkeys(["DropoutState", "Reserve"], "uint8"),
}


def op(
    p: Program,
    type: str,
    inputs: dict[str, Variable],
    compared: Sequence[str] = ("Out",),
    unused: Sequence[str] = (),
    **attributes: Any,
) -> dict[str, list[Variable]]:
    """Adds an op with several results. A slot is named once for each result in it."""
    block = paddle.static.default_main_program().global_block()
    outputs: dict[str, list[Variable]] = {}
    for slot in (*compared, *unused):
        result = block.create_var(dtype=TYPES_OF_RESULTS.get(slot, "float32"))
        outputs.setdefault(slot, []).append(result)
    block.append_op(type=type, inputs=inputs, outputs=outputs, attrs={**attributes})

    shapes = {slot: getattr(operand, "shape", "list") for slot, operand in inputs.items()}
    for slot in dict.fromkeys(compared):
        for result in outputs[slot]:
            p.compare(result, f"{slot} of {type} {shapes} {attributes}")
    return outputs


def offsets(lengths: Sequence[int]) -> list[int]:
    return [0, *np.cumsum(lengths).tolist()]


def random_lod(p: Program, levels: int = 1, shortest: int = 0) -> Lod:
    """Paddle wants no fewer rows than sequences, so each level has one long sequence."""
    lod, count = [], p.integer(1, 4)
    for _ in range(levels):
        lengths = p.integers(count, shortest, 4)
        lengths[p.integer(0, count - 1)] += count
        lod.append(offsets(lengths))
        count = sum(lengths)
    return lod


def sequences(p: Program, lod: Lod, *row: int, limit: float = 4) -> Variable:
    return p.feed(with_lod(p.array([lod[-1][-1], *row], -limit, limit), lod))


# ---- Recurrence ----


def recurrent_layers(p: Program) -> None:
    for mode, gates in {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}.items():
        steps, batch, width, hidden = p.integers(4, 1, 6)
        layers, directions = p.integer(1, 3), p.integer(1, 2)
        cells, states = layers * directions, 2 if mode == "LSTM" else 1
        widths = [width] * directions + [hidden * directions] * (cells - directions)
        matrices = [p.weight([gates * hidden, size]) for each in widths for size in (each, hidden)]
        inputs = {
            "Input": p.input([steps, batch, width], -1, 1),
            "PreState": [p.input([cells, batch, hidden], -1, 1) for _ in range(states)],
            "WeightList": matrices + [p.weight([gates * hidden]) for _ in matrices],
        }
        if p.flag():
            lengths = p.random.permutation([steps, *p.integers(batch - 1, 1, steps)])
            inputs["SequenceLength"] = p.feed(lengths.astype(np.int32))
        sizes: dict = {"input_size": width, "hidden_size": hidden, "num_layers": layers}
        op(
            p,
            "rnn",
            inputs,
            ["Out", *["State"] * states],
            ["DropoutState", "Reserve"],
            mode=mode,
            is_bidirec=directions == 2,
            dropout_prob=p.pick([0.0, 0.5]),
            is_test=True,
            **sizes,
        )


def lstm(p: Program) -> None:
    lod, hidden, peepholes = random_lod(p), p.integer(1, 9), p.flag()
    inputs = {
        "Input": sequences(p, lod, 4 * hidden, limit=1),
        "Weight": p.weight([hidden, 4 * hidden], -0.3, 0.3),
        "Bias": p.weight([1, (7 if peepholes else 4) * hidden], -0.5, 0.5),
    }
    if p.flag():
        inputs |= {slot: p.input([len(lod[0]) - 1, hidden], -1, 1) for slot in ("H0", "C0")}
    op(
        p,
        "lstm",
        inputs,
        ["Hidden", "Cell"],
        ["BatchGate", "BatchCellPreAct"],
        use_peepholes=peepholes,
        is_reverse=p.flag(),
        gate_activation=p.pick(["sigmoid", "sigmoid", "tanh"]),
        cell_activation=p.pick(ACTIVATIONS),
        candidate_activation=p.pick(ACTIVATIONS),
    )


def gru(p: Program) -> None:
    lod, hidden, origin_mode = random_lod(p), p.integer(1, 9), p.flag()
    inputs = {
        "Input": sequences(p, lod, 3 * hidden, limit=1),
        "Weight": p.weight([hidden, 3 * hidden], -0.3, 0.3),
    }
    if p.flag():
        inputs["Bias"] = p.weight([1, 3 * hidden])
    if p.flag():
        inputs["H0"] = p.input([len(lod[0]) - 1, hidden], -1, 1)
    op(
        p,
        "gru",
        inputs,
        ["Hidden"],
        ["BatchGate", "BatchResetHiddenPrev", "BatchHidden"],
        origin_mode=origin_mode,
        is_reverse=p.flag(),
        gate_activation=p.pick(["sigmoid", "tanh"]) if origin_mode else "sigmoid",
        activation=p.pick(ACTIVATIONS),
    )


def sequence_cells(p: Program) -> None:
    lstm(p)
    gru(p)


# ---- Sequences ----


def lookup(p: Program) -> None:
    lod = random_lod(p, p.integer(1, 2))
    ids = p.random.integers(0, 5, [lod[-1][-1], *p.shape(0, 1), 1])
    inputs = {"Ids": p.feed(with_lod(ids, lod)), "W": p.weight([5, p.integer(1, 6)])}
    op(p, "lookup_table", inputs, padding_idx=p.integer(-1, 2))


def sequence_convolution(p: Program) -> None:
    width, length = p.integer(1, 5), p.integer(1, 4)
    start = p.integer(-length, 1)
    padding = max(-start, 0) + max(start + length - 1, 0)
    inputs = {
        "X": sequences(p, random_lod(p), width),
        "Filter": p.weight([length * width, p.integer(1, 5)]),
    }
    if padding and p.flag():
        inputs["PaddingData"] = p.weight([padding, width])
    window: dict = {"contextStart": start, "contextLength": length}
    op(p, "sequence_conv", inputs, paddingTrainable="PaddingData" in inputs, **window)


def sequence_expansion(p: Program, of_sequences: bool) -> None:
    lod = random_lod(p, p.integer(1, 2))
    level = p.integer(-1, len(lod) - 1)
    count, row = len(lod[level]) - 1, p.shape(1, 2)
    x = (
        sequences(p, [offsets(p.integers(count, 1, 3))], *row)
        if of_sequences
        else p.input([count, *row])
    )
    op(p, "sequence_expand", {"X": x, "Y": sequences(p, lod, 1)}, ref_level=level)


def sequence_ops(p: Program) -> None:
    x = sequences(p, random_lod(p, p.integer(1, 2)), *p.shape(1, 2))
    for kind in POOL_TYPES:
        pooling: dict = {"pooltype": kind, "pad_value": p.pick([0.0, 1.5]), "is_test": True}
        op(p, "sequence_pool", {"X": x}, unused=["MaxIndex"], **pooling)
    op(p, "sequence_softmax", {"X": sequences(p, random_lod(p, p.integer(1, 2)), 1)})
    lookup(p)
    sequence_convolution(p)
    for of_sequences in (False, True):
        sequence_expansion(p, of_sequences)


# ---- Detection ----


def boxes(p: Program, shape: Sequence[int], scale: float = 1) -> np.ndarray:
    """Many of them overlap. fp16 holds them exactly."""
    corners = p.random.integers(0, 32, [*shape, 2])
    both = np.concatenate([corners, corners + p.random.integers(8, 33, corners.shape)], -1)
    return (both * scale / 64).astype(np.float32)


def priors(p: Program) -> None:
    maps = {"Input": p.input([1, 1, *p.integers(2, 1, 5)])}
    maps["Image"] = p.input([1, 1, *p.integers(2, 20, 50)])
    results = ["Boxes", "Variances"]
    shared: dict = {
        "variances": [p.number(0.1, 1) for _ in range(4)],
        "clip": p.flag(),
        "step_w": p.pick([0.0, 6.0, 7.5]),
        "step_h": p.pick([0.0, 5.0, 9.0]),
        "offset": p.number(0, 1),
    }
    sizes = [p.number(2, 20) for _ in range(p.integer(1, 3))]
    ratios = [p.pick([0.5, 1.0, 2.0, 3.0]) for _ in range(p.integer(1, 3))]
    op(
        p,
        "prior_box",
        maps,
        results,
        min_sizes=sizes,
        max_sizes=[size + p.number(1, 9) for size in sizes] if p.flag() else [],
        aspect_ratios=ratios,
        flip=p.flag(),
        min_max_aspect_ratios_order=p.flag(),
        **shared,
    )
    if WRITES_PIR:  # Paddle 3 has dropped the next op
        return
    op(
        p,
        "density_prior_box",
        maps,
        results,
        fixed_sizes=sizes,
        fixed_ratios=ratios,
        densities=p.integers(len(sizes), 1, 4),
        flatten_to_2d=p.flag(),
        **shared,
    )


def box_coding(p: Program) -> None:
    for code_type in ("encode_center_size", "decode_center_size"):
        count, other, normalized = p.integer(1, 7), p.integer(1, 3), p.flag()
        scale, axis = 1 if normalized else 64, 0
        inputs = {"PriorBox": p.pick([p.feed, p.parameter])(boxes(p, [count], scale))}
        if code_type == "encode_center_size":
            inputs["TargetBox"] = p.feed(boxes(p, [other], scale))
        else:
            axis = p.integer(0, 1)
            inputs["TargetBox"] = p.input([count, other, 4] if axis else [other, count, 4], -2, 2)

        variance = p.pick([[], [0.1, 0.2, 0.3, 0.4]])
        if not variance and p.flag():
            inputs["PriorBoxVar"] = p.weight([count, 4], 0.1, 1)
        coding: dict = {"code_type": code_type, "box_normalized": normalized, "axis": axis}
        op(p, "box_coder", inputs, ["OutputBox"], variance=variance, **coding)


def yolo_heads(p: Program) -> None:
    images, anchors, classes, iou_aware = *p.integers(3, 1, 3), p.flag()
    x = p.array([images, anchors * (5 + classes + iou_aware), *p.integers(2, 1, 5)], -2, 2)
    sizes = p.random.integers(100, 700, [images, 2]).astype(np.int32)
    op(
        p,
        "yolo_box",
        {"X": p.feed(x), "ImgSize": p.feed(sizes)},
        ["Boxes", "Scores"],
        anchors=p.integers(2 * anchors, 5, 60),
        class_num=classes,
        conf_thresh=p.pick([0.0, 0.01, 0.5]) if not iou_aware else 0.01,
        downsample_ratio=p.pick([8, 16, 32]),
        clip_bbox=p.flag(),
        scale_x_y=p.pick([1.0, 1.05, 2.0]),
        iou_aware=iou_aware,
        iou_aware_factor=p.number(0.1, 0.9),
    )


def by_image(p: Program, slot: str, rows: np.ndarray, counts: list[int], may_count: bool) -> dict:
    """The operands that divide rows into images: by counts, or by sequences."""
    if may_count and p.flag():
        return {slot: p.feed(rows), "RoisNum": p.feed(np.array(counts, np.int32))}
    return {slot: p.feed(with_lod(rows, [offsets(counts)]))}


def regions(p: Program) -> None:
    counts = p.random.permutation([2, *p.integers(p.integer(0, 2), 0, 3)]).tolist()
    inputs = by_image(p, "ROIs", boxes(p, [sum(counts)], 16) - 2, counts, True)
    op(
        p,
        "roi_align",
        inputs | {"X": p.input([len(counts), *p.integers(3, 3, 9)])},
        pooled_height=p.integer(1, 4),
        pooled_width=p.integer(1, 4),
        spatial_scale=p.pick([1.0, 0.5, 0.25]),
        sampling_ratio=p.integer(-1, 3),
        aligned=p.flag(),
    )


def distinct_scores(p: Program, shape: Sequence[int]) -> np.ndarray:
    return (p.random.permutation(1024)[: np.prod(shape)] / 1024).astype(np.float32).reshape(shape)


def suppression_limits(p: Program, classes: int, normalized: bool) -> dict:
    return {
        "background_label": p.integer(-1, classes - 1),
        "score_threshold": p.pick([0.0, 0.25, 0.5, 0.9]),
        "nms_top_k": p.pick([-1, 3, 8, 100]),
        "keep_top_k": p.pick([-1, 2, 7, 100]),
        "normalized": normalized,
    }


def greedy_suppression(p: Program, type: str, results: list[str]) -> None:
    """Half of the time, many scores are equal."""
    images, classes, count, normalized = p.integer(1, 3), p.integer(2, 4), 12, p.flag()
    scale, levels = 1 if normalized else 64, p.pick([8, 1024])
    if p.integer(0, 2):
        shape = [images, classes, count]
        inputs = {"BBoxes": p.feed(boxes(p, [images, count], scale))}
    else:
        counts = p.random.permutation([count, *p.integers(images - 1, 0, 6)]).tolist()
        shape = [sum(counts), classes]
        inputs = by_image(p, "BBoxes", boxes(p, shape, scale), counts, "NmsRoisNum" in results)
    inputs["Scores"] = p.feed(np.floor(distinct_scores(p, shape) * levels) / levels)
    limits = suppression_limits(p, classes, normalized)
    op(
        p,
        type,
        inputs,
        results,
        nms_threshold=p.number(0.1, 0.8),
        nms_eta=p.pick([1.0, 0.8]),
        **limits,
    )


def matrix_suppression(p: Program) -> None:
    images, classes, count, normalized = p.integer(1, 3), p.integer(2, 4), 12, p.flag()
    inputs = {
        "BBoxes": p.feed(boxes(p, [images, count], 1 if normalized else 64)),
        "Scores": p.feed(distinct_scores(p, [images, classes, count])),
    }
    op(
        p,
        "matrix_nms",
        inputs,
        ["Out", "Index", "RoisNum"],
        post_threshold=p.pick([0.0, 0.3]),
        use_gaussian=p.flag(),
        gaussian_sigma=p.number(0.5, 3),
        **suppression_limits(p, classes, normalized),
    )


def suppression(p: Program) -> None:
    if not WRITES_PIR:
        greedy_suppression(p, "multiclass_nms", ["Out"])
        greedy_suppression(p, "multiclass_nms2", ["Out", "Index"])
    greedy_suppression(p, "multiclass_nms3", ["Out", "Index", "NmsRoisNum"])
    matrix_suppression(p)


# ---- Quantization ----


def rounding(p: Program) -> dict:
    """Paddle 2 leaves `round_type` out of the fake ops that it exports."""
    return {"bit_length": p.pick([8, 8, 4, 10])} | (
        {"round_type": p.integer(0, 1)} if WRITES_PIR else {}
    )


def odd_scales(p: Program, shape: Sequence[int]) -> Variable:
    """With all their bits in use, no quotient is so near a half that its last bit decides."""
    return p.parameter(p.random.uniform(0.5, 4, shape).astype(np.float32))


def fake_quantizers(p: Program) -> None:
    x = p.pick([p.input, p.weight])(p.shape(2, 4))
    both = ["Out", "OutScale"]
    for name in ("quantize", "quantize_dequantize"):
        op(p, f"fake_{name}_abs_max", {"X": x}, both, **rounding(p))
        if WRITES_PIR and name == "quantize":  # once exported, it reads scales that PIR lacks
            continue
        channels: dict = {"quant_axis": p.integer(0, 1)}
        op(p, f"fake_channel_wise_{name}_abs_max", {"X": x}, both, **channels, **rounding(p))

    scaled = {"X": x, "InScale": odd_scales(p, [1])}
    for name in ("range", "moving_average", "dequantize_moving_average"):
        type = f"fake_quantize_{name}_abs_max"
        op(p, type, scaled, unused=["OutScale"], is_test=True, **rounding(p))
    op(p, "moving_average_abs_max_scale", {"X": x}, unused=["OutScale"], is_test=True)


def stored_integers(p: Program, shape: Sequence[int], types: Sequence[str]) -> Variable:
    """As a weight or an input; of 8 bits, or as large as sums of products."""
    dtype = p.pick(types)
    largest = 127 if dtype == "int8" else p.pick([127, 2000])
    values = p.random.integers(-largest, largest + 1, shape).astype(dtype)
    return p.pick([p.feed, p.parameter])(values)


def fake_dequantizers(p: Program) -> None:
    shape = p.shape(3, 4)
    x, scale = stored_integers(p, shape, ["float32"]), p.weight([1], 0.5, 4)
    op(p, "fake_dequantize_max_abs", {"X": x, "Scale": scale}, max_range=p.pick([127.0, 16129.0]))

    type, axis, column = "fake_channel_wise_dequantize_max_abs", p.integer(0, 1), p.integer(1, 2)
    scales = [p.weight([shape[axis]], 0.5, 4)]
    op(p, type, {"X": x, "Scales": scales}, quant_axis=axis, quant_bits=[p.pick([8, 4])])
    scales = [p.weight([shape[column]], 0.5, 4), scale]
    op(p, type, {"X": x, "Scales": scales}, x_num_col_dims=column, quant_bits=[8, p.pick([8, 4])])


def linear_quantizers(p: Program) -> None:
    shape, axis, bits = p.shape(2, 4), p.integer(-1, 1), p.pick([8, 8, 4, 10])
    channels = [shape[axis] if axis >= 0 else 1]
    scales = {"Scale": odd_scales(p, channels), "ZeroPoint": p.weight(channels, 0, 0)}
    shared: dict = {"quant_axis": axis, "bit_length": bits, "round_type": p.integer(0, 1)}
    if WRITES_PIR:
        shared |= {"qmin": -(2 ** (bits - 1)), "qmax": 2 ** (bits - 1) - 1}
    observed: dict = shared | {"only_observer": p.integer(0, 4) == 0}

    quantized = op(p, "quantize_linear", {"X": p.input(shape)} | scales, ["Y"], **observed)
    if WRITES_PIR:  # Paddle 3.3 runs dequantize_linear with the kernel of quantize_linear
        return
    op(p, "dequantize_linear", {"X": quantized["Y"]} | scales, ["Y"], **observed)
    stored = stored_integers(p, shape, ["float32", "int8"])
    op(p, "dequantize_linear", {"X": stored} | scales, ["Y"], **shared)


def quantization(p: Program) -> None:
    fake_quantizers(p)
    fake_dequantizers(p)
    linear_quantizers(p)
