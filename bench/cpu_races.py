"""What the CPU benchmarks share: their options, and a race of engines on one model."""

import argparse
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cpu_engines
import liboarlock
import model_set
import numpy as np
from cpu_engines import Setup
from cpu_peers import OARLOCK, Entrant, Store
from cpu_report import DEFAULT, MEASURED, Race, is_ours
from liboarlock import POLICY_COST
from model_set import Model
from turns import TURN_MS, Ask, Failure, engine_process, take_turn

LEAST_ROUNDS = 7
ROUNDS_FOR_ALL = 2
HOPELESS = 1.5  # times the fastest peer's time
AVX2_VARIABLES = {
    "OARLOCK_X86_AVX": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "DNNL_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def describe_processor(field: str) -> str:
    return re.findall(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0]


def has_flag(flag: str) -> bool:
    return flag in describe_processor("flags").split()


def describe_machine(keeps_to_avx2: bool) -> dict[str, str]:
    has_avx512 = has_flag("avx512f") and not keeps_to_avx2
    return {
        "processor": describe_processor("model name"),
        "instructions": "AVX-512" if has_avx512 else "AVX2",
    }


def largest_error(outputs: list[bytes], references: list[bytes]) -> float:
    """Of an output, as docs/inspection.md defines it."""
    if list(map(len, outputs)) != list(map(len, references)):
        raise Failure("its outputs have other sizes")
    errors = []
    for pair in zip(outputs, references, strict=True):
        output, reference = (np.frombuffer(data, np.float32).astype(np.float64) for data in pair)
        norm = max(float(np.linalg.norm(reference)), 0.001 * reference.size**0.5)
        errors.append(np.linalg.norm(output - reference) / norm)
    return float(np.max(errors))


def measured(ours: Entrant, arguments: argparse.Namespace) -> Entrant:
    seconds = arguments.measure_seconds or 0
    return ours.set(policy=POLICY_COST, measuring=0, measuring_seconds=seconds)


def our_plans(arguments: argparse.Namespace, default: Entrant = OARLOCK) -> dict[str, Entrant]:
    if arguments.no_measure:
        return {DEFAULT: default}
    return {DEFAULT: default, MEASURED: measured(default, arguments)}


class Track(ExitStack):
    """The engines of one race. They live until it is closed."""

    def __init__(self, model: Model, threads: int, arguments: argparse.Namespace) -> None:
        super().__init__()
        self.model, self.arguments = model, arguments
        self.race = Race(model.name, threads)
        self.engines: dict[str, Ask] = {}

    def empty_folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def launch(self, entrant: Entrant, cache: Path | None = None) -> Ask:
        arguments, threads = self.arguments, self.race.threads
        if arguments.avx2 and not entrant.can_keep_to_avx2 and has_flag("avx512f"):
            raise Failure("it cannot be held to AVX2")
        variables = dict(AVX2_VARIABLES) if arguments.avx2 else {}
        if entrant.engine is cpu_engines.Oarlock:
            python = Path(sys.executable)
            variables["OARLOCK_CACHE_DIR"] = str(cache or self.empty_folder())
        else:
            python = arguments.store.python(entrant.environment)
            variables["OMP_NUM_THREADS"] = str(threads)
        folder = arguments.store.converted(self.model, entrant.form)
        library = liboarlock.find(arguments.build)
        setup = Setup(folder, self.model.input_files, threads, library, entrant.settings)
        make = partial(cpu_engines.start, entrant.engine, setup)
        return self.enter_context(engine_process(make, python, variables))

    def enter(
        self,
        name: str,
        entrant: Entrant,
        find_error: Callable[[Ask], float],
        cache: Path | None = None,
    ) -> None:
        """A peer that fails is noted. If Oarlock does, the benchmark ends."""
        try:
            ask = self.launch(entrant, cache)
            entry = ask(cpu_engines.read_figures) | {"error": find_error(ask)}
            if is_ours(name):
                entry["multiply_adds"] = dict(ask(liboarlock.Predictor.multiply_adds))
        except Failure as failure:
            if is_ours(name):
                sys.exit(f"{name} on {self.model.name}: {failure}")
            self.race.failures[name] = str(failure)
        else:
            self.race.entries[name], self.engines[name] = entry, ask

    def take_turns(self) -> Race:
        race, engines = self.race, self.engines
        turn = partial(take_turn, ms=self.arguments.turn_ms)
        for done in range(1, self.arguments.rounds + 1):
            for name, ask in engines.items():
                race.entries[name].setdefault("times_ms", []).append(ask(turn))
            if done == ROUNDS_FOR_ALL and race.peers:
                limit = HOPELESS * min(median(race.times(name)) for name in race.peers)
                engines = {
                    name: ask
                    for name, ask in engines.items()
                    if is_ours(name) or min(race.times(name)) <= limit
                }
        return race


def run_races(
    names: list[str], enter_all: Callable[[Track], None], arguments: argparse.Namespace
) -> list[dict[str, Any]]:
    """A race for each model and thread count, in the form that is saved."""
    races = []
    for model in [model_set.gather(name, arguments.folder.resolve()) for name in names]:
        for threads in arguments.threads:
            with Track(model, threads, arguments) as track:
                enter_all(track)
                race = track.take_turns()
            times = ", ".join(f"{name} {race.cell(name, 'times_ms')}" for name in race.entries)
            print(f"{model.name}, threads: {threads}: {times}", file=sys.stderr)
            races.append(vars(race))
    return races


def parse_arguments(
    parser: argparse.ArgumentParser, stem: str, names: list[str] = model_set.NAMES
) -> argparse.Namespace:
    """Adds the shared options first. The results are saved as BUILD/STEM.json."""
    model_set.add_arguments(parser, names)
    liboarlock.add_argument(parser)
    add = parser.add_argument
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=LEAST_ROUNDS)
    add("--turn-ms", type=float, default=TURN_MS, help="the least time of a turn")
    add("--measure-seconds", type=float, help="the most that Oarlock may measure a plan for")
    add("--json", type=Path, help=f"for the results; default: BUILD/{stem}.json")
    add("--saved", action="store_true", help="time nothing, and report the results of --json")
    arguments = parser.parse_args()

    arguments.threads = sorted(set(arguments.threads))
    cores = len(os.sched_getaffinity(0))
    if arguments.rounds < LEAST_ROUNDS:
        parser.error(f"--rounds must be at least {LEAST_ROUNDS}")
    if not arguments.saved and not all(1 <= threads <= cores for threads in arguments.threads):
        parser.error(f"--threads must be from 1 to {cores}, the number of cores")
    arguments.json = arguments.json or arguments.build / f"{stem}.json"
    if not (arguments.json if arguments.saved else arguments.json.parent).exists():
        parser.error(f"{arguments.json} cannot be opened")
    folder = arguments.peers_folder or arguments.build / "peers"
    arguments.store = Store(folder.resolve(), arguments.preinstalled)
    return arguments


def add_peer_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--avx2", action="store_true", help="hold the engines to AVX2")
    add("--no-measure", action="store_true", help="time only Oarlock's default plan")
    add("--peers-folder", type=Path, help="for installations and conversions; default: BUILD/peers")
    add("--preinstalled", action="store_true", help="use the peers of this Python")


def obtain_results(
    run: Callable[[argparse.Namespace], dict[str, Any]], arguments: argparse.Namespace
) -> dict[str, Any]:
    """Runs the races and saves the results, unless they are `--saved`."""
    if not arguments.saved:
        results = describe_machine(arguments.avx2) | run(arguments)
        arguments.json.write_text(json.dumps(results, indent=1))
    results = json.loads(arguments.json.read_text())
    results["machine"] = f"{results['processor']}, {results['instructions']}"
    return results
