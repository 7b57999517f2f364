"""Times the OpenCL plugin at batch 1, from a picture in host memory to outputs in host memory.

Outputs are compared with the host plugin's first. The places take turns, each in a new process,
and times are medians over the rounds. A cold first run starts with Oarlock's cache and the
driver's own both empty; a warm one has what the cold one left.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import liboarlock
import model_set
import numpy as np
from tables import print_row, print_titles

MODELS = ["resnet50", "mobilenet_v2", "ppocr_v3_det"]
SIZES = {name: model_set.PICTURES[name].height for name in MODELS}
MOST_ERROR = {"opencl:fp32:image": 1e-4, "opencl:fp16:image": 3e-2}
NORMALISATION = ("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225")
CACHE_VARIABLES = ("OARLOCK_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")


@dataclass(frozen=True)
class Job:
    command: Path
    model: Path
    picture: Path
    place: str
    caches: Path

    def ask(self, action: str, *options: object) -> Any:
        size = SIZES[self.model.name]
        words = [self.command, action, self.model, "-i", self.picture, *NORMALISATION]
        words += ["--shape", f"1x3x{size}x{size}", "--places", self.place, "--strict", "--json"]
        caches = {name: str(self.caches / name) for name in CACHE_VARIABLES}
        done = subprocess.run(
            [str(word) for word in (*words, *options)],
            env=os.environ | caches,
            stdout=subprocess.PIPE,
        )
        if done.returncode != 0:
            sys.exit(f"{self.model.name} failed on {self.place}")
        return json.loads(done.stdout)

    def output(self) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            self.ask("run", "-o", folder)
            return np.load(Path(folder) / "output_0.npy").astype(np.float64)


def checked_error(job: Job, reference: np.ndarray) -> float:
    norm = max(float(np.linalg.norm(reference)), 0.001 * reference.size**0.5)
    error = float(np.linalg.norm(job.output() - reference)) / norm
    if not error <= MOST_ERROR[job.place]:
        sys.exit(f"{job.model.name} on {job.place} departs from host by {error:.1e}")
    return error


def measure(jobs: list[Job], reference: np.ndarray, rounds: int, runs: int) -> None:
    """Prints a row for each job, all of one model."""
    size = SIZES[jobs[0].model.name]
    options = ("--runs", runs, "--new-shape", f"1x3x{size + 32}x{size - 32}")
    cold = {job: job.ask("bench", "--runs", 1) for job in jobs}
    errors = {job: checked_error(job, reference) for job in jobs}
    turns = [{job: job.ask("bench", *options) for job in jobs} for _ in range(rounds)]

    for job in jobs:
        images = job.ask("plan")["memory"]["images"]
        print_row(
            job.model.name,
            job.place,
            f"{median(turn[job]['median_ms'] for turn in turns):.2f}",
            f"{cold[job]['first_run_ms']:.0f}",
            f"{median(turn[job]['first_run_ms'] for turn in turns):.0f}",
            f"{median(turn[job]['new_shape']['first_run_ms'] for turn in turns):.0f}",
            f"{errors[job]:.0e}",
            f"{images['bytes'] / images['largest_live_set']:.1f}",
            cold[job]["devices"][job.place],
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    model_set.add_arguments(parser, MODELS)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--runs", type=int, default=100, help="timed runs in each round")
    liboarlock.add_argument(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    command, picture = arguments.build / "oarlock", model_set.SAMPLES / "images/en.jpg"
    for needed in (command, picture):
        if not needed.exists():
            sys.exit(f"{needed} is missing")

    titles = ["model", "place", "run", "cold first run", "warm first run", "new size"]
    titles += ["error", "images / live set", "device"]
    print("Times are in milliseconds.")
    print_titles(*titles)
    for name in arguments.models:
        model = model_set.gather(name, arguments.folder).folder
        with tempfile.TemporaryDirectory() as folder:
            host, *jobs = (
                Job(command, model, picture, place, Path(folder) / str(number))
                for number, place in enumerate(("host", *MOST_ERROR))
            )
            measure(jobs, host.output(), arguments.rounds, arguments.runs)


if __name__ == "__main__":
    main()
