"""Every layer, projection and activation of a ModelConfig, against NumPy."""

import os

import legacy_layers as ref
import numpy as np
import pytest
from command_runner import SPLIT, error, failure, report
from config_writer import CONV, OPERATOR, POOL, Config, message, projects, reads
from program_writer import field

FULL = os.environ.get("OARLOCK_TEST_FULL") == "1"
PLACES = ["cpu_onednn", *(["host", "opencl:fp32", SPLIT] if FULL else [])]
OFFSETS = [0, 3, 4, 9]
LOD = ("--lod", "0,3,4,9")


@pytest.fixture
def net():
    return Config()


@pytest.fixture(params=PLACES)
def check(request, needs, net, tmp_path):
    """Runs `net`, and compares each layer in `expected`. Gives the command's report."""
    needs(request.param)

    def run(inputs, expected, *options):
        for i, array in enumerate(inputs):
            np.save(tmp_path / f"{i}.npy", array)
        files = [tmp_path / f"{i}.npy" for i in range(len(inputs))]
        model = net.save(tmp_path / "model", *expected)
        done = report(
            "run", model, "-i", *files, "-o", tmp_path / "out", "--places", request.param, *options
        )
        for i, (name, values) in enumerate(expected.items()):
            actual = np.load(tmp_path / f"out/output_{i}.npy")
            assert error(actual, values) < (1e-2 if "fp16" in request.param else 1e-5), name
        return done

    return run


def test_fc_sums_its_inputs_and_dropout_scales(net, check):
    net.data("a", 5)
    net.data("b", 3)
    u, v, bias = net.parameter("u", 5, 4), net.parameter("v", 3, 4), net.parameter("bias", 1, 4)
    both = reads("a", "u"), reads("b", "v")
    net.layer("y", "fc", 4, *both, bias_parameter_name="bias", active_type="tanh", drop_rate=0.25)
    net.layer("narrow", "fc", 4, both[0], drop_rate=np.float32(0.5))
    a, b = net.draw(2, 5), net.draw(2, 3)
    check([a, b], {"y": np.tanh(a @ u + b @ v + bias) * 0.75, "narrow": a @ u * 0.5})


def test_activations(net, check):
    x, positive = net.draw(9, 6) * 50, np.abs(net.draw(9, 1)) + 0.1
    wide = x.astype("float64")
    of_x = {
        "linear": x,
        "sigmoid": ref.sigmoid(wide),
        "softmax": ref.softmax(wide),
        "relu": np.maximum(x, 0),
        "brelu": np.clip(x, 0, 24),
        "tanh": np.tanh(x),
        "softrelu": np.log1p(np.exp(np.clip(wide, -40, 40))),
        "softsign": x / (1 + np.abs(x)),
        "abs": np.abs(x),
        "square": x * x,
    }
    of_positive = {
        "stanh": 1.7159 * np.tanh(2 * positive / 3),
        "exponential": np.exp(positive),
        "reciprocal": 1 / positive,
        "sqrt": np.sqrt(positive),
        "log": np.log(positive),
        "sequence_softmax": np.concatenate(
            [ref.softmax(s.T).T for s in ref.split(positive, OFFSETS)]
        ),
    }
    for source, size, names in [("positive", 1, of_positive), ("x", 6, of_x)]:
        net.data(source, size)
        for name in names:
            net.layer(name, "addto", size, reads(source), active_type=name)
    check([positive, x], of_x | of_positive, *LOD)


def test_addto_and_concat(net, check):
    net.data("a", 12, height=2, width=3)
    net.data("b", 12, height=2, width=3)
    net.data("c", 12)
    bias = net.parameter("bias", 1, 12)
    net.layer("sum", "addto", 12, reads("c"), reads("a"), reads("b"), bias_parameter_name="bias")
    net.layer("images", "concat", 24, reads("a"), reads("b"))
    net.layer("rows", "concat", 24, reads("a"), reads("c"))
    a, b, c = net.draw(3, 2, 12)
    images = np.hstack([a, b]).reshape(2, 4, 2, 3)
    check([a, b, c], {"sum": a + b + c + bias, "images": images, "rows": np.hstack([a, c])})


# ---- Images ----


def conv_conf(**fields):
    usual = dict(filter_size=3, channels=4, stride=1, padding=0, groups=1, img_size=8, img_size_y=7)
    return message(CONV, **usual | fields)


@pytest.mark.parametrize(
    "fields, shape, how",
    [
        ({}, (6, 4, 3, 3), {}),
        (
            dict(groups=2, filter_size_y=2, stride=2, stride_y=1, padding=1, padding_y=0),
            (6, 2, 2, 3),
            dict(strides=(1, 2), pads=(0, 1)),
        ),
        (dict(stride=2, caffe_mode=False), (6, 4, 3, 3), dict(strides=(2, 2), rounds_up=True)),
        (dict(dilation=2), (6, 4, 3, 3), dict(dilations=(1, 2))),
    ],
)
def test_convolution(net, check, fields, shape, how):
    net.data("x", 224)
    x, u, v = net.draw(2, 4, 7, 8), net.parameter("u", *shape), net.parameter("v", *shape)
    y, z = ref.convolve(x, u, **how), ref.convolve(x, v, **how)
    size, conf = y[0].size, conv_conf(**fields)
    shared, whole = net.parameter("shared", 6, 1), net.parameter("whole", size, 1)
    inputs = reads("x", "u", conv_conf=conf), reads("x", "v", conv_conf=conf)
    per_channel = dict(bias_parameter_name="shared", shared_biases=True)
    net.layer("one", "exconv", size, inputs[0], num_filters=6, **per_channel)
    net.layer("two", "cudnn_conv", size, *inputs, num_filters=6, bias_parameter_name="whole")
    part = projects("x", "conv", (224, size), "u", conv_conf=conf, num_filters=6)
    net.layer("mixed", "mixed", size, part, **per_channel)
    one = y + shared[:, :, None]
    check([x.reshape(2, -1)], {"one": one, "two": y + z + whole.reshape(y[0].shape), "mixed": one})


def pool_conf(kind, **fields):
    window = dict(size_x=3, size_y=2, stride=2, padding=1)
    return message(POOL, pool_type=kind, channels=2, img_size=8, img_size_y=6, **window, **fields)


def test_pooling(net, check):
    cases = {
        "max": (pool_conf("max-projection"), "max", True),
        "mask": (pool_conf("max-pool-with-mask", output_x=5), "max", True),
        "clipped": (pool_conf("avg-projection"), "clipped", True),
        "full": (pool_conf("avg-projection", exclude_mode=False), "full", True),
        "cudnn max": (pool_conf("cudnn-max-pool", output_x=4), "max", False),
        "cudnn clipped": (pool_conf("cudnn-avg-pool", output_x=5), "clipped", True),
        "cudnn full": (pool_conf("cudnn-avg-incl-pad-pool", output_x=4), "full", False),
    }
    net.data("x", 96)
    x, expected = net.draw(2, 2, 6, 8), {}
    for name, (conf, kind, rounds_up) in cases.items():
        expected[name] = ref.pool(x, kind, (2, 3), 2, 1, rounds_up)
        net.layer(name, "pool", expected[name][0].size, reads("x", pool_conf=conf))
    net.layer("mixed", "mixed", 40, projects("x", "pool", (96, 40), pool_conf=cases["max"][0]))
    check([x.reshape(2, -1)], expected | {"mixed": expected["max"]})


def test_a_frame_that_comes_with_the_input_counts(net, check):
    net.data("x", 224)
    weight = net.parameter("w", 2, 4, 3, 3)
    net.layer("conv", "exconv", 60, reads("x", "w", conv_conf=conv_conf()), num_filters=2)
    net.layer("y", "pool", 32, reads("conv", pool_conf=pool_conf("max-projection")))
    x = net.draw(1, 4, 10, 5)
    check([x], {"y": ref.pool(ref.convolve(x, weight), "max", (2, 3), 2, 1, True)})


@pytest.mark.parametrize("shape", [(5, 3), (5, 12), (5, 3, 2, 2)])
def test_batch_norm(net, check, shape):
    x = net.draw(*shape)
    net.data("x", x[0].size)
    scale, mean, variance, shift = (net.parameter(name, 3) for name in "smvb")
    np.abs(variance, out=variance)
    inputs = reads("x", "s", image_conf=field(2, 3)), reads("x", "m"), reads("x", "v")
    net.layer("moving", "batch_norm", x[0].size, *inputs, bias_parameter_name="b", epsilon=0.1)
    net.layer("own", "cudnn_batch_norm", x[0].size, *inputs, use_global_stats=False)
    split = x.reshape(5, 3, -1)
    moving = ref.normalize(split, mean, variance, scale, shift, 0.1)
    own = ref.normalize(split, split.mean(axis=(0, 2)), split.var(axis=(0, 2)), scale, 0)
    check([x], {"moving": moving.reshape(shape), "own": own.reshape(shape)})


# ---- Projections ----


def test_projections_and_operators(net, check):
    net.data("x", 6)
    net.data("ids", 10)
    x, ids = net.draw(3, 6), np.array([9, -1, 0])
    w, table = net.parameter("w", 6, 6), net.parameter("t", 10, 6)
    row, one = net.parameter("row", 1, 6), net.parameter("one", 1, 1)
    slices = [field(1, 4) + field(2, 6), field(1, 0) + field(2, 1)]
    cases = {
        "fc": (projects("x", "fc", (6, 6), "w"), x @ w),
        "trans_fc": (projects("x", "trans_fc", (6, 6), "w"), x @ w.T),
        "table": (projects("ids", "table", (10, 6), "t"), table[ids] * (ids >= 0)[:, None]),
        "identity": (projects("x", "identity", (6, 6)), x),
        "dot_mul": (projects("x", "dot_mul", (6, 6), "row"), x * row),
        "scaling": (projects("x", "scaling", (6, 6), "one"), x * one),
        "cut": (projects("x", "identity_offset", (6, 2), offset=3), x[:, 3:5]),
        "spread": (projects("x", "identity_offset", (6, 9), offset=1), np.pad(x, [(0, 0), (1, 2)])),
        "slice": (projects("x", "slice", (6, 3), slices=slices), x[:, [4, 5, 0]]),
    }
    for name, (part, values) in cases.items():
        net.layer(name, "mixed", values.shape[1], part)
    parts, results = zip(*cases.values(), strict=True)
    net.layer("joined", "concat2", 50, *parts)
    product = message(
        OPERATOR, type="dot_mul", input_indices=[6, 7], output_size=6, dotmul_scale=2.0
    )
    net.layer(
        "sum",
        "mixed",
        6,
        *parts[:6],
        reads("x"),
        reads("fc"),
        operator_confs=product,
        bias_parameter_name="row",
    )
    expected = {"joined": np.hstack(results), "sum": sum(results[:6]) + 2 * x * (x @ w) + row}
    check([x, ids], dict(zip(cases, results, strict=True)) | expected)


@pytest.mark.parametrize("start, length", [(-1, 3), (-3, 2), (1, 2)])
def test_context_projection(net, check, start, length):
    net.data("x", 2)
    x, padding = net.draw(9, 2), net.parameter("p", max(-start, 0) + max(start + length - 1, 0), 2)
    window, sizes = dict(context_start=start, context_length=length), (2, 2 * length)
    net.layer("zeros", "mixed", sizes[1], projects("x", "context", sizes, **window))
    learned = projects("x", "context", sizes, "p", trainable_padding=True, **window)
    net.layer("learned", "mixed", sizes[1], learned)
    expected = {
        name: np.concatenate([ref.contexts(s, start, length, rows) for s in ref.split(x, OFFSETS)])
        for name, rows in [("zeros", padding * 0), ("learned", padding)]
    }
    check([x], expected, *LOD)


# ---- Sequences ----

POOLINGS = {
    "last": ("seqlastins", {}, lambda rows: rows[-1]),
    "first": ("seqlastins", dict(select_first=True), lambda rows: rows[0]),
    "max": ("max", {}, lambda rows: rows.max(0)),
    "mean": ("average", {}, lambda rows: rows.mean(0)),
    "sum": ("average", dict(average_strategy="sum"), lambda rows: rows.sum(0)),
    "root": (
        "average",
        dict(average_strategy="squarerootn"),
        lambda rows: rows.sum(0) / len(rows) ** 0.5,
    ),
}


@pytest.mark.parametrize(
    "lod, target, offsets, left",
    [
        ("0,3,4,9", "non-seq", OFFSETS, None),
        ("0,2,3/0,3,4,9", "non-seq", [0, 4, 9], None),
        ("0,2,3/0,3,4,9", "seq", OFFSETS, [[0, 2, 3]]),
    ],
)
def test_pooling_of_sequences(net, check, lod, target, offsets, left):
    net.data("x", 4)
    x, bias, expected = net.draw(9, 4), net.parameter("b", 1, 4), {}
    for name, (kind, fields, function) in POOLINGS.items():
        net.layer(name, kind, 4, reads("x"), trans_type=target, bias_parameter_name="b", **fields)
        expected[name] = np.array([function(rows) for rows in ref.split(x, offsets)]) + bias
    done = check([x], expected, "--lod", lod)
    assert all(output.get("lod") == left for output in done["outputs"])


def test_lstmemory(net, check):
    net.data("x", 12)
    x, weight, bias = net.draw(9, 12), net.parameter("w", 3, 12), net.parameter("b", 21)
    lstm = dict(bias_parameter_name="b", active_gate_type="sigmoid", active_state_type="tanh")
    net.layer("ahead", "lstmemory", 3, reads("x", "w"), active_type="tanh", **lstm)
    net.layer("back", "lstmemory", 3, reads("x", "w"), active_type="relu", reversed=True, **lstm)
    functions = (lambda a: np.maximum(a, 0), ref.sigmoid, np.tanh)
    ahead = [ref.lstm(rows, weight, bias) for rows in ref.split(x, OFFSETS)]
    back = [ref.lstm(rows[::-1], weight, bias, functions)[::-1] for rows in ref.split(x, OFFSETS)]
    check([x], {"ahead": np.concatenate(ahead), "back": np.concatenate(back)}, *LOD)


# ---- Refusals ----


def test_each_unsupported_part_is_listed_by_name(net, tmp_path):
    net.data("x", 4)
    net.parameter("w", 4, 4, is_sparse=True)
    net.layer("a", "crf", 4, reads("x"))
    net.layer("b", "mixed", 4, projects("x", "convt", (4, 4)), active_type="swish")
    net.layer(
        "c",
        "mixed",
        4,
        reads("x"),
        reads("x"),
        operator_confs=message(OPERATOR, type="conv", input_indices=[0, 1]),
    )
    net.layer("d", "max", 4, reads("x"), seq_pool_stride=2, output_max_index=True)
    net.layer("e", "lstmemory", 1, reads("x"), active_gate_type="softmax")
    model = net.save(tmp_path)
    assert report("info", model, status=1)["unsupported"] == [
        "conv operator",
        "convt projection",
        "crf",
        "max with output_max_index",
        "max with seq_pool_stride",
        "softmax activation of lstmemory",
        "sparse parameter",
        "swish activation",
    ]
    assert "crf" in failure("plan", model)


@pytest.mark.parametrize(
    "kind, inputs, fields, words",
    [
        ("fc", [], {}, "no input"),
        ("fc", [reads("x")], {}, "no parameter"),
        ("fc", [reads("x", "w")], {}, "'w' has 15 numbers"),
        ("fc", [reads("y", "w")], {}, "no value"),
        ("fc", [reads("w", "w")], {}, "no layer 'w'"),
        ("fc", [reads("x", "x")], {}, "no parameter 'x'"),
        ("addto", [reads("x", "w")], {}, "'weight' is not supported"),
        ("addto", [reads("x")], dict(drop_rate=1.5), "drop_rate"),
        ("mixed", [reads("x")], {}, "no projection"),
        ("exconv", [reads("x", "w")], {}, "conv_conf"),
        (
            "exconv",
            [reads("x", "w", conv_conf=conv_conf(stride=0, img_size=1, img_size_y=1))],
            {},
            "stride",
        ),
        ("exconv", [reads("x", "w", conv_conf=conv_conf(img_size=1, img_size_y=1))], {}, "not fit"),
        ("pool", [reads("x", pool_conf=pool_conf("median"))], {}, "median"),
        ("pool", [reads("x", pool_conf=pool_conf("max-projection"))], {}, "expects"),
        ("batch_norm", [reads("x", "w")], {}, "needs 3"),
        ("average", [reads("x")], dict(average_strategy="median"), "median"),
    ],
)
def test_a_faulty_layer_is_named(net, tmp_path, kind, inputs, fields, words):
    net.data("x", 4)
    net.parameter("w", 3, 5)
    net.layer("y", kind, 4, *inputs, **fields)
    said = failure("plan", net.save(tmp_path))
    assert words in said and "'y'" in said
