"""Times cpu_onednn against Paddle Inference and OpenVINO, at fp32 and batch 1.

Each engine has a process of its own, which is stopped outside its turn so that no idle pool spins.
Outputs are compared first. Times are medians over rounds of turns, and each ratio is the median of
the rounds' ratios. The floor is the model's multiply-adds at the measured peak of the cores.
Exits with 1 if Oarlock is slower than Paddle, or takes over 1.15 times as long as OpenVINO.
"""

import argparse
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from cpu_engines import ENGINES, Engine, Oarlock, Setup
from PIL import Image
from tables import print_row, print_titles

ROOT = Path(__file__).resolve().parent.parent
SIZES = {"resnet50": 224, "mobilenet_v2": 224, "ppocr_v3_det": 640}
TARGETS = {"Paddle": 1.0, "OpenVINO": 1.15}
MOST_ERROR = 1e-4
TURN_SECONDS = 0.25
LEAST_RUNS = 3

Ask = Callable[[Callable[[Any], Any]], Any]


def run_ms(engine: Engine) -> float:
    start = time.perf_counter()
    engine.run()
    return (time.perf_counter() - start) * 1000


def first_output(engine: Engine) -> tuple[str, np.ndarray]:
    engine.run()
    return engine.version, engine.output()


def take_turn(engine: Engine) -> float:
    engine.run()  # refills the caches after the other engines' turns
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < TURN_SECONDS * 1000:
        times.append(run_ms(engine))
    return median(times)


def new_size_ms(engine: Oarlock) -> float:
    """The first run at sizes that the engine has not seen, of nearly the same area."""
    size = engine.picture.shape[-1]
    random = np.random.default_rng(1)
    times = []
    for change in (-64, -32, 32, 64):
        shape = (1, 3, size + change, size - change)
        engine.set_input(random.standard_normal(shape, dtype=np.float32))
        times.append(run_ms(engine))
    return median(times)


def serve(pipe: Connection, make: Callable[[], object]) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # peers print as they please
    engine = make()
    while True:
        pipe.send(pipe.recv()(engine))


@contextmanager
def engine_process(name: str, make: Callable[[], object]) -> Iterator[Ask]:
    """Gives a function that applies its argument to the engine, in the engine's process."""
    context = multiprocessing.get_context("spawn")
    pipe, other_end = context.Pipe()
    process = context.Process(target=serve, args=(other_end, make))
    process.start()
    other_end.close()

    def ask(question: Callable[[Any], Any]) -> Any:
        assert process.pid
        os.kill(process.pid, signal.SIGCONT)
        try:
            pipe.send(question)
            answer = pipe.recv()
        except (EOFError, ConnectionError):
            sys.exit(f"{name} failed")
        os.kill(process.pid, signal.SIGSTOP)
        return answer

    try:
        yield ask
    finally:
        process.kill()
        process.join()


def check_outputs(outputs: dict[str, np.ndarray]) -> None:
    reference = outputs["Paddle"].astype(np.float64)
    norm = max(float(np.linalg.norm(reference)), 0.001 * reference.size**0.5)
    for name, output in outputs.items():
        error = np.linalg.norm(output - reference) / norm
        if output.shape != reference.shape or not error <= MOST_ERROR:
            sys.exit(f"{name} departs from Paddle by {error:.1e}, so nothing is timed")


def compare(setup: Setup, picture: np.ndarray, rounds: int, peak: float) -> bool:
    """Prints a row of the table, and returns whether it meets the targets."""
    with ExitStack() as stack:
        engines, outputs = {}, {}
        for name, engine in ENGINES.items():
            process = engine_process(f"{name} on {setup.model}", partial(engine, setup, picture))
            engines[name] = stack.enter_context(process)
            version, outputs[name] = engines[name](first_output)
            print(f"{setup.model.name}: {name} {version} is ready", file=sys.stderr)
        check_outputs(outputs)

        turns = [{name: ask(take_turn) for name, ask in engines.items()} for _ in range(rounds)]
        floor = engines["Oarlock"](Oarlock.multiply_adds) / (peak * setup.threads) * 1000
        new_size = engines["Oarlock"](new_size_ms)

    ratios = {peer: median(turn["Oarlock"] / turn[peer] for turn in turns) for peer in TARGETS}
    times = [floor, *(median(turn[name] for turn in turns) for name in ENGINES)]
    print_row(
        setup.model.name,
        setup.threads,
        *(f"{ms:.1f}" for ms in times),
        *(f"{ratio:.2f}" for ratio in ratios.values()),
        f"{new_size:.0f}",
    )
    return all(ratios[peer] <= most for peer, most in TARGETS.items())


def measure_peak() -> float:
    """One core's multiply-adds per second."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "cpu_peak"
        source = ROOT / "bench/cpu_peak.c"
        subprocess.run(["cc", "-O2", "-march=native", source, "-o", program], check=True)
        return float(subprocess.check_output([program]))


def find_model(name: str, samples: Path, build: Path) -> Path:
    if (samples / name).exists():
        return samples / name
    exported = build / "models"
    if not (exported / name).exists():
        exporter = ROOT / "tests/paddle/vision_models.py"
        subprocess.run([sys.executable, exporter, exported, name], check=True, stdout=sys.stderr)
    return exported / name


def load_picture(path: Path, size: int) -> np.ndarray:
    pixels = np.asarray(Image.open(path).convert("RGB").resize((size, size))) / 255
    normalised = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return np.ascontiguousarray(normalised.transpose(2, 0, 1)[None], dtype=np.float32)


def parse_arguments() -> argparse.Namespace:
    samples = os.environ.get("OARLOCK_TEST_MODELS", ROOT.parent / "shared/models")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument(
        "--samples", type=Path, default=samples, help="holds ppocr_v3_det and images/en.jpg"
    )
    arguments = parser.parse_args()
    arguments.library = arguments.build.resolve() / "core/.libs/liboarlock.so"
    arguments.picture = arguments.samples / "images/en.jpg"
    for needed in (arguments.library, arguments.picture):
        if not needed.exists():
            parser.error(f"{needed} is missing")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    models = [find_model(name, arguments.samples, arguments.build) for name in arguments.models]
    peak = measure_peak()

    print(f"Milliseconds. One core's peak is {2 * peak / 1e9:.0f} GFLOP/s.")
    titles = ["model", "threads", "floor", *ENGINES, *(f"/ {peer}" for peer in TARGETS), "new size"]
    print_titles(*titles)
    met = [
        compare(
            Setup(model, threads, arguments.library),
            load_picture(arguments.picture, SIZES[model.name]),
            arguments.rounds,
            peak,
        )
        for model in models
        for threads in arguments.threads
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
