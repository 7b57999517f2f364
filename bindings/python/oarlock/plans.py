"""Plans, and what looking into their runs finds. The library's headers explain each field."""

from dataclasses import dataclass
from typing import Literal

from . import _tables
from .reports import Shape, TensorInfo


@dataclass(frozen=True)
class Alternative:
    place: str
    kernel: str | None  # None if the place declined
    reason: str
    cost_us: float
    is_measured: bool


@dataclass(frozen=True)
class Step:
    kind: Literal["compute", "layout", "precision", "transfer"]
    op: str
    detail: str
    name: str
    place: str
    kernel: str
    reason: str
    node_count: int
    multiply_adds: int
    dtype: str
    shape: Shape
    device: str
    stage: int
    cost_us: float
    is_measured: bool
    sources: list[int]
    alternatives: list[Alternative]


@dataclass(frozen=True)
class Contender:
    name: str
    stage: int
    measured_ms: float
    is_kept: bool


@dataclass(frozen=True)
class Memory:
    bytes: int
    largest_live_set: int


@dataclass(frozen=True, repr=False)
class Plan:
    """The steps of a run. It shows itself as a table, in a terminal and in a notebook."""

    steps: list[Step]
    outputs: list[TensorInfo]
    buffers: Memory
    images: Memory
    policy: Literal["priority", "cost"]
    predicted_ms: float
    is_optimal: bool
    solve_ms: float
    contenders: list[Contender]

    def __repr__(self) -> str:
        return _tables.as_text(self._title(), self._rows())

    def _repr_html_(self) -> str:
        return _tables.as_html(self._title(), self._rows(), coloured_by="place")

    def _title(self) -> str:
        count = f"{len(self.steps)} step{'s' * (len(self.steps) != 1)}"
        return f"Plan by {self.policy}: {count}, predicted to take {self.predicted_ms:.3g} ms"

    def _rows(self) -> list[dict[str, str]]:
        return [
            {
                "step": str(number),
                "op": step.detail,
                "name": step.name,
                "shape": "x".join(map(str, step.shape)) or "scalar",
                "place": step.place,
                "kernel": step.kernel,
                "µs": f"{'' if step.is_measured else '~'}{step.cost_us:.1f}",
                "reason": step.reason,
            }
            for number, step in enumerate(self.steps)
        ]


@dataclass(frozen=True)
class StepTime:
    median_us: float
    least_us: float
    is_device_time: bool


@dataclass(frozen=True)
class Profile:
    plan: Plan
    times: list[StepTime]  # one for each of the plan's steps
    total_us: float


@dataclass(frozen=True)
class Range:
    least: float
    greatest: float


@dataclass(frozen=True)
class CheckedTensor:
    step: int | None  # None for an input
    id: str
    name: str
    dtype: str
    shape: Shape
    range: Range
    reference_range: Range
    accumulated_error: float
    own_error: float
    tolerance: float
    finding: Literal["agrees", "spoiled_input", "overflows", "bad_conversion", "departs"]
    conversions: str | None


@dataclass(frozen=True)
class Check:
    plan: Plan
    tensors: list[CheckedTensor]
    first_fault: CheckedTensor | None
    restart_count: int
