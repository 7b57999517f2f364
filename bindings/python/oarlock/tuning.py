"""Trading precision for speed. oarlock/tuning.h explains each field of the result."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from . import _native
from ._inputs import Inputs, Signature
from ._options import callback, place_list
from .model import ModelSource, as_model
from .runtime import Runtime, default_runtime


@dataclass(frozen=True)
class WorstError:
    sample_count: int
    error: float
    sample: int
    output: int


@dataclass(frozen=True)
class PrecisionUse:
    precision: str
    op_count: int
    multiply_adds: int
    tensor_count: int


@dataclass(frozen=True)
class Probe:
    id: str
    precision: str
    is_storage: bool
    error: float
    is_in_plan: bool


@dataclass(frozen=True)
class Tuning:
    outcome: Literal["tuned", "no_place", "nothing_fits", "not_faster"]  # only "tuned" leaves fp32
    plan: str = field(repr=False)  # for Predictor(plan=...)
    tuning: WorstError
    held_out: WorstError
    refuting_count: int
    timed_sample: int
    fp32_ms: float
    tuned_ms: float
    precisions: list[PrecisionUse]
    probes: list[Probe] = field(repr=False)
    fastest_error: float
    fastest_predicted_speedup: float
    plans_tried: int


def tune(
    model: ModelSource,
    samples: Iterable[Inputs],
    max_error: float,
    *,
    places: str | Iterable[str] | None = None,
    threads: int | None = None,
    held_out: int | None = None,
    timed: bool = True,
    measuring_seconds: float | None = None,
    on_progress: Callable[[str, int, int], object] | None = None,
    runtime: Runtime | None = None,
) -> Tuning:
    """Searches for the fastest plan whose outputs are within `max_error` of those at fp32.

    samples: two or more, each as `Predictor.run` takes it.
    places: by default, the CPU at every precision that it has.
    held_out: how many samples only verify the plan. By default, a quarter.
    timed: if False, cached times and estimates decide.
    on_progress: called as on_progress(activity, done, total). What it raises ends the search.
    """
    model = as_model(model)
    signature = Signature(model.info)
    # Copies, since a generator may fill one array again and again.
    tensors = [copy.deepcopy(signature.tensors(sample)) for sample in samples]
    options = {
        "max_error": max_error,
        "places": place_list(places),
        "threads": threads,
        "held_out": held_out,
        "is_untimed": not timed,
        "measuring_seconds": measuring_seconds,
        "on_progress": callback("on_progress", on_progress),
    }
    return _native.tune((runtime or default_runtime())._handle, model._handle, tensors, options)
