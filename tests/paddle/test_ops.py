"""Each lowering rule against Paddle, over seeded random attributes and shapes."""

import function_cases
import layer_op_cases
import op_cases
import pytest
from command import FULL, compute_steps, error, is_on, run
from programs import exported

# A topic, its rounds, and the op of which at least half must run on the place.
TOPICS = [
    (op_cases.activations, 2, "unary"),
    (op_cases.numbers_as_operands, 10, "unary"),
    (op_cases.elementwise, 4, "binary"),
    (op_cases.per_channel, 10, "binary"),
    (op_cases.products, 8, "matmul"),
    (op_cases.convolutions, 6, "conv"),
    (op_cases.transposed_convolutions, 6, "conv_transpose"),
    (op_cases.pooling, 6, "pool"),
    (op_cases.resizing, 6, "resize"),
    (op_cases.reductions, 5, None),
    (op_cases.softmax, 8, "softmax"),
    (op_cases.reshaping, 6, None),
    (op_cases.slicing, 6, "concat"),
    (op_cases.creation, 5, None),
    (op_cases.integer_arithmetic, 4, None),
    (op_cases.older_layers, 4, None),
    (function_cases.functions, 2, None),
    (function_cases.arithmetic, 4, None),
    (function_cases.logic, 2, None),
    (function_cases.ranking, 4, None),
    (function_cases.norms, 4, None),
    (function_cases.gathering, 3, None),
    (function_cases.shapes_from_data, 4, None),
    (function_cases.spans, 4, None),
    (function_cases.making, 3, None),
    (function_cases.pixels, 4, None),
    (function_cases.warps, 3, None),
    (layer_op_cases.recurrent_layers, 2, None),
    (layer_op_cases.sequence_cells, 6, None),
    (layer_op_cases.sequence_ops, 4, None),
    (layer_op_cases.priors, 5, None),
    (layer_op_cases.box_coding, 5, None),
    (layer_op_cases.yolo_heads, 5, "unary"),
    (layer_op_cases.regions, 6, None),
    (layer_op_cases.suppression, 5, None),
    (layer_op_cases.quantization, 4, None),
]


def as_parameter(topic):
    marks = pytest.mark.pir_on_host if topic[2] else pytest.mark.on_host
    return pytest.param(topic, marks=marks, id=topic[0].__name__)


@pytest.fixture(scope="module", params=[as_parameter(topic) for topic in TOPICS])
def topic(request, tmp_path_factory):
    add_round, rounds, op = request.param
    native = add_round.__module__ == function_cases.__name__
    with exported(tmp_path_factory.mktemp(add_round.__name__), 1, native) as program:
        for _ in range(rounds * (8 if FULL else 1)):
            add_round(program)
    return program, op


def test_random_ops_agree_with_paddle(topic, place):
    program, op = topic
    limit = 5e-3 if "fp16" in place else 1e-5
    if "fp16" in place and program.path.parent.name.startswith("quantization"):
        limit = 1e-2  # rounding to fp16 can tip a value by one step, which is 1/127 of the range
    outputs = run(program.path, program.inputs, place)
    wrong = [
        f"{label}: error {error(out, expected):.2g}, {out.shape} for {expected.shape}"
        for label, out, expected in zip(program.labels, outputs, program.expected, strict=True)
        if not error(out, expected) <= limit
    ]
    if wrong:
        pytest.fail("\n".join(wrong))

    if op:
        steps = compute_steps(program.path, program.inputs, place)
        there = [is_on(step, place) for step in steps if step["op"] == op]
        assert sum(there) >= len(there) / 2 > 0
