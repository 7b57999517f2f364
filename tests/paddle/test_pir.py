"""What only Paddle 3's format has: its versions, its names, and the models that come in it."""

import json
import shutil

import numpy as np
import paddle
import pytest
from command import FULL, PLACES, compute_steps, error, oarlock, refusal, run
from fixtures import require_place
from paddle.nn import functional
from programs import exported, intermediates, save_weights, store_weights
from test_models import CENTRED, IMAGENET, assert_agree, assert_computes_on, picture

pytestmark = pytest.mark.pir

# ---- Models ----


@pytest.mark.parametrize("image, size", [("text_cls.jpg", (80, 160)), ("chelsea.png", (48, 96))])
def test_the_text_line_classifier_agrees_with_paddle(models, image, size, place):
    model = models / "pir_textline_ori"
    inputs = {"x": picture(models / "images" / image, IMAGENET, size)}
    names, expected = intermediates(model / "inference", inputs, every=25)
    assert_agree(run(model, inputs, place, names), expected, place)
    assert_computes_on(place, compute_steps(model, inputs, place))


# For each model, two sizes, and the gain with which its signal neither fades nor explodes.
OCR_V5 = {"det": ([(64, 96), (96, 160)], 1.4), "rec": ([(48, 96), (48, 168)], 1.6)}


def seeded_weight(random, name, shape, gain):
    if len(shape) == 2:
        return random.normal(0, shape[0] ** -0.5, shape)
    if len(shape) > 2:
        return random.normal(0, gain / np.prod(shape[1:]) ** 0.5, shape)
    is_offset = ".b_" in name or ".w_1" in name  # a bias or a mean
    return random.uniform(-0.1, 0.1, shape) + (not is_offset)


@pytest.fixture(scope="module", params=OCR_V5)
def seeded_ocr(request, models, tmp_path_factory):
    sizes, gain = OCR_V5[request.param]
    model = tmp_path_factory.mktemp(request.param) / "inference"
    shutil.copy(models / f"pir_ppocr_v5_{request.param}_graph" / "inference.json", model.parent)

    paddle.enable_static()
    random, program = np.random.default_rng(1), paddle.static.Program()
    paddle.core.deserialize_pir_program(f"{model}.json", program)
    with paddle.static.scope_guard(paddle.static.Scope()):
        for op in program.global_block().ops:
            if op.name() == "builtin.parameter":
                name, shape = op.result(0).name, list(op.result(0).shape)
                store_weights({name: np.float32(seeded_weight(random, name, shape, gain))})
        save_weights(model, program)
    return model, sizes


@pytest.mark.parametrize("place", PLACES if FULL else ["cpu_onednn"])
def test_pp_ocr_v5_agrees_with_paddle_on_seeded_weights(models, seeded_ocr, place):
    require_place(place)
    model, sizes = seeded_ocr
    for size in sizes:
        images = [models / "images" / name for name in ("en.jpg", "astronaut.png")]
        inputs = {"x": np.concatenate([picture(image, CENTRED, size) for image in images])}
        names, expected = intermediates(model, inputs, every=30)
        assert_agree(run(model, inputs, place, names), expected, place)
        assert error(*expected[0]) > 0.05  # the pictures' signal has reached the output

    # The scores of 18,385 characters are wider than an OpenCL image.
    steps = compute_steps(model, inputs, place)
    assert_computes_on(place, [step for step in steps if "needs an image" not in step["reason"]])


# ---- The format ----


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """It has the attributes that the versions have widened."""
    with exported(tmp_path_factory.mktemp("small"), native=True) as p:
        x = functional.conv2d(p.input([1, 2, 8, 8]), p.weight([4, 2, 3, 3]), p.weight([4]))
        x = functional.avg_pool2d(functional.leaky_relu(x, 0.25), 3, 2, 1)
        x = functional.pad(functional.interpolate(x, scale_factor=2), [1, 0, 0, 1], value=0.5)
        p.call(paddle.split, functional.softplus(functional.group_norm(x, 2), 2), 2, 1)
    return p


def rewritten(program, folder, **options):
    loaded = paddle.static.Program()
    paddle.core.deserialize_pir_program(f"{program.path}.json", loaded)
    paddle.core.serialize_pir_program(loaded, str(folder / "again.json"), **options)
    shutil.copy(f"{program.path}.pdiparams", folder / "again.pdiparams")
    return folder / "again.json"


@pytest.mark.parametrize(
    "options",
    [*({"pir_version": version} for version in range(5)), {"readable": True}, {"trainable": False}],
    ids=str,
)
def test_each_way_of_writing_a_program_is_read(small, tmp_path, options):
    file = rewritten(small, tmp_path, **options)
    version = json.loads(file.read_text())["base_code"]["version"]
    assert version == options.get("pir_version", 4)
    assert_agree(run(file, small.inputs, "host"), small.expected, "host")


def test_a_later_version_is_refused(small, tmp_path):
    assert "PIR version 5" in refusal(rewritten(small, tmp_path, pir_version=5), small.inputs)


def test_other_json_files_in_the_folder_are_passed_over(small, tmp_path):
    rewritten(small, tmp_path)
    (tmp_path / "config.json").write_text('{"Global": {"model_name": "again"}}')
    assert_agree(run(tmp_path, small.inputs, "host"), small.expected, "host")


def test_each_weight_may_have_a_file_of_its_own(tmp_path):
    with exported(tmp_path, native=True) as p:
        p.call(functional.linear, p.input([2, 3]), p.weight([3, 4]), p.weight([4]))
    with paddle.static.scope_guard(paddle.static.Scope()):
        store_weights(p.weights)
        program = p.results[0].block.program
        path = str(tmp_path / "separate" / "model")
        paddle.static.save_inference_model(
            path, p.feeds, p.results, None, program=program, separate_parameters=True
        )
    assert (tmp_path / "separate" / "weight_0").exists()
    assert_agree(run(tmp_path / "separate", p.inputs, "host"), p.expected, "host")


def test_inputs_and_outputs_keep_their_names_and_order(tmp_path):
    with exported(tmp_path, native=True) as p:
        first, second = p.input([2]), p.input([3])
        doubled = first * 2
        for result in (doubled, second, doubled):
            p.compare(result, "")
    info = json.loads(oarlock("info", p.path, "--json").stdout)
    assert [tensor["name"] for tensor in info["inputs"]] == ["input_0", "input_1"]
    assert [tensor["name"] for tensor in info["outputs"]] == [
        *("fetch_name_0", "input_1", "fetch_name_2")
    ]
    assert_agree(run(p.path, p.inputs, "host"), p.expected, "host")


def test_unknown_ops_and_control_flow_are_listed_at_once(tmp_path):
    with exported(tmp_path, native=True) as p:
        x = p.input([1])
        p.compare(paddle.static.nn.cond(x > 0, lambda: x + 1, lambda: x - 1), "")
        p.call(paddle.static.nn.while_loop, lambda y: y < 9, lambda y: [y + 1], [x])
        p.call(paddle.lgamma, x)
    assert "pd_op.if, pd_op.lgamma, pd_op.while" in refusal(p.path, p.inputs)
