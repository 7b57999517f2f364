"""The image places from host to host, taking turns with another build's."""

import argparse
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import product

import model_set
import numpy as np
from gpu_cases import PRECISIONS, checked_error, noting_failure, print_mean, take_turns
from gpu_command import Command
from tables import print_row, print_titles

MODELS = ["resnet50", "mobilenet_v2", "ppocr_v3_det"]
TARGET = 1.5
RUNS = 50

Outputs = dict[Command, Future[list[np.ndarray]]]


def commands_for(name: str, place: str, arguments: argparse.Namespace) -> dict[str, Command]:
    model = model_set.gather(name, arguments.folder)
    builds = {"ours": arguments.build, "baseline": arguments.baseline}
    return {
        side: Command(build, model, place, arguments.cache / f"images-{side}")
        for side, build in builds.items()
        if build
    }


def run_all(names: list[str], arguments: argparse.Namespace) -> Outputs:
    """Everything compiles at once, before anything is timed."""
    outputs: Outputs = {}
    with ThreadPoolExecutor() as pool:
        for name in names:
            with noting_failure(name):
                commands = [commands_for(name, "host", arguments)["ours"]]
                for precision in arguments.precisions:
                    commands += commands_for(name, f"opencl:{precision}:image", arguments).values()
                outputs |= {command: pool.submit(command.outputs) for command in commands}
    return outputs


def median_ms(command: Command) -> float:
    return float(command.ask("bench", "--runs", RUNS)["median_ms"])


def race(name: str, precision: str, outputs: Outputs, arguments: argparse.Namespace) -> list[float]:
    """Prints a row. With a baseline, it returns how many times as fast this build is."""
    commands = commands_for(name, f"opencl:{precision}:image", arguments)
    references = outputs[commands_for(name, "host", arguments)["ours"]].result()
    errors = [checked_error(outputs[c].result(), references, precision) for c in commands.values()]
    turns = {side: partial(median_ms, command) for side, command in commands.items()}
    ours, *baseline = take_turns(turns, arguments.rounds).values()
    plan = commands["ours"].ask("plan")
    images = plan["memory"]["images"]
    print_row(
        *(model_set.TITLES[name], precision, f"{ours:.3f}"),
        *((f"{baseline[0]:.3f}", f"{baseline[0] / ours:.2f}") if baseline else ("-", "-")),
        f"{errors[0]:.0e}",
        f"{images['bytes'] / images['largest_live_set']:.1f}",
        next(step["device"] for step in plan["steps"] if step["place"].startswith("opencl")),
    )
    return [ms / ours for ms in baseline]


def measure(arguments: argparse.Namespace) -> None:
    names = [name for name in MODELS if name in arguments.models]
    outputs = run_all(names, arguments)
    ratios: list[float] = []

    print("\nThe image places at batch 1, host to host. Errors are against the host plugin.")
    print_titles(
        "model", "precision", "run", "baseline", "ratio", "error", "images / live set", "device"
    )
    for name, precision in product(names, arguments.precisions):
        with noting_failure(name, precision, "images"):
            ratios += race(name, precision, outputs, arguments)
    print()
    print_mean("Against the baseline", ratios, len(MODELS) * len(PRECISIONS), TARGET)
