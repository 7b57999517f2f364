"""Every gradient, against Paddle's and against finite differences of Paddle's float64 results."""

import functools

import numpy as np
import paddle
import pytest
from command import FULL, compute_steps, error, is_on, run, tolerance
from gradient_cases import CORNERS, SMOOTH, convolutions, products
from programs import Program
from training_programs import Training

pytestmark = pytest.mark.program_desc

PRODUCTS = ("conv", "conv_transpose", "matmul")
NUDGE = 1e-6
DIRECTIONS = 8 if FULL else 2


class Cases(Program):
    """One topic as a training program. Each case's loss weights its result at random."""

    def __init__(self, topic, dtype, optimizer):
        super().__init__(seed=1, is_native=True)
        self.dtype = dtype
        self.operands = []  # the names of the trained weights
        self.training = Training(lambda: self.build(topic), optimizer)
        self.training.set_variables(self.weights)

    def draw(self, shape, least, most):
        return self.random.uniform(least, most, shape).astype(np.float32).astype(self.dtype)

    def trained(self, values):
        weight = self.parameter(np.array(values, self.dtype))
        self.operands.append(weight.name)
        return weight

    def operand(self, shape, least=-2, most=2):
        return self.trained(self.draw(shape, least, most))

    def fixed(self, shape, least=-2, most=2):
        weight = self.parameter(np.array(self.draw(shape, least, most)))
        weight.stop_gradient, weight.trainable = True, False
        return weight

    def statistic(self, shape):
        return self.fixed(shape, 0.5, 2)

    def classes(self, shape, count):
        return self.indices(shape, count, "int64")

    def build(self, topic):
        self.cases = []  # each one's loss, and the names of its operands
        for result in topic(self):
            self.compare(result, f"case {len(self.cases)}, {result.op.type}")
            factors = self.fixed(result.shape)
            taken = sum(len(names) for _, names in self.cases)
            self.cases.append(((result * factors).sum().name, self.operands[taken:]))
        block = paddle.static.default_main_program().global_block()
        return paddle.add_n([block.var(loss) for loss, _ in self.cases])

    def label(self, name):
        return next(
            f"{name} of {label}"
            for label, (_, names) in zip(self.labels, self.cases, strict=True)
            if name in names
        )


@pytest.fixture(scope="module")
def cases_of(tmp_path_factory):
    @functools.cache
    def export(topic):
        cases = Cases(topic, "float32", lambda: paddle.optimizer.SGD(0.1))
        cases.training.export(tmp_path_factory.mktemp(topic.__name__))
        cases.gradients = [f"{name}@GRAD" for name in cases.operands]
        cases.fetches = [*cases.gradients, *(result.name for result in cases.results)]
        cases.fetches += [name for name in cases.weights if name not in cases.operands]
        cases.expected = cases.training.step(cases.inputs, cases.fetches)[1:]
        return cases

    return export


@functools.cache
def finite_differences(topic):
    """For each operand, random directions with the slope of the loss along each.

    The cases are independent, so one pair of runs serves an operand of each of them.
    """
    exact = Cases(topic, "float64", None)
    losses = [loss for loss, _ in exact.cases]
    slopes = {name: [] for name in exact.operands}

    def losses_at(directions, distance):
        moved = {name: exact.weights[name] + distance * way for name, way in directions.items()}
        exact.training.set_variables(exact.weights | {k: np.array(v) for k, v in moved.items()})
        return np.array(exact.training.step(exact.inputs, losses)[1:])

    for position in DIRECTIONS * list(range(max(len(names) for _, names in exact.cases))):
        moving = {
            names[position]: i for i, (_, names) in enumerate(exact.cases) if names[position:]
        }
        ways = {name: exact.random.normal(size=exact.weights[name].shape) for name in moving}
        rises = losses_at(ways, NUDGE) - losses_at(ways, -NUDGE)
        for name, case in moving.items():
            slopes[name].append((ways[name], rises[case] / (2 * NUDGE)))
    return slopes


def places_of_gradients(test):
    """Gradients near a corner fall on either side in fp16, and OpenCL takes long to compile."""
    slow = pytest.param("opencl:fp32:image", marks=pytest.mark.full)
    return pytest.mark.parametrize("place", ["host", "cpu_onednn", slow], indirect=True)(test)


@places_of_gradients
@pytest.mark.parametrize("topic", SMOOTH + CORNERS)
def test_gradients_results_and_statistics_are_paddles(cases_of, topic, place):
    cases = cases_of(topic)
    found = run(cases.training.path, cases.inputs, place, cases.fetches)[1:]
    labels = [*map(cases.label, cases.operands), *cases.labels, *cases.fetches[-len(found) :]]

    errors = [
        (label, error(np.asarray(ours), np.asarray(theirs)))
        for label, ours, theirs in zip(labels, found, cases.expected, strict=False)
    ]
    assert [entry for entry in errors if entry[1] > tolerance(place)] == []


@places_of_gradients
@pytest.mark.parametrize("topic", SMOOTH)
def test_gradients_agree_with_finite_differences(cases_of, topic, place):
    cases = cases_of(topic)
    gradients = run(cases.training.path, cases.inputs, place, cases.gradients)[1:]

    wrong = [
        cases.label(name)
        for name, gradient in zip(cases.operands, gradients, strict=True)
        for way, slope in finite_differences(topic)[name]
        if not abs(np.sum(gradient * way) - slope) <= 1e-4 * max(np.linalg.norm(gradient), 0.01)
    ]
    assert wrong == []


@places_of_gradients
@pytest.mark.parametrize("topic", [products, convolutions])
def test_the_products_of_the_backward_pass_run_on_the_place(cases_of, topic, place):
    cases = cases_of(topic)
    steps = compute_steps(cases.training.path, cases.inputs, place)
    places = [is_on(step, place) for step in steps if step["op"] in PRODUCTS]

    assert sum(places) > 2 * len(cases.results)
