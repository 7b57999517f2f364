"""Drives the oarlock command, and measures how far its answers are from a reference."""

import functools
import json
import os
import platform
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
OARLOCK = Path(os.environ.get("OARLOCK", ROOT / "build" / "oarlock")).absolute()
BUILD = OARLOCK.parent
ENVIRONMENT = {"OARLOCK_CACHE_DIR": str(BUILD / "tests" / "cache"), **os.environ}
FULL = os.environ.get("OARLOCK_TEST_FULL") == "1"
OPENCL_PLACES = ("opencl:fp32:nhwc", "opencl:fp16:nhwc", "opencl:fp32:image", "opencl:fp16:image")
PLACES = ("host", "cpu_onednn", *OPENCL_PLACES)
DEFAULT_PLACES = ""
VECTOR_PLUGIN = "arm_neon" if platform.machine() == "aarch64" else "x86_avx"
INT8 = f"{VECTOR_PLUGIN}:int8"

Tensors = dict[str, np.ndarray]
Step = dict[str, Any]
Lod = list[list[int]]


class Sequences(np.ndarray):
    """A tensor whose rows are divided into sequences."""

    lod: Lod = []


def with_lod(values: np.ndarray, lod: Lod) -> np.ndarray:
    if not lod:
        return values
    sequences = values.view(Sequences)
    sequences.lod = lod
    return sequences


def lod_of(tensor: np.ndarray) -> Lod:
    return getattr(tensor, "lod", [])


def oarlock(*arguments: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in (OARLOCK, *arguments)]
    done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT)
    assert status in (done.returncode, None), done.stderr
    return done


@functools.cache
def usable_plugins() -> set[str]:
    plugins = json.loads(oarlock("devices", "--json").stdout)["plugins"]
    return {plugin["name"] for plugin in plugins if not plugin["problem"]}


def input_options(folder: str, inputs: Tensors) -> list[str]:
    options = []
    for index, (name, tensor) in enumerate(inputs.items()):
        path = f"{folder}/input_{index}.npy"
        np.save(path, tensor)
        options += ["-i", f"{name}={path}"]
        if levels := "/".join(",".join(map(str, level)) for level in lod_of(tensor)):
            options += ["--lod", f"{name}={levels}"]
    return options


def load(folder: Path, name: str) -> np.ndarray:
    lod = [np.load(level).tolist() for level in sorted(folder.glob(f"{name}_lod_*.npy"))]
    return with_lod(np.load(folder / f"{name}.npy"), lod)


def load_numbered(folder: Path, stem: str) -> list[np.ndarray]:
    count = sum("_lod_" not in path.name for path in folder.glob(f"{stem}_*.npy"))
    return [load(folder, f"{stem}_{index}") for index in range(count)]


def place_options(place: str) -> list[str]:
    return ["--places", place] if place else []


def run(model: Path, inputs: Tensors, place: str, fetches: Sequence[str] = ()) -> list[np.ndarray]:
    """The model's outputs, and then the fetched tensors."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        options = input_options(folder, inputs) + [f"--fetch={name}" for name in fetches]
        oarlock("run", model, *place_options(place), "-o", out, *options)
        return load_numbered(out, "output") + load_numbered(out, "fetch")


def refusal(model: Path, inputs: Tensors, *options: str) -> str:
    """The message of a run that must fail."""
    with tempfile.TemporaryDirectory() as folder:
        return oarlock("run", model, *input_options(folder, inputs), *options, status=1).stderr


def compute_steps(model: Path, inputs: Tensors, place: str, *options: str) -> list[Step]:
    with tempfile.TemporaryDirectory() as folder:
        words = *place_options(place), *input_options(folder, inputs), *options
        plan = oarlock("plan", model, "--json", *words)
    return [step for step in json.loads(plan.stdout)["steps"] if step["kind"] == "compute"]


def is_on(step: Step, place: str) -> bool:
    return f"{step['place']}:".startswith(f"{place}:")


def product_places(model: Path, inputs: Tensors, place: str, *options: str) -> set[str]:
    """The places of the steps that multiply, without their layouts."""
    steps = compute_steps(model, inputs, place, *options)
    return {step["place"].rsplit(":", 1)[0] for step in steps if step["multiply_adds"]}


def assert_int8_by_default(model: Path, inputs: Tensors) -> None:
    """Int8 takes every product. By cost, a float kernel such as Winograd's may win some of them."""
    assert INT8 in product_places(model, inputs, DEFAULT_PLACES)
    assert product_places(model, inputs, DEFAULT_PLACES, "--policy=priority") == {INT8}


def tolerance(place: str) -> float:
    return 3e-2 if "fp16" in place else 1e-4


def error(out: np.ndarray, reference: np.ndarray) -> float:
    """Relative, in the L2 norm. Infinite for a NaN, or another type, shape, LoD or integer."""
    if (out.dtype, out.shape, lod_of(out)) != (reference.dtype, reference.shape, lod_of(reference)):
        return np.inf
    if reference.dtype.kind != "f" or reference.size == 0:
        return 0 if np.array_equal(out, reference) else np.inf

    exact = reference.astype(np.float64).ravel()
    size = max(float(np.linalg.norm(exact)), 0.001 * exact.size**0.5)
    return float(np.nan_to_num(np.linalg.norm(out.ravel() - exact) / size, nan=np.inf))
