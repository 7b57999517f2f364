"""Runs the oarlock command, and holds it to its contract on every call."""

import functools
import json
import os
import platform
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
OARLOCK = Path(os.environ.get("OARLOCK", ROOT / "build/oarlock")).resolve()
BUILD = OARLOCK.parent
SHAPES = ROOT / "examples/shapes"
STAR = SHAPES / "star.png"
SPLIT = "opencl:fp16:image,cpu_onednn"
VECTOR_PLUGIN = "arm_neon" if platform.machine() == "aarch64" else "x86_avx"


def call(
    *words: object, status: int = 0, program: Path | str = OARLOCK, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Decoding is strict, so every call also checks that the output is UTF-8."""
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("timeout", 300)
    line = [str(word) for word in (program, *words)]
    done = subprocess.run(line, stderr=subprocess.PIPE, encoding="utf-8", **options)
    assert done.returncode == status, done.stderr
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def report(*words: object, **options: Any) -> dict[str, Any]:
    return json.loads(call(*words, "--json", **options).stdout, parse_constant=refuse_constant)


def failure(*words: object, status: int = 1, **options: Any) -> str:
    """The message of a command that must fail without printing a result."""
    done = call(*words, status=status, **options)
    assert not done.stdout
    assert done.stderr.startswith("oarlock: ")
    return done.stderr


def heed_signals() -> None:
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def launch(*words: object) -> subprocess.Popen[str]:
    """A command that goes on meanwhile. It heeds signals, even if the tests ignore them."""
    return subprocess.Popen(
        [str(word) for word in (OARLOCK, *words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        pipesize=4096,
        preexec_fn=heed_signals,
    )


def unavailable(reason: str) -> None:
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@functools.cache
def usable_plugins() -> set[str]:
    return {plugin["name"] for plugin in report("devices")["plugins"] if not plugin["problem"]}


def require_places(places: str) -> None:
    """Skips a test whose plugins this machine cannot use, except in CI, which has them all."""
    missing = {place.split(":")[0] for place in places.split(",")} - usable_plugins()
    if missing:
        unavailable(f"needs {missing}")


def run_to(folder: Path, *words: object) -> np.ndarray:
    """Runs a model with its results written to `folder`, and gives the first output."""
    call("run", *words, "-o", folder)
    return np.load(folder / "output_0.npy")


def error(actual: np.ndarray, expected: np.ndarray) -> float:
    assert actual.shape == expected.shape
    floor = 0.001 * np.sqrt(expected.size)
    return float(np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), floor))


def star_scores() -> np.ndarray:
    """What Paddle gave for the sample picture."""
    return np.loadtxt(SHAPES / "star_scores.txt", ndmin=2)
