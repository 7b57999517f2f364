"""The OpenCL plugin against PyTorch with cuDNN, on the same networks and the same card."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import gpu_engine
import gpu_torch
from gpu_cases import PRECISIONS, checked_error, noting_failure, print_mean, take_turns
from gpu_engine import Engine, Job
from model_set import TITLES
from tables import print_row, print_titles
from turns import Ask, Failure

MODELS = ["resnet50", "mobilenet_v2"]
TARGETS = {1: 1.2, 32: 0.9}  # by batch


@dataclass
class Case:
    name: str
    batch: int
    network: Any
    job: Job

    @cached_property
    def peer(self) -> gpu_torch.Peer:
        return gpu_torch.best_peer(self.network, self.job.inputs[0], self.job.precision)


def make_cases(name: str, arguments: argparse.Namespace) -> Iterator[Case]:
    network = gpu_torch.seeded_network(name)
    file = gpu_torch.export(network, arguments.scratch / f"{name}.onnx")
    for batch in arguments.batches:
        x = gpu_torch.pictures(batch, seed=1)
        y = gpu_torch.reference(network, x)
        for precision in arguments.precisions:
            yield Case(name, batch, network, Job(file, [x], [y], precision, "untuned"))


def race(case: Case, policy: str, ask: Ask, rounds: int) -> float:
    """Prints a row, and returns how many times as fast Oarlock is with the data on the device."""
    facts, peer, job = ask(Engine.describe), case.peer, case.job
    peer_error = checked_error(
        [peer.run_on_device(), peer.run_from_host()], [*job.references] * 2, job.precision
    )
    turns: dict[str, Callable[[], float]] = {
        "ours": partial(ask, Engine.time_on_device),
        "theirs": peer.time_on_device,
        "ours from the host": partial(ask, Engine.time_from_host),
        "theirs from the host": peer.time_from_host,
    }
    ours, theirs, ours_from_host, theirs_from_host = take_turns(turns, rounds).values()
    print_row(
        *(TITLES[case.name], job.precision, case.batch, policy),
        *(f"{ours:.3f}", f"{theirs:.3f} ({peer.layout})", f"{theirs / ours:.2f}"),
        f"{ours_from_host:.3f} / {theirs_from_host:.3f}",
        f"{facts.error:.0e} / {peer_error:.0e}",
        *(facts.launching_steps, f"{facts.first_run_seconds:.1f}", facts.device),
    )
    return theirs / ours


def race_untuned(cases: list[Case], arguments: argparse.Namespace) -> Iterator[tuple[int, float]]:
    """All engines compile at once, and nothing is timed until the last is ready."""
    with ExitStack() as engines:
        asks = [engines.enter_context(gpu_engine.start(case.job, arguments)) for case in cases]
        for ask in asks:
            with suppress(Failure):  # it fails again in its turn
                ask(Engine.describe)
        for case, ask in zip(cases, asks, strict=True):
            with noting_failure(case.name, case.job.precision, case.batch, "untuned"):
                yield case.batch, race(case, "untuned", ask, arguments.rounds)


def race_tuned(cases: list[Case], arguments: argparse.Namespace) -> Iterator[tuple[int, float]]:
    """Each engine has the card to itself while it times its kernels."""
    for case in cases:
        with (
            noting_failure(case.name, case.job.precision, case.batch, "tuned"),
            gpu_engine.start(replace(case.job, policy="tuned"), arguments) as ask,
        ):
            yield case.batch, race(case, "tuned", ask, arguments.rounds)


def measure(arguments: argparse.Namespace) -> None:
    cases: list[Case] = []
    for name in (name for name in MODELS if name in arguments.models):
        with noting_failure(name):
            cases += make_cases(name, arguments)

    print(f"\nAgainst {gpu_torch.describe()}, replayed as a CUDA graph. Each run is waited for.")
    print("Pairs are Oarlock / PyTorch. Errors are against PyTorch at fp32.")
    print_titles(
        *("model", "precision", "batch", "plan", "on the device", "PyTorch", "ratio"),
        *("host to host", "error", "steps", "first run, s", "device"),
    )
    ratios = defaultdict(list)
    for policy in arguments.policies:
        for batch, ratio in (race_tuned if policy == "tuned" else race_untuned)(cases, arguments):
            ratios[batch, policy].append(ratio)
    print()
    for batch, policy in product(arguments.batches, arguments.policies):
        title, count = f"Batch {batch}, {policy}", len(MODELS) * len(PRECISIONS)
        print_mean(title, ratios[batch, policy], count, TARGETS.get(batch))
