"""How long a new process takes to its first result, with empty caches and with warm ones."""

import argparse
import time
from itertools import product
from statistics import median

import model_set
import numpy as np
from gpu_cases import checked_error, noting_failure
from gpu_command import Command
from tables import print_row, print_titles

MODEL = "mobilenet_v2"
LAYOUTS = ["nhwc", "image"]
SHAPES = ("--shape", "1x3x224x224", "--new-shape", "1x3x256x192")
COLD_TARGET_MS, WARM_TARGET_MS = 5000, 1000
METHOD = """
MobileNetV2's first result. Cold is with Oarlock's cache and the driver's empty, measured once. Each
pair is the whole process of `oarlock bench --runs 1`, up to its exit / the part of that from
creating the runtime to the end of the first run, which includes opening the device. A new size is
the first run at a second input size in a process: the first time ever / with warm caches."""


def time_start(command: Command) -> tuple[float, float]:
    start = time.perf_counter()
    report = command.ask("bench", "--runs", 1)
    return (time.perf_counter() - start) * 1000, report["load_ms"] + report["first_run_ms"]


def start_cell(times: list[tuple[float, float]], target_ms: float) -> str:
    whole, inside = map(median, zip(*times, strict=True))
    verdict = "met" if whole < target_ms else "missed"
    return f"{whole:.0f} / {inside:.0f} ({verdict})"


def measure_place(
    command: Command, references: list[np.ndarray], precision: str, rounds: int
) -> None:
    cold = [time_start(command)]
    error = checked_error(command.outputs(), references, precision)
    warm = [time_start(command) for _ in range(rounds)]
    resized = [command.ask("bench", "--runs", 1, *SHAPES, reads_inputs=False) for _ in range(2)]
    print_row(
        command.place,
        start_cell(cold, COLD_TARGET_MS),
        start_cell(warm, WARM_TARGET_MS),
        " / ".join(f"{report['new_shape']['first_run_ms']:.0f}" for report in resized),
        f"{error:.0e}",
        resized[0]["devices"][command.place],
    )


def measure(arguments: argparse.Namespace) -> None:
    model = model_set.gather(MODEL, arguments.folder)
    references = Command(arguments.build, model, "host", arguments.scratch / "host").outputs()

    print(METHOD)
    print_titles(
        *("place", f"cold, under {COLD_TARGET_MS}", f"warm, under {WARM_TARGET_MS}"),
        *("new size", "error", "device"),
    )
    for layout, precision in product(LAYOUTS, arguments.precisions):
        place = f"opencl:{precision}:{layout}"
        with noting_failure(place, "start"):
            caches = arguments.scratch / f"start-{precision}-{layout}"
            command = Command(arguments.build, model, place, caches)
            measure_place(command, references, precision, arguments.rounds)
