"""`bench --profile`, `bench --trace` and `check`."""

import itertools
import json
import os

import numpy as np
import pytest
from command_runner import BUILD, ROOT, SHAPES, SPLIT, STAR, call, failure, report, unavailable
from program_writer import Program, chain

HOUSING = ROOT / "examples/housing/train.pdmodel"
PLACES = ["cpu_onednn", "opencl:fp32", SPLIT]


def fault_of(*words, **options):
    done = call("check", *words, "--json", status=1, **options)
    return json.loads(done.stdout), done.stderr


def test_a_profile_has_the_steps_of_the_plan_and_adds_up(needs):
    needs(SPLIT)
    planned = report("plan", SHAPES, "--places", SPLIT)["steps"]
    profile = report("bench", SHAPES, "--places", SPLIT, "--profile", "--runs", 3)["profile"]
    steps = profile["steps"]

    keys = "name", "kernel", "place", "shape", "multiply_adds"
    assert [[s[key] for key in keys] for s in steps] == [[s[key] for key in keys] for s in planned]
    for step in (step for step in steps if step["multiply_adds"]):
        assert step["gflops"] == pytest.approx(2e-3 * step["multiply_adds"] / step["time_us"])
        assert step["timer"] == ("device" if step["place"].startswith("opencl") else "host")
    for parts in steps, profile["kernels"]:
        assert sum(part["time_us"] for part in parts) == pytest.approx(1e3 * profile["total_ms"])
        assert sum(part["share"] for part in parts) == pytest.approx(1)
    assert sum(kernel["steps"] for kernel in profile["kernels"]) == len(steps)

    text = call("bench", SHAPES, "--places", SPLIT, "--profile", "--runs", 1).stdout
    assert "GFLOP/s" in text and all(step["name"] in text for step in steps)


def test_a_trace_has_a_track_for_each_device(needs, tmp_path):
    needs(SPLIT)
    call("bench", SHAPES, "--places", SPLIT, "--runs", 1, "--trace", tmp_path / "trace")
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    steps = [event for event in events if event["ph"] == "X"]

    assert len(tracks) == 3
    for step in steps:
        assert tracks[step["tid"]].split(":")[0] == step["args"]["place"].split(":")[0]
    for step, following in itertools.pairwise(steps):
        assert following["ts"] == pytest.approx(step["ts"] + step["dur"])


def test_names_stay_text(tmp_path):
    name = 'a"\\\n\x1b[2J</script>%s'
    model = chain(tmp_path / "model", [4], ["relu"], name=name)
    profile = call("bench", model, "--profile", "--trace", tmp_path / "trace").stdout

    assert "\x1b" not in profile + call("check", model).stdout
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert events[-1]["args"]["name"] == f"{name}.0"
    assert report("check", model)["tensors"][-1]["id"] == f"{name}.0"


def test_bad_options_are_refused(tmp_path):
    assert "absent" in failure("bench", SHAPES, "--trace", tmp_path / "absent/trace")
    for bound in "0", "-1", "nan", "x":
        assert "--max-error" in failure("check", SHAPES, "--max-error", bound, status=2)


def test_a_step_of_training_is_inspected_with_its_gradients():
    counts = []
    for mode in [], ["--evaluate"]:
        steps = report("bench", HOUSING, "--profile", *mode)["profile"]["steps"]
        tensors = report("check", HOUSING, *mode)["tensors"]
        assert {tensor["step"] for tensor in tensors} == {None, *range(len(steps))}
        counts.append(len(steps))
    assert counts[0] > counts[1]


def test_a_planted_kernel_is_named(tmp_path):
    plugins = BUILD / "tests/places/plugins/.libs"
    if not (plugins / "planted.so").exists():
        unavailable("needs the test plugins, which `make check` builds")
    model = chain(tmp_path / "model", [1, 4, 256, 256], ["tanh", "relu", "tanh"])
    environment = {**os.environ, "OARLOCK_PLUGIN_PATH": str(plugins)}

    found, message = fault_of(model, "--places", "planted@1", env=environment)
    assert found["first_fault"]["finding"] == "bad conversion" and "planted_copy" in message

    program = Program()
    program.input("x", [4])
    program.variable("y", [4], "float32")
    program.op("scale", ["x"], "y", scale=2.0, bias=1.0)
    program.output("y")
    found, message = fault_of(program.save(model), "--places", "planted", env=environment)
    assert found["first_fault"]["finding"] == "departs" and "planted_linear" in message


def test_an_overflow_in_float16_is_named_once(needs, tmp_path):
    needs(SPLIT)
    np.save(tmp_path / "x.npy", np.float32([0, 1, 12, -2]))
    model = chain(tmp_path / "model", [4], ["relu", "exp", "sqrt", "sigmoid"])
    line = model, "-i", tmp_path / "x.npy", "--strict", "--places"
    found, message = fault_of(*line, "opencl:fp16:image")
    fault = found["first_fault"]

    assert (fault["name"], fault["finding"]) == ("x.1", "overflows")
    assert fault["reference_greatest"] == pytest.approx(np.exp(12))
    assert [t for t in found["tensors"] if t["finding"] != "agrees"] == [fault]
    assert "'x.1' on opencl:fp16:image" in message
    assert report("check", *line, "opencl:fp32")["first_fault"] is None


def test_the_tolerance_follows_the_precision_or_the_option(needs):
    needs(SPLIT)
    line = SHAPES, "-i", STAR, "--places", SPLIT
    assert {t["tolerance"] for t in report("check", *line)["tensors"][1:]} == {1e-4, 5e-3}
    assert fault_of(*line, "--max-error", 1e-5)[0]["first_fault"]["kind"] == "precision"


MODELS = [
    ("blazeface", "1x3x64x64"),
    ("ppocr_mobile_v2_cls", "1x3x48x96"),
    ("text_lstm_lod", "7x1"),
]
if os.environ.get("OARLOCK_TEST_FULL") == "1":
    MODELS += [
        ("face_mask_ssd", "1x3x260x260"),
        ("onnx_picodet_xs", "1x3x416x416"),
        ("onnx_ultraface", "1x3x240x320"),
        ("ppocr_mobile_v2_rec_en", "1x3x32x100"),
        ("ppocr_v3_det", "1x3x96x96"),
    ]


@pytest.mark.parametrize("places", PLACES)
@pytest.mark.parametrize(("name", "shape"), MODELS)
def test_sample_models_pass(models, needs, name, shape, places):
    needs(places)
    tensors = report("check", models / name, "--shape", shape, "--places", places)["tensors"]
    assert {tensor["finding"] for tensor in tensors} == {"agrees"}
    assert any((tensor["place"] or "").startswith(places.split(",")[0]) for tensor in tensors)
