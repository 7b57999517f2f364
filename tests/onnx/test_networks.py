"""Whole ONNX models against ONNX Runtime, on every place."""

import numpy as np
import onnx
import pytest
from command import FULL, compute_steps, error, is_on, run, tolerance
from fixtures import require_place, unavailable
from huggingface_hub import hf_hub_download
from onnx_models import run_onnx_runtime
from PIL import Image

# The folder, the input, its pictures, and their channels, height and width. A model whose shapes
# are fixed inside it has one size.
PICTURE_CASES = [
    ("onnx_mnist", "Input3", ["text_cls.jpg"], (1, 28, 28)),
    ("onnx_picodet_xs", "image", ["astronaut.png"], (3, 416, 416)),
    ("onnx_ppocr_v2_cls", "x", ["en_rec.jpg"], (3, 32, 960)),
    ("onnx_ppocr_v2_cls", "x", ["text_cls.jpg", "chelsea.png"], (3, 48, 192)),
    ("onnx_super_resolution", "input", ["chelsea.png"], (1, 224, 224)),
    ("onnx_ultraface", "input", ["astronaut.png"], (3, 240, 320)),
]
if FULL:
    PICTURE_CASES += [
        ("onnx_super_resolution", "input", ["chelsea.png", "astronaut.png"], (1, 224, 224))
    ]


def pictures(models, names, shape):
    channels, height, width = shape
    opened = [Image.open(models / "images" / name) for name in names]
    resized = [
        image.convert("L" if channels == 1 else "RGB").resize((width, height)) for image in opened
    ]
    batch = np.stack([np.atleast_3d(image).transpose(2, 0, 1) for image in resized])
    return (batch / 127.5 - 1).astype(np.float32)


def expected_outputs(model, inputs, scratch):
    """ONNX Runtime holds an input to its declared shape, so its copy declares none."""
    copy = onnx.load(model)
    for value in (*copy.graph.input, *copy.graph.output):
        if value.name in inputs or value in copy.graph.output:
            value.type.tensor_type.ClearField("shape")
    copy.graph.ClearField("value_info")
    onnx.save(copy, scratch / "open.onnx")
    return run_onnx_runtime(scratch / "open.onnx", inputs)


def check_model(model, inputs, expected, place, view=np.asarray):
    """Gives the outputs, having checked them and where they were computed."""
    outputs = run(model, inputs, place)
    errors = [error(view(a), view(b)) for a, b in zip(outputs, expected, strict=True)]
    print(f"error {max(errors):.1e}")
    assert max(errors) <= tolerance(place), errors

    # Products may leave a place only for a device's limit on the sides of an image.
    products = [step for step in compute_steps(model, inputs, place) if step["multiply_adds"]]
    elsewhere = [step["reason"] for step in products if not is_on(step, place)]
    assert len(elsewhere) < len(products)
    assert all("needs an image of" in reason for reason in elsewhere), elsewhere
    return outputs


def undo_root(tensor):
    """PicoDet's scores are roots of sigmoids. ONNX Runtime's sigmoid of -14 is a tenth off, which
    is nothing until its root is taken."""
    return tensor**2 if tensor.shape[-1] == 80 else tensor


@pytest.mark.parametrize(
    "name, input_name, images, shape",
    PICTURE_CASES,
    ids=[f"{name}-{len(images)}x{shape[1]}x{shape[2]}" for name, _, images, shape in PICTURE_CASES],
)
def test_a_trained_model_agrees(models, name, input_name, images, shape, place, tmp_path):
    [file] = (models / name).glob("*.onnx")
    inputs = {input_name: pictures(models, images, shape)}
    view = np.asarray if "fp16" in place else undo_root
    check_model(models / name, inputs, expected_outputs(file, inputs, tmp_path), place, view)


@pytest.fixture(scope="module")
def minilm():
    try:
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as problem:
        unavailable(f"all-MiniLM-L6-v2 cannot be downloaded: {problem}")


def sentences(lengths):
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    return {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * mask}


@pytest.mark.parametrize("lengths", [(12, 5), (128,)] if FULL else [(12, 5)], ids=str)
def test_minilm_agrees(minilm, lengths, place):
    inputs = sentences(lengths)
    check_model(minilm, inputs, run_onnx_runtime(minilm, inputs), place)


@pytest.mark.parametrize("buffers", ["opencl:fp32:nhwc", "opencl:fp16:nhwc"])
def test_minilm_runs_wholly_on_opencl_buffers_even_with_an_empty_sentence(minilm, buffers):
    inputs = sentences((12, 5, 0))
    steps = compute_steps(minilm, inputs, require_place(buffers), "--strict")
    assert all(is_on(step, buffers) for step in steps)
    assert sum(step["kernel"] == "attention" for step in steps) == 6
    check_model(minilm, inputs, run_onnx_runtime(minilm, inputs), buffers)
