"""What a call from Python adds to one from C. It fails if that reaches 15 microseconds.

    make -C build all python && PYTHONPATH=build/python python3 bench/python_call.py

Python's time includes checking the input, and making a new array of the output.
"""

import argparse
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
    """The two take turns, so that both meet the same machine."""
    predictor = oarlock.Predictor(model, threads=1)
    rounds = [
        (c_us(arguments.build, model, calls), python_us(predictor, calls))
        for _ in range(arguments.rounds)
    ]
    c, python = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name:8} {c:8.2f} {python:13.2f} {python - c:12.2f}")
    return python - c


def smallest_model(folder: Path) -> Path:
    """A relu of four numbers, which leaves little but the cost of calling."""
    sys.path.append(str(ROOT / "tests/cli"))
    from program_writer import chain

    return chain(folder, [1, 4], ["relu"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    print("model     C in µs  Python in µs  added in µs")
    with tempfile.TemporaryDirectory() as folder:
        added = [
            compare("relu", smallest_model(Path(folder)), 20000, arguments),
            compare("shapes", ROOT / "examples/shapes", 2000, arguments),
        ]
    if max(added) >= LIMIT_US:
        sys.exit(f"a call adds {LIMIT_US} microseconds or more")


if __name__ == "__main__":
    main()
