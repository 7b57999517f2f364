"""Exports paddle.vision networks with seeded weights, as FOLDER/NAME/inference.*.

Fresh weights make activations fade or explode, so that every picture gives the same output.
Batch norm is therefore calibrated on generated pictures. The outputs are logits.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import paddle

NAMES = ("resnet50", "mobilenet_v2", "mobilenet_v3_small", "mobilenet_v3_large")
SIZE = 224
CALIBRATION_PICTURES = 8


def generated_pictures(random: np.random.Generator, size: int) -> paddle.Tensor:
    """Noise whose detail weakens as it gets finer, like a photograph's after normalisation."""
    total = paddle.zeros([CALIBRATION_PICTURES, 3, size, size])
    for cells in (1, 3, 7, 14, 28, 56, 112, 224):
        grey = random.standard_normal((CALIBRATION_PICTURES, 1, cells, cells))
        colour = random.standard_normal((CALIBRATION_PICTURES, 3, cells, cells))
        layer = paddle.to_tensor(((grey + colour / 2) * 0.8 / cells**0.3).astype(np.float32))
        total += paddle.nn.functional.interpolate(layer, size=[size, size], mode="bilinear")
    return total


def calibrate(
    network: paddle.nn.Layer, random: np.random.Generator, inputs: Sequence[paddle.Tensor] = ()
) -> None:
    """Gives each batch norm a random scale and bias, and the statistics of its real input.

    The biases are positive because a random network that cuts off half of its activations in each
    layer amplifies rounding errors far more than a trained one does.
    """
    network.eval()
    for layer in network.sublayers():
        if isinstance(layer, paddle.nn.BatchNorm2D | paddle.nn.BatchNorm):
            channels = layer.weight.shape[0]
            layer.weight.set_value(random.uniform(0.5, 1, channels).astype(np.float32))
            layer.bias.set_value(random.uniform(0.2, 1, channels).astype(np.float32))
            layer.register_forward_pre_hook(take_statistics)
    with paddle.no_grad():
        network(*(inputs or [generated_pictures(random, SIZE)]))
    for layer in network.sublayers():
        layer._forward_pre_hooks.clear()


def take_statistics(norm: paddle.nn.BatchNorm2D, inputs: tuple[paddle.Tensor]) -> None:
    values = inputs[0].numpy()
    norm._mean.set_value(values.mean(axis=(0, 2, 3)))
    norm._variance.set_value(values.var(axis=(0, 2, 3)))


def export(folder: Path, name: str, size: int = SIZE, **options: object) -> Path:
    """The model's folder. It is made unless it is there, and never left half written."""
    target = folder / name
    if target.exists():
        return target

    paddle.disable_static()
    paddle.seed(1)
    with paddle.utils.unique_name.guard():
        network = getattr(paddle.vision.models, name)(**options)
    random = np.random.default_rng(1)
    calibrate(network, random, [generated_pictures(random, size)])
    return save(network, [paddle.static.InputSpec([None, 3, size, size], "float32", "x")], target)


def save(network: paddle.nn.Layer, inputs: list[paddle.static.InputSpec], target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as temporary:
        draft = Path(temporary) / target.name
        paddle.jit.save(network, str(draft / "inference"), input_spec=inputs)
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():  # otherwise another process has made it meanwhile
                raise
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=NAMES, metavar="name", help=", ".join(NAMES))
    arguments = parser.parse_args()
    for name in arguments.names:
        print(export(arguments.folder, name))


if __name__ == "__main__":
    main()
