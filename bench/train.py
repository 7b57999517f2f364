"""Times one training step of a LeNet with batch norm on cpu_onednn, against Paddle's static graph.

The method is that of bench/cpu.py. A step takes the next batch of random 1x28x28 pictures from host
memory, and gives the loss. The engines start from the same weights, and their first losses are
compared. Paddle runs with no, some and most layers on oneDNN; a round's ratio is to the fastest.
Exits with 1 if Oarlock is slower.
"""

import argparse
import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from cpu import ROOT, engine_process, measure_peak, take_turn
from cpu_engines import Engine, Oarlock, Setup
from tables import print_row, print_titles

PICTURES = 4096  # too many to learn by heart, which would leave denormal gradients
CHECKED_STEPS = 10
MOST_ERROR = 1e-3

# The types of op that each setting runs on oneDNN. With FLAGS_use_mkldnn, which is all of them,
# Paddle 2.6 fails in the gradients of the mean and of pooling.
PEERS = {
    "Paddle": (),
    "oneDNN conv": ("conv2d",),
    "oneDNN most": ("conv2d", "batch_norm", "relu", "matmul_v2", "elementwise_add"),
}


def batches(size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(1)
    count = max(PICTURES // size, 1)
    images = random.standard_normal((count, size, 1, 28, 28), dtype=np.float32)
    return itertools.cycle(zip(images, random.integers(0, 10, (count, size, 1)), strict=True))


class PaddleTraining:
    """Also exports the program with its first weights, as the model of `setup`."""

    def __init__(self, setup: Setup, batch: int, on_onednn: tuple[str, ...]) -> None:
        os.environ["OMP_NUM_THREADS"] = str(setup.threads)
        sys.path.append(str(ROOT / "tests/paddle"))
        import paddle
        from training_programs import lenet

        paddle.base.core.set_num_threads(setup.threads)
        self.version = paddle.__version__
        self.training = lenet(setup.model)
        self.batches = batches(batch)
        for op in self.training.main.global_block().ops:
            if op.type.removesuffix("_grad") in on_onednn:
                op._set_attr("use_mkldnn", True)

    def run(self) -> None:
        image, label = next(self.batches)
        training, feed = self.training, {"image": image, "label": label}
        (self.loss,) = training.executor.run(
            training.main, feed, [training.loss], scope=training.scope, use_program_cache=True
        )

    def output(self) -> np.ndarray:
        return self.loss


class OarlockTraining(Oarlock):
    is_strict = False  # the labels are integers, which go to host

    def __init__(self, setup: Setup, batch: int) -> None:
        super().__init__(setup, next(batches(batch))[0])
        self.batches = batches(batch)

    def run(self) -> None:
        for index, values in enumerate(next(self.batches)):
            self.borrow(index, values)
        super().run()


def first_losses(engine: Engine) -> tuple[str, list[float]]:
    losses = []
    for _ in range(CHECKED_STEPS):
        engine.run()
        losses.append(engine.output().item())
    return engine.version, losses


def compare(setup: Setup, batch: int, rounds: int, peak: float) -> bool:
    """Prints a row of the table, and returns whether it meets the target."""
    makers: dict[str, Callable[[], object]] = {
        name: partial(PaddleTraining, setup, batch, types) for name, types in PEERS.items()
    }
    makers["Oarlock"] = partial(OarlockTraining, setup, batch)

    with ExitStack() as stack:
        engines, losses = {}, {}
        for name, make in makers.items():
            engines[name] = stack.enter_context(engine_process(name, make))
            version, losses[name] = engines[name](first_losses)
            print(f"{name} {version} is ready", file=sys.stderr)
            if not np.allclose(losses[name], losses["Paddle"], rtol=MOST_ERROR, atol=0):
                sys.exit(f"The losses differ, so nothing is timed: {losses}")

        turns = [{name: ask(take_turn) for name, ask in engines.items()} for _ in range(rounds)]
        floor = engines["Oarlock"](Oarlock.multiply_adds) / (peak * setup.threads) * 1000

    ratio = median(turn["Oarlock"] / min(turn[peer] for peer in PEERS) for turn in turns)
    times = [median(turn[name] for turn in turns) for name in ("Oarlock", *PEERS)]
    print_row(batch, setup.threads, *(f"{figure:.2f}" for figure in (floor, *times, ratio)))
    return ratio <= 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", nargs="+", type=int, default=[64, 8])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    arguments = parser.parse_args()
    library = arguments.build.resolve() / "core/.libs/liboarlock.so"
    if not library.exists():
        parser.error(f"{library} is missing")
    peak = measure_peak()

    print(f"Milliseconds a step. One core's peak is {2 * peak / 1e9:.0f} GFLOP/s.")
    titles = ["batch", "threads", "floor", "Oarlock", *PEERS, "/ Paddle's best"]
    print_titles(*titles)
    with tempfile.TemporaryDirectory() as folder:
        met = [
            compare(Setup(Path(folder), threads, library), batch, arguments.rounds, peak)
            for batch in arguments.batches
            for threads in arguments.threads
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
