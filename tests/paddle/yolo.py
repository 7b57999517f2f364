"""Exports a YOLOv3 with seeded, calibrated weights, as FOLDER/NAME/inference.

Its inputs are `image`, and `size` with the height and the width that boxes are scaled to. Its
outputs are the detections (label, score and box) and their count, and then the boxes and the
scores of all candidates. The tiny one has only the picture, and ends with its heads.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import paddle
import vision_models
from paddle import Tensor, nn

# The channels of the first layer, and the residual blocks at each of the five scales.
VARIANTS = {"yolov3": (32, (1, 2, 8, 8, 4)), "yolov3_narrow": (4, (1, 1, 1, 1, 1))}
TINY = "yolov3_tiny"
SIZE = 416
CLASSES = 80
ANCHORS = {  # by the side of a cell
    32: [116, 90, 156, 198, 373, 326],
    16: [30, 61, 62, 45, 59, 119],
    8: [10, 13, 16, 30, 33, 23],
}
SUPPRESSION = {
    "score_threshold": 0.1,
    "nms_top_k": 1000,
    "keep_top_k": 100,
    "nms_threshold": 0.45,
    "normalized": False,
    "nms_eta": 1.0,
    "background_label": -1,
}


def unit(inputs: int, outputs: int, window: int, stride: int = 1) -> nn.Layer:
    convolution = nn.Conv2D(inputs, outputs, window, stride, window // 2, bias_attr=False)
    return nn.Sequential(convolution, nn.BatchNorm2D(outputs), nn.LeakyReLU(0.1))


class Residual(nn.Layer):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            unit(channels, channels // 2, 1), unit(channels // 2, channels, 3)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


def stage(inputs: int, depth: int) -> nn.Layer:
    return nn.Sequential(
        unit(inputs, 2 * inputs, 3, 2), *(Residual(2 * inputs) for _ in range(depth))
    )


def neck(inputs: int, channels: int) -> nn.Layer:
    units = [unit(inputs, channels, 1)]
    for _ in range(2):
        units += [unit(channels, 2 * channels, 3), unit(2 * channels, channels, 1)]
    return nn.Sequential(*units)


def head(inputs: int, channels: int) -> nn.Layer:
    """As in a trained network, few cells hold an object, and boxes stay near their anchors."""
    fields = nn.Conv2D(channels, 3 * (5 + CLASSES), 1)
    gains = np.tile(np.array([1, 1, 0.25, 0.25, 1] + [1] * CLASSES, np.float32), 3)
    fields.weight.set_value(fields.weight.numpy() * gains.reshape(-1, 1, 1, 1))
    fields.bias.set_value(np.tile(np.array([0, 0, 0, 0, -2] + [-3] * CLASSES, np.float32), 3))
    return nn.Sequential(unit(inputs, channels, 3), fields)


class Body(nn.Layer):
    """From a picture to the maps of the three heads, the coarsest first."""

    def __init__(self, width: int, depths: Sequence[int]) -> None:
        super().__init__()
        stages = [stage(width << index, depth) for index, depth in enumerate(depths)]
        self.fine = nn.Sequential(unit(3, width, 3), *stages[:3])
        self.middle, self.coarse = stages[3:]
        self.necks = nn.LayerList(
            neck(a * width, b * width) for a, b in ((32, 16), (24, 8), (12, 4))
        )
        self.heads = nn.LayerList(head(n * width, 2 * n * width) for n in (16, 8, 4))
        self.routes = nn.LayerList(
            nn.Sequential(unit(2 * channels, channels, 1), nn.Upsample(scale_factor=2))
            for channels in (8 * width, 4 * width)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        fine = self.fine(image)
        middle = self.middle(fine)
        first = self.necks[0](self.coarse(middle))
        second = self.necks[1](paddle.concat([self.routes[0](first), middle], 1))
        third = self.necks[2](paddle.concat([self.routes[1](second), fine], 1))
        return [self.heads[0](first), self.heads[1](second), self.heads[2](third)]


class TinyBody(nn.Layer):
    """Tiny YOLOv3, from a picture to the maps of its two heads."""

    def __init__(self) -> None:
        super().__init__()
        layers = [unit(3, 16, 3)]
        for channels in (16, 32, 64, 128):
            layers += [nn.MaxPool2D(2), unit(channels, 2 * channels, 3)]
        self.fine = nn.Sequential(*layers)
        self.coarse = nn.Sequential(
            nn.MaxPool2D(2),
            unit(256, 512, 3),
            nn.MaxPool2D(2, stride=1, padding="SAME"),
            unit(512, 1024, 3),
            unit(1024, 256, 1),
        )
        self.route = nn.Sequential(unit(256, 128, 1), nn.Upsample(scale_factor=2))
        self.heads = nn.LayerList([head(256, 512), head(384, 256)])

    def forward(self, image: Tensor) -> list[Tensor]:
        fine = self.fine(image)
        coarse = self.coarse(fine)
        return [self.heads[0](coarse), self.heads[1](paddle.concat([self.route(coarse), fine], 1))]


def multiclass_nms(boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Paddle has the op, but no function for it."""
    if paddle.framework.in_dynamic_or_pir_mode():
        rows, _, counts = paddle._C_ops.multiclass_nms3(boxes, scores, None, *SUPPRESSION.values())
        return rows, counts

    block = paddle.static.default_main_program().current_block()
    types = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    results = {slot: block.create_var(dtype=dtype) for slot, dtype in types.items()}
    operands = {"BBoxes": boxes, "Scores": scores}
    block.append_op(type="multiclass_nms3", inputs=operands, outputs=results, attrs={**SUPPRESSION})
    return results["Out"], results["NmsRoisNum"]


class Detector(nn.Layer):
    def __init__(self, body: Body) -> None:
        super().__init__()
        self.body = body

    def forward(self, image: Tensor, size: Tensor) -> tuple[Tensor, ...]:
        maps = self.body(image)
        decoded = [
            paddle.vision.ops.yolo_box(maps[index], size, ANCHORS[cell], CLASSES, 0.005, cell)
            for index, cell in enumerate(ANCHORS)
        ]
        boxes = paddle.concat([boxes for boxes, _ in decoded], 1)
        scores = paddle.concat([scores.transpose([0, 2, 1]) for _, scores in decoded], 2)
        return *multiclass_nms(boxes, scores), boxes, scores


def export(folder: Path, name: str) -> Path:
    """The model's folder. It is made unless it is there."""
    if (folder / name).exists():
        return folder / name

    paddle.disable_static()
    paddle.seed(1)
    with paddle.utils.unique_name.guard():
        body = TinyBody() if name == TINY else Body(*VARIANTS[name])
    vision_models.calibrate(body, np.random.default_rng(1))
    inputs = [
        paddle.static.InputSpec([None, 3, SIZE, SIZE], "float32", "image"),
        paddle.static.InputSpec([None, 2], "int32", "size"),
    ]
    if name == TINY:
        return vision_models.save(body, inputs[:1], folder / name)
    return vision_models.save(Detector(body), inputs, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", choices=[*VARIANTS, TINY])
    arguments = parser.parse_args()
    print(export(arguments.folder, arguments.name))


if __name__ == "__main__":
    main()
