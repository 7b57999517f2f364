"""Models whose results NumPy can state."""

from pathlib import Path

import numpy as np
from command_runner import ROOT
from program_writer import Program, record

HOUSING = ROOT / "examples/housing/train.pdmodel"
WIDTH = 64


def draw(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


WEIGHT = draw(WIDTH, WIDTH, seed=1)


def dense(folder: Path) -> Path:
    """relu((a - b) @ w), in a folder with a file for the weight."""
    program = Program()
    for name in "a", "b":
        program.input(name, [-1, WIDTH])
    for name in "difference", "product", "y":
        program.variable(name, [-1, WIDTH], "float32")
    program.variable("w", WEIGHT.shape, "float32", is_weight=True)
    program.op("elementwise_sub", ["a", "b"], "difference")
    program.op("matmul_v2", ["difference", "w"], "product")
    program.op("relu", ["product"], "y")
    program.output("y")
    program.save(folder)
    (folder / "w").write_bytes(record(WEIGHT.shape, "float32", WEIGHT.tobytes()))
    return folder


def dense_sample(rows: int = 3, seed: int = 0) -> dict[str, np.ndarray]:
    return dict(zip("ab", draw(2, rows, WIDTH, seed=seed), strict=True))


def assert_dense(actual: np.ndarray, inputs: dict[str, np.ndarray]) -> None:
    expected = np.maximum((inputs["a"] - inputs["b"]) @ WEIGHT, 0)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def housing_batch(seed: int = 0) -> dict[str, np.ndarray]:
    return {"x": draw(8, 13, seed=seed), "y": draw(8, 1, seed=seed + 1)}
