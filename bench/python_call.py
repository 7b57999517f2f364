"""What a call from Python adds to one from C. It fails if that reaches 15 microseconds.

    make -C build all python && PYTHONPATH=build/python python3 bench/python_call.py

Python's time includes checking the input, and making a new array of the output.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import oarlock

ROOT = Path(__file__).resolve().parents[1]
LIMIT_US = 15


def python_us(predictor: oarlock.Predictor, calls: int) -> float:
    (declared,) = predictor.inputs
    inputs = {declared.name: np.zeros([size or 1 for size in declared.shape or ()], np.float32)}
    predictor.run(inputs)
    return 1e6 * timeit.timeit(lambda: predictor.run(inputs), number=calls) / calls


def c_us(build: Path, model: Path, calls: int) -> float:
    return float(subprocess.check_output([build / "bench/python_floor", model, str(calls)]))


def compare(name: str, model: Path, calls: int, arguments: argparse.Namespace) -> float:
    """A machine's speed drifts, so the two take short turns, and are compared within each round."""
    predictor = oarlock.Predictor(model, threads=1)
    rounds = [
        (c_us(arguments.build, model, calls), python_us(predictor, calls))
        for _ in range(arguments.rounds)
    ]
    c, python = map(statistics.median, zip(*rounds, strict=True))
    added = statistics.median(in_python - in_c for in_c, in_python in rounds)
    print(f"{name:8} {c:8.2f} {python:13.2f} {added:12.2f}")
    return added


def smallest_model(folder: Path) -> Path:
    """A relu of four numbers, which leaves little but the cost of calling."""
    sys.path.append(str(ROOT / "tests/cli"))
    from program_writer import chain

    return chain(folder, [1, 4], ["relu"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=101)
    arguments = parser.parse_args()

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # one core for both
    print("model     C in µs  Python in µs  added in µs")
    with tempfile.TemporaryDirectory() as folder:
        added = [
            compare("relu", smallest_model(Path(folder)), 5000, arguments),
            compare("shapes", ROOT / "examples/shapes", 300, arguments),
        ]
    if max(added) >= LIMIT_US:
        sys.exit(f"a call adds {LIMIT_US} microseconds or more")


if __name__ == "__main__":
    main()
