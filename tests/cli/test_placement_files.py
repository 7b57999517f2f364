"""Exported problems and plans: stored ones, and those of examples/placement."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
from command_runner import (
    OARLOCK,
    ROOT,
    SHAPES,
    STAR,
    call,
    error,
    failure,
    report,
    run_to,
    star_scores,
)

STORED = ROOT / "tests/cli/stored"
PLACES = "opencl:fp32:image,cpu_onednn,host"


def read(path):
    return json.loads(path.read_bytes())


def test_a_plan_of_format_1_still_runs_where_it_says(tmp_path):
    """Users keep such files, so these two are never made anew."""
    stored = STORED / "shapes_plan_1.json"
    scores = run_to(tmp_path, SHAPES, "-i", STAR, "--plan", stored)
    call("plan", SHAPES, "-i", STAR, "--plan", stored, "-o", tmp_path / "again.json")
    again = read(tmp_path / "again.json")

    assert error(scores, star_scores()) < 1e-4
    assert again["model"] == read(stored)["model"]
    assert {step["place"].split(":")[0] for step in again["stages"][0]["steps"]} == {"host"}


def test_files_from_an_editor_in_folders_with_spaces_and_accents(tmp_path):
    folder = shutil.copytree(SHAPES, tmp_path / "mes mod\u00e8les, 1")
    edited = "\ufeff" + (STORED / "shapes_problem_1.json").read_text().replace("\n", "\r\n")
    (folder / "probl\u00e8me 1").write_bytes(edited.encode())
    assert report("solve", folder / "probl\u00e8me 1")["optimal"]

    plan = folder / "le plan \u00e9dit\u00e9"
    edited = "\ufeff" + (STORED / "shapes_plan_1.json").read_text().replace("\n", "\r\n")
    plan.write_bytes(edited.encode())
    line = folder, "-i", folder / "star.png", "--plan", plan, "--cache-dir", folder / "m\u00e9moire"
    assert error(run_to(folder / "r\u00e9sultats 1", *line), star_scores()) < 1e-4
    plan.write_text(edited, "utf-16")
    assert "is not UTF-8 text" in failure("run", *line)


def test_a_problem_of_format_1_is_solved_with_no_plugin_of_its_own(tmp_path):
    stored, plan = STORED / "shapes_problem_1.json", tmp_path / "plan.json"
    call("solve", stored, "-o", plan, env={**os.environ, "OARLOCK_PLUGIN_PATH": str(tmp_path)})
    places = {step["place"].split(":")[0] for step in read(plan)["stages"][0]["steps"]}

    assert read(plan)["optimal"] and "elsewhere" in places
    assert read(plan)["model"] == read(STORED / "shapes_plan_1.json")["model"]


@pytest.mark.parametrize(
    ("name", "shape", "places", "stages"),
    [
        ("ppocr_mobile_v2_cls", (1, 3, 48, 192), f"opencl:fp16:image,{PLACES}", 1),
        ("onnx_ultraface", (1, 3, 240, 320), PLACES, 1),
        ("blazeface", (1, 3, 128, 128), PLACES, 2),
    ],
)
def test_the_integer_program_finds_the_same_optimum(
    tmp_path, models, needs, name, shape, places, stages
):
    needs(places)
    np.save(tmp_path / "x.npy", np.random.default_rng(1).random(shape, np.float32))
    model = models / name, "-i", tmp_path / "x.npy"
    line = ROOT / "examples/placement/solve.py", tmp_path, *model, "--places", places
    call(*line, "--no-measure", program=sys.executable, env={**os.environ, "OARLOCK": str(OARLOCK)})
    call("solve", tmp_path / "problem.json", "-o", tmp_path / "ours.json")
    ours, theirs = read(tmp_path / "ours.json"), read(tmp_path / "plan.json")

    assert ours["optimal"] and len(ours["stages"]) >= stages
    assert theirs["predicted_ms"] == pytest.approx(ours["predicted_ms"], rel=1e-6)
    expected = run_to(tmp_path / "host", *model, "--places", "host")
    tolerance = 3e-2 if "fp16" in places else 1e-4
    assert error(np.load(tmp_path / "output_0.npy"), expected) < tolerance
