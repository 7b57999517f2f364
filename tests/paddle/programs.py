"""Builds one Paddle program out of many independent ops, runs it in Paddle and exports it."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import paddle
from command import Tensors
from paddle.base.proto import framework_pb2

Item = TypeVar("Item")
Variable = Any


class Program:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.inputs: Tensors = {}
        self.results: list[Variable] = []
        self.labels: list[str] = []  # one for each result
        self.expected: list[np.ndarray] = []  # Paddle's results, once it has run
        self.path = Path()

    # ---- Random choices ----

    def integer(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def integers(self, count: int, least: int, most: int) -> list[int]:
        return [self.integer(least, most) for _ in range(count)]

    def number(self, least: float, most: float) -> float:
        return float(self.random.uniform(least, most))

    def flag(self) -> bool:
        return self.pick([False, True])

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.integer(0, len(items) - 1)]

    def shape(self, least_rank: int = 1, most_rank: int = 4) -> list[int]:
        return self.integers(self.integer(least_rank, most_rank), 1, 6)

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        """At least one, all different, and counted from either end."""
        chosen = self.random.permutation(rank)[: self.integer(1, rank)]
        return [int(axis) - rank * self.flag() for axis in chosen]

    def array(self, shape: Sequence[int], least: float = -4, most: float = 4) -> np.ndarray:
        """Values that fp16 holds exactly, so that floor and max see the same on every place."""
        return np.array(self.random.uniform(least, most, shape), np.float16).astype(np.float32)

    # ---- Variables ----

    def feed(self, values: np.ndarray) -> Variable:
        name = f"input_{len(self.inputs)}"
        self.inputs[name] = values
        return paddle.static.data(name, values.shape, values.dtype)

    def input(self, shape: Sequence[int], least: float = -4, most: float = 4) -> Variable:
        return self.feed(self.array(shape, least, most))

    def weight(self, shape: Sequence[int], least: float = -1, most: float = 1) -> Variable:
        start = paddle.nn.initializer.Assign(self.array(shape, least, most))
        return paddle.static.create_parameter(shape, "float32", default_initializer=start)

    def constant(self, values: object, dtype: str = "int32") -> Variable:
        return paddle.assign(np.atleast_1d(np.array(values, dtype)))

    def constants(self, values: Sequence[int]) -> list[Variable]:
        return [paddle.full([1], value, "int32") for value in values]

    # ---- Ops ----

    def op(
        self,
        type: str,
        inputs: dict[str, Variable],
        out: str = "Out",
        count: int = 1,
        unused: Sequence[str] = (),
        **attributes: Any,
    ) -> None:
        """Adds an op whose `count` results in the slot `out` are to be compared."""
        block = paddle.static.default_main_program().global_block()
        results = [block.create_var(dtype="float32") for _ in range(count)]
        outputs = {out: results} | {slot: [block.create_var(dtype="float32")] for slot in unused}
        block.append_op(type=type, inputs=inputs, outputs=outputs, attrs={**attributes})

        shapes = {slot: getattr(operand, "shape", "list") for slot, operand in inputs.items()}
        for result in results:
            self.compare(result, f"{type} {shapes} {attributes}")

    def compare(self, result: Variable, label: str) -> None:
        self.results.append(result)
        self.labels.append(label)

    def rewrite(self, type: str, new_type: str = "", **attributes: float | None) -> None:
        """Makes the exported file what another version of Paddle would have written.

        Each op of `type` gets these float attributes, and loses those that are None.
        """
        file = self.path.with_suffix(".pdmodel")
        stored = framework_pb2.ProgramDesc.FromString(file.read_bytes())
        for op in (op for op in stored.blocks[0].ops if op.type == type):
            op.type = new_type or type
            for attribute in [old for old in op.attrs if old.name in attributes]:
                op.attrs.remove(attribute)
            for name, value in attributes.items():
                if value is not None:
                    op.attrs.add(name=name, type=framework_pb2.FLOAT, f=value)
        file.write_bytes(stored.SerializeToString())


@contextlib.contextmanager
def exported(folder: Path, seed: int = 0) -> Iterator[Program]:
    """A program to fill. Afterwards it has its `path` and its `expected` results."""
    paddle.enable_static()
    program = Program(seed)
    main, startup = paddle.static.Program(), paddle.static.Program()
    with (
        paddle.static.program_guard(main, startup),
        paddle.static.scope_guard(paddle.static.Scope()),
        paddle.utils.unique_name.guard(),
    ):
        yield program

        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        program.expected = executor.run(main, program.inputs, program.results)
        program.path = folder / "program"
        feeds = [main.global_block().var(name) for name in program.inputs]
        paddle.static.save_inference_model(str(program.path), feeds, program.results, executor)
