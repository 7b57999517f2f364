"""The engines that bench/train.py compares. A run is one step, on the next batch."""

import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from liboarlock import Predictor
from model_set import ROOT

PICTURES = 4096  # too many to learn by heart, which would leave denormal gradients
CHECKED_STEPS = 10


def batches(size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(1)
    count = max(PICTURES // size, 1)
    images = random.standard_normal((count, size, 1, 28, 28), dtype=np.float32)
    return itertools.cycle(zip(images, random.integers(0, 10, (count, size, 1)), strict=True))


class PaddleTraining:
    """Also exports the program with its first weights, into `model`."""

    def __init__(self, model: Path, threads: int, batch: int, on_onednn: tuple[str, ...]) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        sys.path.append(str(ROOT / "tests/paddle"))
        import paddle
        from training_programs import lenet

        paddle.base.core.set_num_threads(threads)
        self.version = paddle.__version__
        self.training = lenet(model)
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


class OarlockTraining(Predictor):
    def __init__(self, library: Path, model: Path, threads: int, batch: int) -> None:
        super().__init__(library, model, places=b"cpu_onednn", threads=threads)
        self.batches = batches(batch)

    def run(self) -> None:
        self.borrow(*next(self.batches))
        super().run()


def first_losses(engine: PaddleTraining | OarlockTraining) -> tuple[str, list[float]]:
    losses = []
    for _ in range(CHECKED_STEPS):
        engine.run()
        losses.append(engine.output().item())
    return engine.version, losses
