"""Writes small models in Paddle's ProgramDesc format, so that these tests need no Paddle."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ELEMENT_TYPES = {
    "bool": 0,
    "int32": 2,
    "int64": 3,
    "float16": 4,
    "float32": 5,
    "float64": 6,
    "uint8": 20,
    "int8": 21,
    "bfloat16": 22,
}
DENSE_TENSOR = 7
ATTRIBUTE_FORMS = {int: (0, 3), float: (1, 4), str: (2, 5), bool: (6, 10)}  # kind and field


def varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name: str, value: Any) -> bytes:
    """A value of another type is a list of integers."""
    kind, number = ATTRIBUTE_FORMS.get(type(value), (3, 6))
    items = [value] if type(value) in ATTRIBUTE_FORMS else value
    return field(1, name) + field(2, kind) + b"".join(field(number, item) for item in items)


def description(shape: Sequence[int], dtype: str) -> bytes:
    return field(1, ELEMENT_TYPES[dtype]) + b"".join(field(2, size) for size in shape)


def record(shape: Sequence[int], dtype: str, data: bytes) -> bytes:
    """One weight, as a weights file holds it."""
    tensor = description(shape, dtype)
    return bytes(16) + struct.pack("<i", len(tensor)) + tensor + data


class Program:
    """A model whose ops read the slots X and Y and write the slot Out."""

    def __init__(self) -> None:
        self.block = field(1, 0) + field(2, -1)
        self.input_count = self.output_count = 0

    def variable(
        self, name: str, shape: Sequence[int], dtype: str, levels: int = 0, is_weight: bool = False
    ) -> None:
        dense = field(1, description(shape, dtype)) + field(2, levels)
        kind = field(1, DENSE_TENSOR) + field(3, dense)
        self.block += field(3, field(1, name) + field(2, kind) + field(3, is_weight))

    def op(self, kind: str, inputs: Sequence[Any], output: str, **attributes: Any) -> None:
        """An input may be a dict of other slots."""
        slots = [one if isinstance(one, dict) else {"XY"[i]: one} for i, one in enumerate(inputs)]
        parts = [field(1, field(1, s) + field(2, name)) for one in slots for s, name in one.items()]
        parts += [field(2, field(1, "Out") + field(2, output)), field(3, kind)]
        parts += [field(4, attribute(name, value)) for name, value in attributes.items()]
        self.block += field(4, b"".join(parts))

    def input(
        self, name: str, shape: Sequence[int], dtype: str = "float32", levels: int = 0
    ) -> None:
        self.variable(name, shape, dtype, levels)
        self.op("feed", ["feed"], name, col=self.input_count)
        self.input_count += 1

    def output(self, name: str) -> None:
        self.op("fetch", [name], "fetch", col=self.output_count)
        self.output_count += 1

    def save(self, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        (folder / "__model__").write_bytes(field(1, self.block))
        return folder


def chain(
    folder: Path,
    shape: Sequence[int],
    ops: Sequence[str] = ("assign",),
    dtype: str = "float32",
    name: str = "x",
    levels: int = 0,
) -> Path:
    """Each op reads the one before it. By default the output, "NAME.0", is the input."""
    program = Program()
    program.input(name, shape, dtype, levels)
    last = name
    for index, kind in enumerate(ops):
        program.variable(f"{name}.{index}", shape, dtype)
        program.op(kind, [last], f"{name}.{index}")
        last = f"{name}.{index}"
    program.output(last)
    return program.save(folder)
