"""Whole models, on real pictures, against Paddle Inference."""

import functools

import numpy as np
import paddle
import pytest
from command import (
    FULL,
    compute_steps,
    error,
    is_on,
    load_numbered,
    oarlock,
    run,
    tolerance,
    usable_plugins,
)
from conftest import unavailable
from PIL import Image
from programs import intermediates

pytestmark = pytest.mark.program_desc

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CENTRED = (0.5,) * 3, (0.5,) * 3
PLAIN = (0,) * 3, (1,) * 3

# The model, its picture, the picture's normalisation, and its height and width.
PICTURE_CASES = [
    ("ppocr_mobile_v2_cls", "text_cls.jpg", CENTRED, (48, 192)),
    ("ppocr_mobile_v2_cls", "chelsea.png", CENTRED, (48, 96)),  # its softmax is not saturated
    ("ppocr_v3_det", "en.jpg", IMAGENET, (64, 96)),
    ("ppocr_v3_det", "en.jpg", IMAGENET, (32, 160)),
    ("mtcnn/PNet", "astronaut.png", CENTRED, (12, 12)),
    ("mtcnn/PNet", "astronaut.png", CENTRED, (65, 48)),
    ("mtcnn/RNet", "astronaut.png", CENTRED, (24, 24)),
    ("mtcnn/ONet", "astronaut.png", CENTRED, (48, 48)),
    ("face_mask_ssd", "astronaut.png", PLAIN, (260, 260)),
]
if FULL:
    PICTURE_CASES += [
        ("ppocr_v3_det", "en.jpg", IMAGENET, (160, 480)),
        ("ppocr_v3_det", "en.jpg", IMAGENET, (640, 640)),
        ("mtcnn/PNet", "astronaut.png", CENTRED, (512, 512)),
    ]


def picture(path, normalisation, size):
    """Resized as the command does it: bilinear between pixel centres."""
    paddle.disable_static()
    pixels = np.asarray(Image.open(path).convert("RGB")).transpose(2, 0, 1)[None] / 255
    resized = paddle.nn.functional.interpolate(paddle.to_tensor(pixels), size, mode="bilinear")
    mean, deviation = np.reshape(normalisation, (2, 3, 1, 1))
    return ((resized.numpy() - mean) / deviation).astype(np.float32)


def paddle_config(model):
    if (model / "__params__").exists():
        return paddle.inference.Config(str(model / "__model__"), str(model / "__params__"))
    if (model / "__model__").exists():
        return paddle.inference.Config(str(model))
    prefix = model / "inference" if model.is_dir() else model
    return paddle.inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")


@functools.cache
def paddle_predictor(model):
    config = paddle_config(model)
    config.disable_glog_info()
    config.switch_ir_optim(False)
    return paddle.inference.create_predictor(config)


def paddle_outputs(model, tensor):
    predictor = paddle_predictor(model)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(tensor)
    predictor.run()
    return [
        predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()
    ]


def assert_agree(outputs, expected, place):
    errors = [error(out, reference) for out, reference in zip(outputs, expected, strict=True)]
    print(f"error {max(errors):.1e}")
    assert max(errors) <= tolerance(place), errors


def assert_computes_on(place, steps):
    there = sum(step["multiply_adds"] for step in steps if is_on(step, place))
    assert there >= 0.99 * sum(step["multiply_adds"] for step in steps) > 0


def check_model(model, tensor, place):
    """Checks the outputs, and where they were computed."""
    inputs = {paddle_predictor(model).get_input_names()[0]: tensor}
    outputs = run(model, inputs, place)
    assert_agree(outputs, paddle_outputs(model, tensor), place)
    assert_computes_on(place, compute_steps(model, inputs, place))


@pytest.mark.parametrize(
    "name, image, normalisation, size",
    PICTURE_CASES,
    ids=[f"{name}-{height}x{width}" for name, _, _, (height, width) in PICTURE_CASES],
)
def test_a_trained_model_agrees_with_paddle(models, name, image, normalisation, size, place):
    check_model(models / name, picture(models / "images" / image, normalisation, size), place)


def test_the_linear_model_agrees_with_paddle(models, place):
    features = np.loadtxt(models / "uci_housing" / "housing.data")[:, :13]
    scaled = (features - features.mean(axis=0)) / np.ptp(features, axis=0)
    for rows in (scaled, scaled[:1]):
        check_model(models / "fit_a_line", rows.astype(np.float32), place)


def test_a_batch_agrees_with_paddle(models, place):
    images = [models / "images" / name for name in ("text_cls.jpg", "en_rec.jpg", "en.jpg")]
    batch = np.concatenate([picture(image, CENTRED, (32, 100)) for image in images])
    check_model(models / "ppocr_mobile_v2_cls", batch, place)


def test_text_is_found_in_a_jpeg_on_two_plugins(models, tmp_path):
    if not {"opencl", "cpu_onednn"} <= usable_plugins():
        unavailable("this needs the plugins opencl and cpu_onednn")
    model, image = models / "ppocr_v3_det", models / "images" / "en.jpg"
    options = (
        "--shape 1x3x160x480 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 "
        "--places opencl:fp16:image,cpu_onednn"
    )
    oarlock("run", model, "-i", image, *options.split(), "-o", tmp_path / "out")

    outputs = load_numbered(tmp_path / "out", "output")
    assert_agree(outputs, paddle_outputs(model, picture(image, IMAGENET, (160, 480))), "fp16")
    assert 0.1 < np.mean(outputs[0] > 0.3) < 0.2


def test_fetched_tensors_agree_with_paddle(models, place):
    """Every fifth result of the file, which takes in tensors that fusion would remove."""
    model = models / "ppocr_mobile_v2_cls"
    inputs = {"x": picture(models / "images" / "text_cls.jpg", CENTRED, (48, 192))}

    names, expected = intermediates(model / "inference", inputs, every=5)
    assert len(names) > 30
    assert_agree(run(model, inputs, place, names), expected, place)
