"""Times a cold start against ONNX Runtime's, and shows how loading grows with a graph's size.

`models`: each start has a fresh process, the engines take turns, and outputs are compared first.
Figures are medians of the time to the first result and of the rise in peak memory (see
load_engines.py). `graphs`: the same for Oarlock alone, on generated graphs of tiny tensors.
Exits with 1 if ONNX Runtime needs less time or memory, or if ten times the nodes take over 15 times
as long.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

import graphs
import liboarlock
import model_set
import numpy as np
import onnx
from load_engines import ENGINES, Tensors
from model_set import ROOT, TITLES, model_file
from tables import print_row, print_titles
from turns import ENVIRONMENT

MODELS = ["onnx_picodet_xs", "onnx_ultraface", "onnx_super_resolution", "minilm"]
NODE_COUNTS = (1_000, 10_000, 100_000)
MOST_ERROR = 1e-3  # PicoDet takes roots of tiny sigmoids, which ONNX Runtime only approximates
MOST_GROWTH = 15

Figures = dict[str, float]


class Starter:
    def __init__(self, folder: Path, library: Path, rounds: int) -> None:
        self.folder, self.library, self.rounds = folder, library, rounds

    def start(self, engine: str, model: Path, threads: int) -> tuple[Figures, np.ndarray]:
        inputs, output = self.folder / "inputs.npz", self.folder / "output.npy"
        words = [
            ROOT / "bench/load_engines.py",
            engine,
            model,
            inputs,
            threads,
            self.library,
            output,
        ]
        printed = subprocess.check_output([sys.executable, *map(str, words)], env=ENVIRONMENT)
        return json.loads(printed), np.load(output)

    def medians(
        self, engines: list[str], model: Path, inputs: Tensors, threads: int
    ) -> list[Figures]:
        np.savez(self.folder / "inputs.npz", *inputs)
        outputs = [self.start(engine, model, threads)[1] for engine in engines]
        error = np.linalg.norm(outputs[0] - outputs[-1]) / np.linalg.norm(outputs[-1])
        if not error <= MOST_ERROR:
            sys.exit(f"the engines differ by {error:.1e} on {model}, so nothing is timed")

        turns = [[self.start(e, model, threads)[0] for e in engines] for _ in range(self.rounds)]
        return [
            {key: median(figures[key] for figures in starts) for key in starts[0]}
            for starts in zip(*turns, strict=True)
        ]


def compare_models(starter: Starter, arguments: argparse.Namespace) -> bool:
    met = True
    print_titles("model", "threads", "ms", "ONNX Runtime", "MiB", "ONNX Runtime", "its import")
    for name in arguments.models:
        gathered = model_set.gather(name, arguments.folder)
        model, inputs = model_file(gathered.folder), list(map(np.load, gathered.input_files))
        for threads in arguments.threads:
            ours, theirs = starter.medians(list(ENGINES), model, inputs, threads)
            cells = [f"{figures[key]:.1f}" for key in ("ms", "MiB") for figures in (ours, theirs)]
            apart = f"{theirs['import ms']:.0f} ms, {theirs['import MiB']:.0f} MiB"
            print_row(TITLES[name], threads, *cells, apart)
            met &= ours["ms"] <= theirs["ms"] and ours["MiB"] <= theirs["MiB"]
    return met


def time_graph(starter: Starter, make: Callable[[int], list[onnx.NodeProto]], count: int) -> float:
    model, x = starter.folder / "graph.onnx", np.random.default_rng(0).random(graphs.SHAPE, "f")
    graphs.save(make(count), model)
    return starter.medians(["Oarlock"], model, [x], 1)[0]["ms"]


def compare_graphs(starter: Starter, arguments: argparse.Namespace) -> bool:
    met = True
    print_titles("graph", *(f"{count:,} nodes, ms" for count in NODE_COUNTS))
    for make in (graphs.chain, graphs.wide):
        times = [time_graph(starter, make, count) for count in NODE_COUNTS]
        print_row(make.__name__, *(f"{ms:.0f}" for ms in times))
        met &= all(larger <= MOST_GROWTH * smaller for smaller, larger in pairwise(times))
    return met


PARTS = {"models": compare_models, "graphs": compare_graphs}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    model_set.add_arguments(parser, MODELS)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    liboarlock.add_argument(parser)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        starter = Starter(Path(folder), liboarlock.find(arguments.build), arguments.rounds)
        met = [PARTS[part](starter, arguments) for part in arguments.parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
