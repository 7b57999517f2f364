"""Times the set of models on Oarlock and on six other engines, at fp32 and batch 1.

The peers are installed, and the models converted for them, on first use. Every output of each is
compared with Oarlock's, and then the engines take turns. docs/speed.md has the method.

Exits with 1 unless, at each thread count, the measured plan is 1.2 times as fast as each model's
fastest peer in the geometric mean and 0.95 times on every model, and the default plan takes at most
10% longer than the measured one.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cpu_chart
import cpu_engines
import liboarlock
import model_set
import numpy as np
from cpu_engines import Setup
from cpu_peers import PEERS, Store
from cpu_report import DEFAULT, MEASURED, Race, print_report
from model_set import ROOT, Model
from turns import Ask, Failure, engine_process, take_turn

OURS = {DEFAULT: cpu_engines.Oarlock, MEASURED: cpu_engines.MeasuredOarlock}
MOST_ERROR = 1e-3  # PicoDet takes roots of tiny sigmoids, which some peers only approximate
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


def measure_peak(*flags: str) -> float:
    """One core's multiply-adds per second."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "cpu_peak"
        source = ROOT / "bench/cpu_peak.c"
        subprocess.run(["cc", "-O2", "-march=native", *flags, source, "-o", program], check=True)
        return float(subprocess.check_output([program]))


def checked_error(outputs: list[bytes], references: list[bytes]) -> float:
    """The largest relative error of an output."""
    if list(map(len, outputs)) != list(map(len, references)):
        raise Failure("its outputs have other sizes")
    errors = []
    for pair in zip(outputs, references, strict=True):
        output, reference = (np.frombuffer(data, np.float32).astype(np.float64) for data in pair)
        errors.append(np.linalg.norm(output - reference) / np.linalg.norm(reference))
    error = float(np.max(errors))
    if not error <= MOST_ERROR:
        raise Failure(f"its outputs depart by {error:.0e}")
    return error


def launch(name: str, model: Model, threads: int, arguments: Any, stack: ExitStack) -> Ask:
    """Starts an engine, which lives as long as `stack`."""
    variables = dict(AVX2_VARIABLES) if arguments.avx2 else {}
    kind: type[cpu_engines.Engine]
    if name in OURS:
        kind, folder, python = OURS[name], model.folder, Path(sys.executable)
        variables["OARLOCK_CACHE_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
    else:
        peer, store = PEERS[name], arguments.store
        if (
            arguments.avx2
            and not peer.can_keep_to_avx2
            and "avx512f" in describe_processor("flags")
        ):
            raise Failure("it cannot be held to AVX2")
        kind, python = peer.engine, store.python(peer.environment)
        folder = store.converted(model, peer.form)
        variables["OMP_NUM_THREADS"] = str(threads)
    setup = Setup(folder, model.input_files, threads, arguments.library)
    make = partial(cpu_engines.start, kind, setup)
    return stack.enter_context(engine_process(make, python, variables))


def take_turns(engines: dict[str, Ask], rounds: int, race: Race) -> None:
    for done in range(1, rounds + 1):
        for name, ask in engines.items():
            race.entries[name].setdefault("times_ms", []).append(ask(take_turn))
        if done == ROUNDS_FOR_ALL and race.peers:
            limit = HOPELESS * min(median(race.times(name)) for name in race.peers)
            engines = {
                name: ask
                for name, ask in engines.items()
                if name in OURS or min(race.times(name)) <= limit
            }


def run_race(model: Model, threads: int, peak: float, arguments: argparse.Namespace) -> Race:
    print(f"{model.name}, threads: {threads}", file=sys.stderr)
    race = Race(model.name, threads)
    with ExitStack() as stack:
        engines, references = {}, None
        for name in (*OURS, *arguments.peers):
            try:
                ask = launch(name, model, threads, arguments, stack)
                figures, outputs = ask(cpu_engines.introduce)
                references = references or outputs
                race.entries[name] = figures | {"error": checked_error(outputs, references)}
                engines[name] = ask
            except Failure as failure:
                if name in OURS:
                    sys.exit(f"{name} on {model.name}: {failure}")
                race.failures[name] = str(failure)

        multiply_adds = engines[DEFAULT](liboarlock.Predictor.multiply_adds)
        race.floor_ms = multiply_adds / (peak * threads) * 1000
        take_turns(engines, arguments.rounds, race)
    return race


def run_races(arguments: argparse.Namespace) -> dict[str, Any]:
    arguments.library = liboarlock.find(arguments.build)
    folder = arguments.peers_folder or arguments.build / "peers"
    arguments.store = Store(folder.resolve(), arguments.preinstalled)
    models = [model_set.gather(name, arguments.folder.resolve()) for name in arguments.models]
    peak = measure_peak(*["-mno-avx512f"] * arguments.avx2)
    has_avx512 = "avx512f" in describe_processor("flags") and not arguments.avx2
    return {
        "processor": describe_processor("model name"),
        "instructions": "AVX-512" if has_avx512 else "AVX2",
        "peak_gflops": 2 * peak / 1e9,
        "peers": arguments.peers,
        "races": [
            vars(run_race(model, threads, peak, arguments))
            for model in models
            for threads in arguments.threads
        ],
    }


def parse_arguments() -> argparse.Namespace:
    peers = {name.lower().replace(" ", ""): name for name in PEERS}
    parser = argparse.ArgumentParser(description=__doc__)
    model_set.add_arguments(parser)
    liboarlock.add_argument(parser)
    add = parser.add_argument
    add("--peers", nargs="+", choices=peers, default=peers, metavar="NAME", help=", ".join(peers))
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=7)
    add("--avx2", action="store_true", help="hold the engines to AVX2")
    add("--peers-folder", type=Path, help="for installations and conversions; default: BUILD/peers")
    add("--preinstalled", action="store_true", help="use the peers of this Python")
    add("--json", type=Path, help="for the results; default: BUILD/cpu.json")
    add("--saved", action="store_true", help="time nothing, and report the results of --json")
    add("--chart", type=Path, help="draw the results as an SVG file, such as docs/speed.svg")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    arguments.peers = [peers[name] for name in arguments.peers]
    arguments.json = arguments.json or arguments.build / "cpu.json"
    if not (arguments.json if arguments.saved else arguments.json.parent).exists():
        parser.error(f"{arguments.json} cannot be opened")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if not arguments.saved:
        arguments.json.write_text(json.dumps(run_races(arguments), indent=1))
    results = json.loads(arguments.json.read_text())
    races = [Race(**race) for race in results["races"]]

    machine = f"{results['processor']}, {results['instructions']}"
    print(f"{machine}. One core's peak is {results['peak_gflops']:.0f} GFLOP/s.")
    is_met = print_report(races, results["peers"])
    if arguments.chart:
        arguments.chart.write_text(cpu_chart.draw(races, machine))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
