"""Models that have no peer here, each beside the least time that the card allows."""

import argparse
from functools import partial
from itertools import product

import gpu_engine
import gpu_torch
import liboarlock
import model_set
import numpy as np
from gpu_cases import noting_failure, take_turns
from gpu_engine import Engine, Job
from tables import print_row, print_titles

MODELS = ["yolov3_tiny", "ppocr_v3_det", "minilm"]
METHOD = """
A floor is the larger of two times. Arithmetic: the plan's multiply-adds at the peak, which is that
of a PyTorch product of two matrices of side {side}. Launches: one for each step on the device that
is no view, at the least time that oar_runtime_measure finds for one more small op in a row.
Steps elsewhere are transfers and ops on the CPU. Errors are against the host plugin."""


def measure_job(name: str, job: Job, peak: float, arguments: argparse.Namespace) -> None:
    with gpu_engine.start(job, arguments) as ask:
        facts = ask(Engine.describe)
        turns = {
            "device": partial(ask, Engine.time_on_device),
            "host": partial(ask, Engine.time_from_host),
        }
        times = take_turns(turns, arguments.rounds)
        launch_us = min(ask(Engine.launch_us) for _ in range(arguments.rounds))

    arithmetic = 2 * facts.multiply_adds / peak / 1e9
    launches = facts.launching_steps * launch_us / 1e3
    print_row(
        *(model_set.TITLES[name], job.precision, job.policy),
        *(f"{ms:.3f}" for ms in (times["device"], times["host"], max(arithmetic, launches))),
        f"{arithmetic:.3f} ({facts.multiply_adds / 1e9:.2f} G at {peak:.1f} TFLOP/s)",
        f"{launches:.3f} ({facts.launching_steps} of {launch_us:.1f} us)",
        *(facts.steps_elsewhere, f"{facts.error:.0e}", facts.device),
    )


def measure_model(name: str, peaks: dict[str, float], arguments: argparse.Namespace) -> None:
    model = model_set.gather(name, arguments.folder)
    inputs = [np.load(file) for file in model.input_files]
    host = liboarlock.Predictor(liboarlock.find(arguments.build), model.folder, places=b"host")
    host.borrow(*inputs)
    host.run()
    for policy, precision in product(arguments.policies, arguments.precisions):
        with noting_failure(name, precision, policy):
            job = Job(model.folder, inputs, host.outputs(), precision, policy, is_strict=False)
            measure_job(name, job, peaks[precision], arguments)


def measure(arguments: argparse.Namespace) -> None:
    peaks = {precision: gpu_torch.peak_teraflops(precision) for precision in arguments.precisions}
    print(METHOD.format(side=gpu_torch.MATRIX_SIDE))
    print_titles(
        *("model", "precision", "plan", "on the device", "host to host", "floor"),
        *("arithmetic", "launches", "steps elsewhere", "error", "device"),
    )
    for name in (name for name in MODELS if name in arguments.models):
        with noting_failure(name):
            measure_model(name, peaks, arguments)
