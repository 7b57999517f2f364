"""Small stand-ins for the files that the manual expects its reader to have."""

import shutil
from pathlib import Path

import numpy as np
from command_runner import ROOT, STAR
from config_writer import Config, projects, reads
from PIL import Image
from program_writer import chain, field


def write_pictures(folder: Path) -> None:
    star = Image.open(STAR).convert("RGB")
    for name in ("page.jpg", "photo.jpg", "FILE", "INPUT"):
        star.save(folder / name, "JPEG")

    (folder / "photos").mkdir()
    for turn in range(8):
        star.rotate(10 * turn).save(folder / f"photos/{turn}.jpg")


def write_onnx(file: Path) -> None:
    """y = relu(x), in float32 of any shape."""
    floats = field(2, field(1, field(1, 1)))
    node = field(1, "x") + field(2, "y") + field(4, "Relu")
    graph = field(1, node) + field(11, field(1, "x") + floats) + field(12, field(1, "y") + floats)
    file.write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 13)))


def write_text_models(folder: Path) -> None:
    net = Config()
    net.data("word", 10)
    for name, *shape in ("table", 10, 12), ("w", 3, 12), ("b", 21):
        net.parameter(name, *shape)
    net.layer("gates", "mixed", 12, projects("word", "table", (10, 12), "table"))
    functions = dict(active_type="tanh", active_gate_type="sigmoid", active_state_type="tanh")
    net.layer("lstm", "lstmemory", 3, reads("gates", "w"), bias_parameter_name="b", **functions)
    net.layer("last", "seqlastins", 3, reads("lstm"))

    net.save(folder / "text_model")
    (net.save(folder / "pass-00009") / "trainer_config.bin").rename(folder / "trainer_config.bin")
    np.savetxt(folder / "word_ids.txt", range(7), "%d")


def write_training(folder: Path) -> None:
    rows = np.random.default_rng(1).random((506, 14), "float32")
    np.savetxt(folder / "housing.data", rows)
    np.save(folder / "images.npy", rows[:, :13])
    np.save(folder / "labels.npy", rows[:, 13:])

    (folder / "PROGRAM").mkdir()
    for file in (ROOT / "examples/housing").glob("train.*"):
        shutil.copy(file, folder / "PROGRAM")


def write_all(folder: Path) -> None:
    chain(folder / "MODEL", [-1, 3, -1, -1], ["relu"])
    np.save(folder / "input.npy", np.random.default_rng(1).random((1, 3, 32, 32), "float32"))
    write_onnx(folder / "model.onnx")
    write_pictures(folder)
    write_text_models(folder)
    write_training(folder)
    (folder / "main.c").write_text(
        "#include <paddle/capi.h>\nint main(void) { return paddle_init(0, 0); }\n"
    )
