"""Small networks in the style of the families that people export, with seeded weights."""

from pathlib import Path

import numpy as np
import paddle
import vision_models
from command import Tensors
from paddle import Tensor, nn
from paddle.nn import functional


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False),
        nn.BatchNorm2D(outputs),
        nn.LeakyReLU(0.1),
    )


class Encoder(nn.Layer):
    """As BERT: token 0 is padding, and is masked."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(50, 32, padding_idx=0)
        self.positions = nn.Embedding(40, 32)
        self.norm = nn.LayerNorm(32)
        layer = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu")
        self.layers = nn.TransformerEncoder(layer, 2)
        self.pooler = nn.Linear(32, 8)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        ones = paddle.ones_like(ids)
        x = self.words(ids) + self.positions(paddle.cumsum(ones, axis=-1) - ones)
        mask = paddle.unsqueeze((ids == 0).astype("float32") * -1e4, axis=[1, 2])
        x = self.layers(self.norm(x), mask)
        return x, paddle.tanh(self.pooler(x[:, 0]))


class Segmenter(nn.Layer):
    """As PSPNet, with a decoder of pixel shuffles."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Pad2D(1, "reflect"), nn.Conv2D(3, 8, 3, 2), nn.InstanceNorm2D(8), nn.ReLU()),
            *(convolution(8, 16, stride=2), nn.Conv2D(16, 16, 3, padding=2, dilation=2)),
            *(nn.GroupNorm(4, 16), nn.ReLU()),
        )
        self.pyramid = nn.LayerList(
            nn.Sequential(nn.AdaptiveAvgPool2D(size), convolution(16, 4, 1)) for size in (1, 3)
        )
        self.decoder = nn.Sequential(convolution(24, 20), nn.PixelShuffle(2), nn.Dropout2D(0.1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(x)
        size = paddle.shape(features)[2:]
        levels = [features]
        for level in self.pyramid:
            levels.append(functional.interpolate(level(features), size, None, "bilinear", True))
        scores = self.decoder(paddle.concat(levels, axis=1))
        scores = functional.interpolate(scores, paddle.shape(x)[2:], mode="bilinear")
        return scores, paddle.argmax(scores, axis=1, dtype="int32")


class AnchorFreeDetector(nn.Layer):
    """The head of PP-YOLOE and PicoDet: a distribution over each side's distance from a point."""

    BINS = 8

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.LayerList([convolution(3, 16, 5, stride=4), convolution(16, 16, stride=2)])
        self.gate = nn.Conv2D(16, 16, 1)
        self.classes = nn.Conv2D(16, 3, 3, padding=1)
        self.sides = nn.Conv2D(16, 4 * self.BINS, 3, padding=1)

    def decode(self, x: Tensor, stride: int) -> tuple[Tensor, Tensor]:
        height, width = paddle.shape(x)[2], paddle.shape(x)[3]
        rows, columns = paddle.meshgrid(
            paddle.arange(end=height).astype("float32") + 0.5,
            paddle.arange(end=width).astype("float32") + 0.5,
        )
        points = paddle.stack([columns, rows], axis=-1).reshape([-1, 2])

        x = functional.swish(x * functional.sigmoid(self.gate(x.mean([2, 3], keepdim=True))))
        bins = self.sides(x).reshape([-1, 4, self.BINS, height * width]).transpose([0, 3, 1, 2])
        distances = functional.softmax(bins) @ paddle.linspace(0, self.BINS - 1, self.BINS)
        before, after = paddle.split(distances, 2, -1)
        boxes = paddle.concat([points - before, points + after], -1) * stride
        return boxes, functional.sigmoid(self.classes(x)).flatten(2)

    def forward(self, x: Tensor, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.levels[0](x)
        fine_boxes, fine_scores = self.decode(fine, 4)
        coarse_boxes, coarse_scores = self.decode(self.levels[1](fine), 8)
        boxes = paddle.concat([fine_boxes, coarse_boxes], 1) / paddle.tile(scale, [1, 2])[:, None]
        scores = paddle.concat([fine_scores, coarse_scores], 2)

        best, positions = paddle.topk(scores.max(axis=1)[0], 10)
        confident = paddle.masked_select(positions, best > best.mean())
        return boxes, scores, paddle.gather(boxes[0], confident)


class VideoNet(nn.Layer):
    """One step of a recurrent enhancer: the last step's features are warped to the new frame."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(4, 16, stride=2), convolution(16, 32, stride=2))
        self.memory = convolution(128, 32, 1)
        self.merge = convolution(64, 32)
        self.blocks = nn.LayerList(
            nn.Sequential(convolution(32, 16, 1), convolution(16, 32)) for _ in range(7)
        )
        self.state = nn.Conv2D(32, 128, 1)
        self.decoder = nn.Sequential(
            *(convolution(32, 16, 1), nn.Upsample(scale_factor=2, mode="bilinear")),
            *(convolution(16, 8), nn.Upsample(scale_factor=2), nn.Conv2D(8, 3, 3, padding=1)),
        )

    def forward(
        self, frame: Tensor, features: Tensor, grid: Tensor, weight: Tensor
    ) -> tuple[Tensor, Tensor]:
        remembered = self.memory(functional.grid_sample(features, grid)) * weight
        x = self.merge(paddle.concat([self.stem(frame), remembered], axis=1))
        for block in self.blocks:
            x = x + block(x)
        return paddle.tanh(self.decoder(x)), self.state(x)


def export(kind: type[nn.Layer], folder: Path, inputs: Tensors, open_axes: tuple = ()) -> Path:
    """The path of the files, less their extension. `open_axes` are those of the first input."""
    paddle.disable_static()
    paddle.seed(1)
    with paddle.utils.unique_name.guard():
        network = kind()
    tensors = [paddle.to_tensor(values) for values in inputs.values()]
    vision_models.calibrate(network, np.random.default_rng(1), tensors)

    shapes = [list(values.shape) for values in inputs.values()]
    shapes[0] = [-1 if axis in open_axes else size for axis, size in enumerate(shapes[0])]
    declared = [
        paddle.static.InputSpec(shape, values.dtype.name, name)
        for shape, (name, values) in zip(shapes, inputs.items(), strict=True)
    ]
    return vision_models.save(network, declared, folder / kind.__name__) / "inference"
