"""Trains the demo's model on pictures that it draws, and writes it to examples/shapes.

Needs the packages of tests/requirements.txt, and about a minute on one core.
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from PIL import Image, ImageDraw

FOLDER = Path(__file__).parent / "shapes"
PICTURE_SIZE, INPUT_SIZE = 128, 32
TRAINING_COUNT, HELD_OUT_COUNT = 8000, 1000
BATCH, STEPS = 32, 1200

# Each outline is a polygon, given by its corners' distances from the centre at equal angles.
OUTLINES = {
    "circle": [0.9] * 48,
    "square": [1.0] * 4,
    "star": [1.0, 0.45] * 5,
    "triangle": [1.0] * 3,
}
LABELS = list(OUTLINES)


def draw(label: str, random: np.random.Generator) -> Image.Image:
    """One shape, of any colour, size, position and angle."""
    ground, ink = random.integers(0, 256, (2, 3))
    while np.abs(ground - ink).max() < 80:
        ink = random.integers(0, 256, 3)

    radius = random.uniform(0.28, 0.46) * PICTURE_SIZE
    centre = random.uniform(radius, PICTURE_SIZE - radius, 2)
    distances = radius * np.array(OUTLINES[label])
    angles = random.uniform(0, math.tau) + np.linspace(0, math.tau, len(distances), endpoint=False)
    corners = centre + distances[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)

    picture = Image.new("RGB", (PICTURE_SIZE, PICTURE_SIZE), tuple(ground.tolist()))
    ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=tuple(ink.tolist()))
    return picture


def as_input(picture: Image.Image) -> np.ndarray:
    """What `oarlock run` makes of a picture: a bilinear quarter mixes each block's middle four."""
    blocks = np.asarray(picture).reshape(INPUT_SIZE, 4, INPUT_SIZE, 4, 3)
    return (blocks[:, 1:3, :, 1:3].mean(axis=(1, 3)) / 255).transpose(2, 0, 1).astype("float32")


def draw_set(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    classes = random.integers(0, len(LABELS), count)
    return np.stack([as_input(draw(LABELS[index], random)) for index in classes]), classes


def block(inputs: int, outputs: int) -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, 3, padding=1, bias_attr=False),
        nn.BatchNorm2D(outputs),
        nn.ReLU(),
    )


class ShapeNet(nn.Layer):
    """Colour says nothing about shape, so the same edge filters slide over each colour plane, and
    the strongest response of the three is kept. Those two ops have three spatial axes, for which
    an OpenCL image has no room: that is why the demo's plan has two places."""

    def __init__(self) -> None:
        super().__init__()
        self.edges = nn.Sequential(
            nn.Conv3D(1, 8, (1, 3, 3), bias_attr=False),
            nn.BatchNorm3D(8),
            nn.ReLU(),
            nn.MaxPool3D((3, 2, 2)),
        )
        self.classify = nn.Sequential(
            block(8, 16),
            nn.MaxPool2D(2),
            block(16, 32),
            block(32, 32),
            nn.AdaptiveAvgPool2D(1),
            nn.Flatten(),
            nn.Linear(32, len(LABELS)),
        )

    def forward(self, picture: paddle.Tensor) -> paddle.Tensor:
        logits = self.classify(self.edges(picture.unsqueeze(1)).squeeze(2))
        return logits if self.training else nn.functional.softmax(logits)


def train(model: ShapeNet, random: np.random.Generator) -> None:
    inputs, classes = draw_set(TRAINING_COUNT, random)
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, STEPS)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())

    for step in range(1, STEPS + 1):
        chosen = random.integers(0, TRAINING_COUNT, BATCH)
        noisy = inputs[chosen] + random.normal(0, 0.02, inputs[chosen].shape).astype("float32")
        logits = model(paddle.to_tensor(noisy))
        loss = nn.functional.cross_entropy(logits, paddle.to_tensor(classes[chosen]))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
        if step % 200 == 0:
            print(f"step {step}: loss {float(loss):.4f}")
    model.eval()


def export(model: ShapeNet) -> None:
    """Saves the program without its ops' Python stack traces, which hold local paths."""
    spec = paddle.static.InputSpec([None, 3, INPUT_SIZE, INPUT_SIZE], "float32", "picture")
    with tempfile.TemporaryDirectory() as scratch:
        paddle.jit.save(model, f"{scratch}/shapes", [spec])
        program = paddle.base.core.ProgramDesc(Path(scratch, "shapes.pdmodel").read_bytes())
        (FOLDER / "shapes.pdiparams").write_bytes(Path(scratch, "shapes.pdiparams").read_bytes())
    for index in range(program.block(0).op_size()):
        program.block(0).op(index).remove_attr("op_callstack")
    (FOLDER / "shapes.pdmodel").write_bytes(program.serialize_to_string())
    (FOLDER / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))


def main() -> None:
    paddle.seed(1)
    model = ShapeNet()
    train(model, np.random.default_rng(1))

    held_out = np.random.default_rng(2)
    inputs, classes = draw_set(HELD_OUT_COUNT, held_out)
    answers = model(paddle.to_tensor(inputs)).numpy().argmax(axis=1)
    print(f"right on {(answers == classes).sum()} of {HELD_OUT_COUNT} held-out pictures")

    FOLDER.mkdir(exist_ok=True)
    sample = draw("star", held_out)
    sample.save(FOLDER / "star.png")
    np.savetxt(FOLDER / "star_scores.txt", model(paddle.to_tensor(as_input(sample)[None])).numpy())
    export(model)


if __name__ == "__main__":
    main()
