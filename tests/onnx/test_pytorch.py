"""Networks that PyTorch exports, against ONNX Runtime. They need tests/requirements-full.txt."""

import functools

import pytest
from command import BUILD, error, tolerance
from onnx_models import run_onnx_runtime
from test_networks import check_model, pictures


@functools.cache
def export_from_pytorch(name):
    """With seeded weights, which lie in a data file beside the model, and an open batch."""
    import torch
    from torchvision import models

    torch.manual_seed(0)
    if name == "resnet18":
        network = models.resnet18()
    else:  # ViT-Ti/16, whose head starts as zeros
        network = models.VisionTransformer(224, 16, 12, 3, 192, 768)
        torch.nn.init.normal_(network.heads.head.weight, std=0.1)

    path = BUILD / "models" / f"pytorch_{name}" / "model.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    example, shapes = (torch.rand(2, 3, 224, 224),), [{0: "batch"}]
    torch.onnx.export(network.eval(), example, path, input_names=["x"], dynamic_shapes=shapes)
    return path


@pytest.mark.parametrize("name", ["resnet18", "vision_transformer"])
def test_a_network_from_pytorch_agrees_and_tells_pictures_apart(models, name, place):
    model = export_from_pytorch(name)
    for images in (["en.jpg"], ["astronaut.png", "chelsea.png"]):
        inputs = {"x": pictures(models, images, (3, 224, 224))}
        [scores] = check_model(model, inputs, run_onnx_runtime(model, inputs), place)
    assert error(*scores) > 4 * tolerance("fp16")
