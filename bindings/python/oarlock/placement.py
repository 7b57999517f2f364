"""Placing ops yourself. oarlock/placement.h explains each field of a problem."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import _native
from .reports import Shape


@dataclass(frozen=True, kw_only=True)
class Pin:
    """Sends the ops that fit `name`, a pattern with * ? and [], and `type` to a place."""

    place: str
    name: str | None = None
    type: str | None = None


@dataclass
class Form:
    name: str
    dtype: str


@dataclass
class Conversion:
    source: int
    target: int
    place: str
    kernel: str
    cost_us: float
    is_measured: bool


@dataclass
class Chart:
    shape: Shape
    forms: list[Form]
    conversions: list[Conversion]


@dataclass
class Quantization:
    scale: float
    zero_point: int


@dataclass
class Tensor:
    id: str
    chart: int
    producer: int | None  # None for an input
    is_output: bool
    quantization: Quantization
    input_form: int
    output_form: int


@dataclass
class Decline:
    place: str
    reason: str


@dataclass
class Op:
    id: str
    detail: str
    multiply_adds: int
    declines: list[Decline]


@dataclass
class Use:
    tensor: int
    form: int


@dataclass
class Candidate:
    place: str
    kernel: str
    ops: list[int]
    inputs: list[Use]
    outputs: list[Use]
    cost_us: float
    is_measured: bool


@dataclass
class Problem:
    """The cost table of one stage. It is a copy, which may be kept, changed and solved again.

    Choices are a candidate's position for each op. A cost of `math.inf` forbids.
    """

    graph: str
    ops: list[Op]
    candidates: list[Candidate]
    tensors: list[Tensor]
    charts: list[Chart]

    def solve(self) -> list[int]:
        """The choices of the least cost."""
        return _native.solve_problem(self)

    def cost(self, choices: Sequence[int]) -> float:
        """The microseconds that the chosen kernels take, with their conversions."""
        return _native.problem_cost(self, choices)


# It gets the policy's choices, and returns its own or changes those in place.
Placement = Callable[[Problem, list[int]], Sequence[int] | None]


def solve(problem: str) -> str:
    """The plan for the JSON of `Predictor.export_problem`, as JSON. It needs no device."""
    return _native.solve_exported(problem)
