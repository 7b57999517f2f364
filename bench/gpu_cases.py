"""What the parts of gpu.py share: the cases, and how their results are judged."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import geometric_mean, median

import numpy as np
from turns import Failure

MOST_ERROR = {"fp32": 1e-4, "fp16": 3e-2}
PRECISIONS = list(MOST_ERROR)
POLICIES = ["untuned", "tuned"]

failures: list[str] = []


@contextmanager
def noting_failure(*case: object) -> Iterator[None]:
    """One case's failure costs no other its row."""
    try:
        yield
    except (Exception, SystemExit) as error:
        failures.append(" ".join(map(str, case)))
        print(
            f"{failures[-1]} failed: {type(error).__name__}: {error}", file=sys.stderr, flush=True
        )


def error_of(output: np.ndarray, reference: np.ndarray) -> float:
    expected = reference.astype(np.float64)
    norm = max(float(np.linalg.norm(expected)), 0.001 * expected.size**0.5)
    return float(np.linalg.norm(output.reshape(expected.shape) - expected)) / norm


def checked_error(
    outputs: Sequence[np.ndarray], references: Sequence[np.ndarray], precision: str
) -> float:
    """The worst over the outputs. A NaN never passes."""
    error = float(np.max([error_of(*pair) for pair in zip(outputs, references, strict=True)]))
    if not error <= MOST_ERROR[precision]:
        raise Failure(f"an output departs from the reference by {error:.1e}")
    return error


def take_turns(turns: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each one's median over the rounds."""
    results = [{name: turn() for name, turn in turns.items()} for _ in range(rounds)]
    return {name: median(result[name] for result in results) for name in turns}


def print_mean(title: str, ratios: Sequence[float], cases: int, target: float | None) -> None:
    """There is no verdict unless all of the target's `cases` have a ratio."""
    if not ratios:
        return
    mean = geometric_mean(ratios)
    text = f"{title}: a geometric mean of {mean:.2f}x over {len(ratios)} of {cases} cases"
    if target:
        verdict = "" if len(ratios) < cases else ": met" if mean >= target else ": missed"
        text += f"; the target is {target}x{verdict}"
    print(text, flush=True)
