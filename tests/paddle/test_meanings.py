"""Corners of Paddle's meaning that other engines have got wrong.

Each result is worked out here, and both Paddle and Oarlock must give it.
"""

import itertools

import numpy as np
import paddle
import pytest
from command import compute_steps, error, is_on, refusal, run
from programs import WRITES_PIR, exported

RAMP = np.arange(10, dtype=np.float32)


def as_row(values):
    return np.array(values, np.float32).reshape(1, 1, 1, -1)


def pool(p, values, kind, **attributes):
    p.op("pool2d", {"X": p.feed(values)}, pooling_type=kind, **attributes)


def ceil_mode_keeps_a_partial_window(p):
    pool(p, as_row(range(769)), "max", ksize=[1, 2], strides=[1, 2], ceil_mode=True)
    return [as_row([*range(1, 769, 2), 768])]


def padding_counts_unless_exclusive(p):
    ones = np.ones((1, 1, 3, 3), np.float32)
    for exclusive in (False, True):
        pool(p, ones, "avg", ksize=[3, 3], paddings=[1, 1], exclusive=exclusive)
    return [ones * np.float32([[4, 6, 4], [6, 9, 6], [4, 6, 4]]) / 9, ones]


def adaptive_windows_overlap(p):
    pool(p, as_row(RAMP), "avg", ksize=[1, 6], adaptive=True)
    return [as_row([RAMP[10 * i // 6 : -(-10 * (i + 1) // 6)].mean() for i in range(6)])]


def ceil_mode_keeps_a_window_that_starts_outside(p):
    window = {"ksize": [1, 2], "strides": [1, 2], "paddings": [0, 1], "ceil_mode": True}
    pool(p, as_row(RAMP[1:6]), "avg", exclusive=False, **window)
    return [as_row([0.5, 2.5, 4.5, 0])]


def a_window_may_be_a_little_larger_than_the_input(p):
    pool(p, as_row([3, 5]), "max", ksize=[1, 3], strides=[1, 2])
    return [as_row([5])]


def each_coordinate_rule_reads_its_own_positions(p):
    x, results = p.feed(as_row(RAMP)), []
    for size, corners, mode in itertools.product((1, 4, 16), (False, True), (0, 1)):
        rule = {"out_h": 1, "out_w": size, "align_corners": corners, "align_mode": mode}
        step = 0 if size == 1 else 9 / (size - 1) if corners else 10 / size
        positions = np.arange(size) * step
        centred = positions + step / 2 - 0.5 if mode == 0 and not corners else positions
        for method, sources in (("bilinear", centred), ("nearest", (positions + corners / 2) // 1)):
            p.op(f"{method}_interp_v2", {"X": x}, interp_method=method, **rule)
            results.append(as_row(np.clip(sources, 0, 9)))
    return results


def the_smaller_operand_lines_up_at_axis(p):
    x, y = np.float32([10, 20, 30]), p.array([2, 3, 3, 3])
    p.op("elementwise_sub", {"X": p.feed(x), "Y": p.feed(y)}, axis=1)
    return [x.reshape(3, 1, 1) - y]


def same_padding_drops_the_dilation(p):
    operands = {"Input": p.feed(as_row(RAMP)), "Filter": p.weight([1, 1, 1, 3], 1, 1)}
    p.op("conv2d", operands, "Output", dilations=[2, 2], padding_algorithm="SAME")
    return [as_row(np.convolve(RAMP, np.ones(3), "same"))]


def dropout_scales_down_at_inference(p):
    p.op("dropout", {"X": p.feed(as_row(RAMP))}, unused=["Mask"], dropout_prob=0.25, is_test=True)
    return [as_row(RAMP * 0.75)]


def hard_sigmoid_takes_the_stored_slope(p):
    x, slopes = as_row(RAMP - 5), (0.2, 1 / 6)
    for slope in slopes:
        p.op("hard_sigmoid", {"X": p.feed(x)}, slope=slope)
    return [np.clip(x * slope + 0.5, 0, 1) for slope in slopes]


# A case, and the plugins that may leave it to `host` because their own formula differs.
CASES = [
    (ceil_mode_keeps_a_partial_window, ""),
    (padding_counts_unless_exclusive, ""),
    (adaptive_windows_overlap, "cpu_onednn"),
    (ceil_mode_keeps_a_window_that_starts_outside, "cpu_onednn"),
    (a_window_may_be_a_little_larger_than_the_input, ""),
    (each_coordinate_rule_reads_its_own_positions, "cpu_onednn"),
    pytest.param((the_smaller_operand_lines_up_at_axis, ""), marks=pytest.mark.program_desc),
    (same_padding_drops_the_dilation, ""),
    (dropout_scales_down_at_inference, ""),
    (hard_sigmoid_takes_the_stored_slope, ""),
]


def assert_results(outputs, expected, place):
    errors = [error(out, wanted) for out, wanted in zip(outputs, expected, strict=True)]
    assert max(errors) <= (2e-3 if "fp16" in place else 1e-6), (errors, outputs)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case[0].__name__)
def case(request, tmp_path_factory):
    build, may_decline = request.param
    with exported(tmp_path_factory.mktemp("meaning")) as program:
        expected = build(program)
    assert_results(program.expected, expected, "paddle")
    return program, expected, may_decline


@pytest.mark.pir_on_host
def test_meaning(case, place):
    program, expected, may_decline = case
    assert_results(run(program.path, program.inputs, place), expected, place)
    if place != may_decline:
        steps = compute_steps(program.path, program.inputs, place)
        assert {is_on(step, place) for step in steps if step["op"] != "reshape"} == {True}


def test_the_largest_of_a_window_outside_the_input_is_the_lowest_float(tmp_path, place):
    with exported(tmp_path) as p:
        window = {"ksize": [1, 2], "strides": [1, 2], "paddings": [0, 1], "ceil_mode": True}
        pool(p, as_row(RAMP[:5]), "max", **window)
    lowest = np.finfo(np.float16 if "fp16" in place else np.float32).min
    for out in (*p.expected, *run(p.path, p.inputs, place)):
        *inside, outside = out.ravel()
        assert inside == [0, 2, 4] and outside <= lowest


@pytest.mark.skipif(not WRITES_PIR, reason="Paddle 2 divides towards zero")
@pytest.mark.parametrize(
    "dtype, x, y, quotients",
    [
        (np.float32, [-1, 1, 1, -3e38], [np.inf, np.inf, -np.inf, 2e38], [-1, 0, -1, -2]),
        (np.float32, [1, -1, 1], [0, 0, -0.0], [np.inf, -np.inf, -np.inf]),
        (np.int32, [-(2**31), 2**31 - 1], [3, -2], [-715827883, -(2**30)]),
    ],
)
def test_floor_division_holds_at_the_ends_of_the_range(tmp_path, dtype, x, y, quotients):
    with exported(tmp_path, native=True) as p:
        p.call(paddle.floor_divide, p.feed(dtype(x)), p.feed(dtype(y)))
    for out in (*p.expected, *run(p.path, p.inputs, "host")):
        assert out.tolist() == quotients


def test_bounds_that_are_inputs_clip_doubles_past_the_range_of_floats(tmp_path):
    with exported(tmp_path, native=True) as p:
        x, least, most = (p.feed(np.float64(row)) for row in ([-1e99, 1, 1e99], [-1e50], [1e60]))
        p.call(paddle.clip, x, least, most)
    for out in (*p.expected, *run(p.path, p.inputs, "host")):
        assert out.tolist() == [-1e50, 1, 1e60]


def test_a_backward_slice_may_have_bounds_before_the_first_element(tmp_path):
    with exported(tmp_path, native=True) as p:
        x = p.feed(RAMP[:5])
        for start, end in (-9, -1), (3, -9), (3, -6), (3, -5), (9, -9):
            p.call(paddle.strided_slice, x, [0], [start], [end], [-1])
            p.call(paddle.static.setitem, x * 2, slice(start, None if end == -1 else end, -1), 9.0)
    assert_results(run(p.path, p.inputs, "host"), p.expected, "host")


@pytest.mark.parametrize("wrong", [3, -1])
def test_an_id_that_is_no_class_fails_one_hot(tmp_path, wrong):
    with exported(tmp_path, native=True) as p:
        p.call(paddle.nn.functional.one_hot, p.feed(np.int64([0, 2])), 3)
    assert f"index {wrong} " in refusal(p.path, {"input_0": np.int64([0, wrong])})


@pytest.mark.program_desc
def test_attributes_that_old_files_lack_take_their_defaults(tmp_path, place):
    with exported(tmp_path) as p:
        x = {"X": p.input([1, 2, 5, 5])}
        p.op("hard_sigmoid", x, slope=0.2, offset=0.5)
        p.op("softmax", x, axis=-1)
        p.op("pool2d", x, pooling_type="avg", ksize=[3, 3], paddings=[1, 1], exclusive=True)
    p.rewrite("hard_sigmoid", slope=None, offset=None)
    p.rewrite("softmax", axis=None)
    p.rewrite("pool2d", exclusive=None, adaptive=None, padding_algorithm=None, data_format=None)
    assert_results(run(p.path, p.inputs, place), p.expected, place)


@pytest.mark.program_desc
def test_constants_that_only_old_files_store_are_honoured(tmp_path, place):
    x = as_row(RAMP - 4)
    with exported(tmp_path) as p:
        for type in ("relu6", "swish", "hard_swish"):
            p.op(type, {"X": p.feed(x)})
    p.rewrite("relu6", threshold=2)
    p.rewrite("swish", beta=0.5)
    p.rewrite("hard_swish", offset=1, threshold=4, scale=8)
    expected = [np.clip(x, 0, 2), x / (1 + np.exp(-x / 2)), x * np.clip(x + 1, 0, 4) / 8]
    assert_results(run(p.path, p.inputs, place), expected, place)


@pytest.mark.program_desc
def test_first_versions_of_shape_ops_mean_the_same(tmp_path):
    versions = {"flatten": {"axis": 2}, "squeeze": {"axes": [1]}, "unsqueeze": {"axes": [2]}}
    with exported(tmp_path) as p:
        for type, attributes in versions.items():
            p.op(f"{type}2", {"X": p.input([2, 1, 3])}, unused=["XShape"], **attributes)
    for type in versions:
        p.rewrite(f"{type}2", type)
    assert_results(run(p.path, p.inputs, "host"), p.expected, "host")


@pytest.mark.program_desc
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_pad2d_goes_top_bottom_left_right(tmp_path, mode, layout):
    """Paddle has no kernel for it any more."""
    with exported(tmp_path) as p:
        p.op("pad", {"X": p.input([4, 4])}, paddings=[1, 2, 3, 0])
    p.rewrite("pad", "pad2d", mode=mode, data_format=layout)
    x = p.array([1, 4, 4, 4])
    amounts = [{"H": (1, 2), "W": (3, 0)}.get(axis, (0, 0)) for axis in layout]
    assert_results(run(p.path, {"input_0": x}, "host"), [np.pad(x, amounts, mode)], "host")


def test_batch_norm_across_devices_is_batch_norm_at_inference(tmp_path):
    with exported(tmp_path, native=True) as p:
        statistics = [p.weight([3], 0.5, 2) for _ in range(4)]
        p.call(paddle.nn.functional.batch_norm, p.input([2, 3, 4, 4]), *statistics)
    p.rewrite("batch_norm", "sync_batch_norm")
    assert_results(run(p.path, p.inputs, "host"), p.expected, "host")


def test_hard_swish_is_one_step_and_an_identity_scale_is_none(tmp_path):
    with exported(tmp_path, native=True) as p:
        p.compare(paddle.nn.functional.hardswish(paddle.scale(p.input([2, 3]), 1.0)), "")
    assert [step["op"] for step in compute_steps(p.path, p.inputs, "host")] == ["unary"]


@pytest.mark.program_desc
def test_unknown_ops_and_control_flow_are_listed_at_once(tmp_path):
    with exported(tmp_path) as p:
        x = p.input([1])
        p.compare(paddle.static.nn.cond(x > 0, lambda: x + 1, lambda: x - 1), "")
        p.op("lgamma", {"X": x})
    message = refusal(p.path, p.inputs)
    assert "conditional_block" in message and "lgamma" in message


@pytest.mark.program_desc
@pytest.mark.parametrize(
    "type, attributes, words",
    [
        ("conv2d", {"fuse_relu": 1}, "'fuse_relu' is not supported"),
        ("conv2d", {"strides": 2}, "'strides' has 1 value, but needs 2"),
        ("conv2d", {"groups": 0}, "'groups' holds 0"),
        ("conv2d", {"groups": 1.5}, "'groups' holds 1.5"),
        ("batch_norm", {"trainable_statistics": 1}, "'trainable_statistics' is not supported"),
        ("softplus", {"threshold": 2}, "'threshold'"),
    ],
)
def test_an_attribute_that_cannot_be_honoured_is_refused_by_name(tmp_path, type, attributes, words):
    with exported(tmp_path) as p:
        x = paddle.nn.functional.conv2d(p.input([1, 2, 4, 4]), p.weight([2, 2, 1, 1]))
        p.op("softplus", {"X": paddle.static.nn.batch_norm(x, is_test=True)})
    p.rewrite(type, **attributes)
    message = refusal(p.path, p.inputs)
    assert type in message and words in message
