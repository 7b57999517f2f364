"""Writes networks in legacy Paddle's ModelConfig format, with seeded parameters."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from program_writer import field, varint


def numbering(text: str) -> dict[str, int]:
    return {word.split("=")[0]: int(word.split("=")[1]) for word in text.split()}


LAYER = numbering(
    """name=1 type=2 size=3 active_type=4 inputs=5 bias_parameter_name=6 num_filters=7
    shared_biases=8 drop_rate=10 reversed=13 active_gate_type=14 active_state_type=15
    output_max_index=19 average_strategy=27 operator_confs=29 select_first=40 trans_type=41
    use_global_stats=46 height=50 width=51 seq_pool_stride=53 epsilon=60"""
)
INPUT = numbering("layer=1 parameter=2 conv_conf=3 pool_conf=4 proj_conf=6 image_conf=8")
PARAMETER = numbering(
    "name=1 size=2 initial_mean=5 initial_std=6 dims=9 initial_strategy=11 is_sparse=14"
)
PROJECTION = numbering(
    """type=1 name=2 input_size=3 output_size=4 context_start=5 context_length=6
    trainable_padding=7 conv_conf=8 num_filters=9 offset=11 pool_conf=12 slices=13"""
)
OPERATOR = numbering("type=1 input_indices=2 output_size=4 dotmul_scale=5")
CONV = numbering(
    """filter_size=1 channels=2 stride=3 padding=4 groups=5 filter_channels=6 output_x=7 img_size=8
    caffe_mode=9 filter_size_y=10 padding_y=11 stride_y=12 img_size_y=14 dilation=15
    dilation_y=16"""
)
POOL = numbering(
    """pool_type=1 channels=2 size_x=3 stride=5 output_x=6 img_size=7 padding=8 size_y=9
    stride_y=10 output_y=11 img_size_y=12 padding_y=13 exclude_mode=19"""
)


def message(numbers: dict[str, int], **fields: Any) -> bytes:
    """A list is a repeated field, and None an absent one. A float is a double, unless NumPy's."""

    def one(number: int, value: Any) -> bytes:
        if isinstance(value, np.float32):
            return field(number, float(value))
        if isinstance(value, float):
            return varint(number << 3 | 1) + struct.pack("<d", value)
        return b"" if value is None else field(number, value)

    return b"".join(
        one(numbers[name], item)
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
    )


def reads(layer: str, parameter: str | None = None, **confs: bytes) -> bytes:
    return message(INPUT, layer=layer, parameter=parameter, **confs)


def projects(
    layer: str, kind: str, sizes: Sequence[int], parameter: str | None = None, **fields: Any
) -> bytes:
    conf = message(
        PROJECTION, type=kind, name="p", input_size=sizes[0], output_size=sizes[1], **fields
    )
    return reads(layer, parameter, proj_conf=conf)


def record(values: np.ndarray, dtype: str = "<f4", is_transposed: bool = False) -> bytes:
    data = (values.T if is_transposed else values).astype(dtype)
    return struct.pack("<iIQ", is_transposed, data.itemsize, data.size) + data.tobytes()


class Config:
    """The data layers are the inputs, and by default the last layer is the output."""

    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.body = b""
        self.values: dict[str, np.ndarray] = {}
        self.inputs: list[str] = []
        self.last = ""

    def draw(self, *shape: int) -> np.ndarray:
        return self.random.uniform(-1, 1, shape).astype("float32")

    def parameter(self, name: str, *shape: int, scale: float = 1, **fields: Any) -> np.ndarray:
        values = self.values[name] = self.draw(*shape) * np.float32(scale)
        dims = list(shape) if len(shape) == 2 else None
        self.body += field(3, message(PARAMETER, name=name, size=values.size, dims=dims, **fields))
        return values

    def layer(self, name: str, kind: str, size: int, *inputs: bytes, **fields: Any) -> None:
        layer = message(LAYER, name=name, type=kind, size=size, inputs=list(inputs), **fields)
        self.body += field(2, layer)
        self.last = name

    def data(self, name: str, size: int, **fields: Any) -> None:
        self.layer(name, "data", size, **fields)
        self.inputs.append(name)

    def fc(self, name: str, source: str, sizes: Sequence[int], **fields: Any) -> None:
        """With the parameters NAME.w and NAME.b."""
        self.parameter(f"{name}.w", *sizes, scale=0.2)
        self.parameter(f"{name}.b", 1, sizes[1])
        weighted = reads(source, f"{name}.w")
        self.layer(name, "fc", sizes[1], weighted, bias_parameter_name=f"{name}.b", **fields)

    def affine(self, name: str, x: np.ndarray) -> np.ndarray:
        """What that layer computes before its activation."""
        return x.astype("float64") @ self.values[f"{name}.w"] + self.values[f"{name}.b"]

    def model(self, *outputs: str) -> bytes:
        names = [field(4, name) for name in self.inputs]
        names += [field(5, name) for name in outputs or [self.last]]
        return field(1, "nn") + self.body + b"".join(names)

    def trainer(self) -> bytes:
        return field(1, self.model()) + field(3, field(4, "sgd"))

    def merged(self, config: bytes) -> bytes:
        return struct.pack("<q", len(config)) + config + b"".join(map(record, self.values.values()))

    def save(self, folder: Path, *outputs: str) -> Path:
        folder.mkdir(exist_ok=True)
        (folder / "trainer_config.bin").write_bytes(self.model(*outputs))
        for name, values in self.values.items():
            (folder / name).write_bytes(record(values))
        return folder
