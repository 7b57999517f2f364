#!/usr/bin/env python3
"""Places a model's ops by an integer program, in place of Oarlock's solver, and runs the plan.

    solve.py FOLDER MODEL [OPTION...]

The options, such as --places and --input, go to `oarlock plan` and to `oarlock run`. FOLDER gets
problem.json, plan.json and the outputs. $OARLOCK names the command. docs/placement.md describes
the problem and both files.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

Json = dict[str, Any]
Terms = list[tuple[int, float]]  # variables and their coefficients


class Program:
    """The least cost over variables from 0 to 1."""

    def __init__(self) -> None:
        self.variables: list[tuple[float, float, bool]] = []
        self.entries: list[tuple[float, int, int]] = []
        self.ranges: list[tuple[float, float]] = []

    def variable(self, cost: float | None = 0, is_whole: bool = True) -> int:
        """A cost of None forbids it."""
        self.variables.append((cost or 0, cost is not None, is_whole))
        return len(self.variables) - 1

    def require(self, terms: Terms, low: float = 0, high: float = float("inf")) -> None:
        self.entries += [(factor, len(self.ranges), variable) for variable, factor in terms]
        self.ranges.append((low, high))

    def solve(self) -> Any:
        costs, limits, integrality = zip(*self.variables, strict=True)
        factors, rows, columns = zip(*self.entries, strict=True)
        matrix = coo_array((factors, (rows, columns)), shape=(len(self.ranges), len(costs)))
        result = milp(
            costs,
            integrality=integrality,
            bounds=Bounds(0, limits),
            constraints=LinearConstraint(matrix, *zip(*self.ranges, strict=True)),
            options={"mip_rel_gap": 0},
        )
        if not result.success:
            sys.exit(f"no plan: {result.message}")
        return result


def add_tree(program: Program, chart: Json, made: dict[int, Terms], read: dict[int, Any]) -> None:
    """One flow runs to each form that is read. A conversion is paid once for all of them."""
    dtypes = [form["dtype"] for form in chart["forms"]]
    paid = [(step, program.variable(step["cost_us"])) for step in chart["conversions"]]

    for step, is_paid in paid:  # what was rounded away cannot come back
        held = dtypes[step["from"]]
        if held not in (dtypes[step["to"]], dtypes[0]):
            sources = [term for form in made if dtypes[form] == held for term in made[form]]
            program.require([*sources, (is_paid, -1)])

    for target, readers in read.items():
        wanted = program.variable(is_whole=False)
        for candidates in readers.values():
            program.require([(wanted, 1), *((candidate, -1) for candidate in candidates)])
        balance = {form: list(made.get(form, [])) for form in range(len(dtypes))}
        balance[target].append((wanted, -1))
        for step, is_paid in paid:
            flow = program.variable(is_whole=False)
            program.require([(is_paid, 1), (flow, -1)])
            balance[step["from"]].append((flow, -1))
            balance[step["to"]].append((flow, 1))
        for terms in balance.values():
            program.require(terms)


def choose(stage: Json) -> tuple[list[Json], float]:
    """The candidates of the cheapest plan, and its cost. Variable i is candidate i."""
    program = Program()
    covers: list[Terms] = [[] for _ in stage["ops"]]
    made: list[dict[int, Terms]] = [defaultdict(list) for _ in stage["tensors"]]
    # By tensor, form and op. At most one candidate of an op is chosen, so their sum is a bound.
    read: list[Any] = [defaultdict(lambda: defaultdict(set)) for _ in stage["tensors"]]

    for candidate in stage["candidates"]:
        chosen = program.variable(candidate["cost_us"])
        for op in candidate["ops"]:
            covers[op].append((chosen, 1))
        for use in candidate["outputs"]:
            made[use["tensor"]][use["form"]].append((chosen, 1))
        for use in candidate["inputs"]:
            read[use["tensor"]][use["form"]][candidate["ops"][0]].add(chosen)

    application = program.variable()  # which writes the inputs and reads the outputs
    for terms in [*covers, [(application, 1.0)]]:
        program.require(terms, 1, 1)
    for index, tensor in enumerate(stage["tensors"]):
        if tensor["producer"] is None:
            made[index][tensor.get("input_form", 0)].append((application, 1))
        if tensor["is_output"]:
            read[index][0][None].add(application)
        if tensor.get("output_form"):
            read[index][tensor["output_form"]][None].add(application)
        add_tree(program, stage["charts"][tensor["chart"]], made[index], read[index])

    result = program.solve()
    return [c for i, c in enumerate(stage["candidates"]) if result.x[i] > 0.5], result.fun


def describe(stage: Json, candidate: Json) -> Json:
    def forms(uses: list[Json]) -> list[str]:
        charts = [stage["charts"][stage["tensors"][use["tensor"]]["chart"]] for use in uses]
        return [
            chart["forms"][use["form"]]["name"] for chart, use in zip(charts, uses, strict=True)
        ]

    return {
        "nodes": [stage["ops"][op]["id"] for op in candidate["ops"]],
        "place": candidate["place"],
        "candidate": candidate["name"],
        "inputs": forms(candidate["inputs"]),
        "outputs": forms(candidate["outputs"]),
    }


def make_plan(problem: Json) -> Json:
    plan = {**problem, "format": "oarlock plan", "predicted_ms": 0, "stages": []}
    for stage in problem["stages"]:
        chosen, cost_us = choose(stage)
        steps = [describe(stage, candidate) for candidate in chosen]
        plan["stages"].append({"graph": stage["graph"], "steps": steps})
        plan["predicted_ms"] += cost_us / 1000
    return plan


def oarlock(*words: object, quiet: bool = False) -> None:
    line = [os.environ.get("OARLOCK", "oarlock"), *map(str, words)]
    if status := subprocess.run(line, stdout=subprocess.DEVNULL if quiet else None).returncode:
        sys.exit(status)


def main(folder: Path, model_and_options: list[str]) -> None:
    problem_file, plan_file = folder / "problem.json", folder / "plan.json"

    folder.mkdir(parents=True, exist_ok=True)
    oarlock("plan", *model_and_options, "--export-problem", problem_file, quiet=True)
    plan = make_plan(json.loads(problem_file.read_bytes()))
    plan_file.write_text(json.dumps(plan, indent=1))
    print(f"the cheapest plan is predicted to take {plan['predicted_ms']:.3f} ms", flush=True)
    oarlock("run", *model_and_options, "--plan", plan_file, "-o", folder)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
