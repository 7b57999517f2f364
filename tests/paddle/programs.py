"""Builds one Paddle program out of many independent ops, exports it and runs it in Paddle.

Paddle 2 writes ProgramDesc, and Paddle 3 writes PIR. A program is built either op by op, with
ProgramDesc's names, which Paddle 3 then translates; or natively, with the functions of `paddle`.
"""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import paddle
from command import Tensors, lod_of, with_lod
from paddle.base.proto import framework_pb2

Item = TypeVar("Item")
Variable = Any

WRITES_PIR = int(paddle.__version__.split(".")[0]) >= 3
RETIRED_IN_PIR = {"fill_zeros_like", "flatten2", "transpose"}
EXPORTED: list[Path] = []  # every program so far
MAIN_SLOTS = ("Out", "Output", "Y")
ELEMENT_TYPES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6}


class Program:
    def __init__(self, seed: int, is_native: bool) -> None:
        self.is_native = is_native
        self.random = np.random.default_rng(seed)
        self.inputs: Tensors = {}
        self.feeds: list[Variable] = []  # one for each input
        self.weights: Tensors = {}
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
        self.feeds.append(
            paddle.static.data(name, values.shape, values.dtype.name, len(lod_of(values)))
        )
        return self.feeds[-1]

    def input(self, shape: Sequence[int], least: float = -4, most: float = 4) -> Variable:
        return self.feed(self.array(shape, least, most))

    def weight(self, shape: Sequence[int], least: float = -1, most: float = 1) -> Variable:
        return self.parameter(self.array(shape, least, most))

    def parameter(self, values: np.ndarray) -> Variable:
        name = f"weight_{len(self.weights)}"
        self.weights[name] = values
        named = paddle.ParamAttr(name, paddle.nn.initializer.Constant(0))
        return paddle.static.create_parameter(values.shape, values.dtype.name, attr=named)

    def distinct(self, shape: Sequence[int]) -> Variable:
        """An input with no equal elements, so that their ranking is certain."""
        order = self.random.permutation(int(np.prod(shape))).reshape(shape)
        return self.feed(np.array(order / 4 - 9, np.float32))

    def indices(self, shape: Sequence[int], end: int | list[int], dtype: str = "") -> Variable:
        values = self.random.integers(0, end, shape)
        return self.feed(np.array(values, dtype or self.pick(["int32", "int64"])))

    def mask(self, shape: Sequence[int], share: float = 0.5) -> Variable:
        return self.feed(np.array(self.random.random(shape) < share))

    def constant(self, values: object, dtype: str = "int32") -> Variable:
        array = np.atleast_1d(np.array(values, dtype))
        if self.is_native or not WRITES_PIR:
            return paddle.assign(array)
        attributes = {"shape": array.shape, "values": array.ravel().tolist()}
        return self.add("assign_value", dtype, dtype=ELEMENT_TYPES[dtype], **attributes)

    def constants(self, values: Sequence[int]) -> list[Variable]:
        if self.is_native:
            return [paddle.full([1], value, "int32") for value in values]
        vector = {"shape": [1], "dtype": ELEMENT_TYPES["int32"]}
        return [self.add("fill_constant", "int32", value=float(one), **vector) for one in values]

    # ---- Ops ----

    def add(self, type: str, result_type: str, **attributes: Any) -> Variable:
        """The result of an op that has no operands."""
        block = paddle.static.default_main_program().global_block()
        result = block.create_var(dtype=result_type)
        block.append_op(type=type, outputs={"Out": result}, attrs=attributes)
        return result

    def op(
        self,
        type: str,
        inputs: dict[str, Variable],
        out: str = "Out",
        count: int = 1,
        unused: Sequence[str] = (),
        overwritten: dict[str, str] | None = None,
        **attributes: Any,
    ) -> None:
        """Adds an op whose `count` results in the slot `out` are to be compared."""
        if WRITES_PIR and type in RETIRED_IN_PIR:
            return
        block = paddle.static.default_main_program().global_block()
        results = [block.create_var(dtype="float32") for _ in range(count)]
        outputs = {out: results} | {slot: [block.create_var(dtype="float32")] for slot in unused}
        outputs |= {result: inputs[operand] for result, operand in (overwritten or {}).items()}
        block.append_op(type=type, inputs=inputs, outputs=outputs, attrs={**attributes})

        shapes = {slot: getattr(operand, "shape", "list") for slot, operand in inputs.items()}
        for result in results:
            self.compare(result, f"{type} {shapes} {attributes}")

    def call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        """In a native program, calls a function whose results are to be compared."""
        shown = [getattr(given, "shape", given) for given in (*arguments, *options.values())]
        results = function(*arguments, **options)
        for result in results if isinstance(results, list | tuple) else [results]:
            self.compare(result, f"{function.__name__} {shown} {list(options)}")

    def compare(self, result: Variable, label: str) -> None:
        self.results.append(result)
        self.labels.append(label)

    def rewrite(self, type: str, new_type: str = "", **attributes: float | str | None) -> None:
        """Makes the exported file what another version of Paddle would have written.

        Each op of `type` gets these attributes, and loses those that are None.
        """
        if WRITES_PIR:
            assert not attributes
            file = self.path.with_suffix(".json")
            file.write_text(file.read_text().replace(f'"1.{type}', f'"1.{new_type}'))
            return

        file = self.path.with_suffix(".pdmodel")
        stored = framework_pb2.ProgramDesc.FromString(file.read_bytes())
        for op in (op for op in stored.blocks[0].ops if op.type == type):
            op.type = new_type or type
            for attribute in [old for old in op.attrs if old.name in attributes]:
                op.attrs.remove(attribute)
            for name, value in attributes.items():
                if isinstance(value, str):
                    op.attrs.add(name=name, type=framework_pb2.STRING, s=value)
                elif value is not None:
                    op.attrs.add(name=name, type=framework_pb2.FLOAT, f=value)
        file.write_bytes(stored.SerializeToString())


def old_ir(wanted: bool) -> contextlib.AbstractContextManager:
    return paddle.pir_utils.OldIrGuard() if wanted else contextlib.nullcontext()


def store_weights(weights: Tensors) -> None:
    for name, values in weights.items():
        paddle.static.global_scope().var(name).get_tensor().set(values, paddle.CPUPlace())


def save_weights(path: Path, pir: Any) -> None:
    paddle.static.pir_io.save_vars_pir(str(path.parent), pir, filename=f"{path.name}.pdiparams")


def save_translated(program: Program, main: Any) -> None:
    with old_ir(True):
        complete = paddle.static.normalize_program(main, program.feeds, program.results)
    translated = paddle.pir.translate_to_pir(complete.desc)
    paddle.core.serialize_pir_program(translated, f"{program.path}.json")
    save_weights(program.path, translated)


def execute(executor: Any, main: Any, inputs: Tensors, results: list[Variable]) -> list[np.ndarray]:
    """Sequences keep their offsets, on the way in and out."""
    tensors = {name: paddle.base.Tensor() for name in inputs}
    for name, values in inputs.items():
        tensors[name].set(values, paddle.CPUPlace())
        tensors[name].set_lod(lod_of(values))
    outputs = executor.run(main, tensors, results, return_numpy=False)
    return [with_lod(np.array(out), out.lod()) for out in outputs]


def run_exported(path: Path, inputs: Tensors) -> list[np.ndarray]:
    """What Paddle makes of the files."""
    paddle.enable_static()
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor = paddle.static.Executor(paddle.CPUPlace())
        loaded, _, outputs = paddle.static.load_inference_model(str(path), executor)
        return execute(executor, loaded, inputs, outputs)


def named_results(path: Path, loaded: Any) -> list[tuple[str, Variable]]:
    """Each op's main result, with the name by which Oarlock fetches it."""
    ops = loaded.global_block().ops
    if not WRITES_PIR:
        slots = [(op, slot) for op in ops for slot in op.output_names if slot in MAIN_SLOTS]
        return [(op.output(slot)[0],) * 2 for op, slot in slots if op.type not in ("feed", "fetch")]

    stored = json.loads(Path(f"{path}.json").read_text())["program"]["regions"][0]["blocks"][0]
    return [
        (f"%{written['O'][0]['%']}", op.result(0))
        for op, written in zip(ops, stored["ops"], strict=False)
        if written["#"].startswith("1.") and written["I"] and written["#"] != "1.fetch"
    ]


def intermediates(path: Path, inputs: Tensors, every: int) -> tuple[list[str], list[np.ndarray]]:
    """Names to fetch, and what Paddle gives for the outputs and then for those."""
    paddle.enable_static()
    with paddle.static.scope_guard(paddle.static.Scope()):
        executor = paddle.static.Executor(paddle.CPUPlace())
        loaded, _, outputs = paddle.static.load_inference_model(str(path), executor)
        names, results = zip(*named_results(path, loaded)[::every], strict=True)
        if WRITES_PIR:  # it would give only what the file fetches
            for op in [op for op in loaded.global_block().ops if op.name() == "pd_op.fetch"]:
                loaded.global_block().remove_op(op)
        options = {} if WRITES_PIR else {"use_prune": True}
        return list(names), executor.run(loaded, inputs, [*outputs, *results], **options)


@contextlib.contextmanager
def exported(folder: Path, seed: int = 0, native: bool = False) -> Iterator[Program]:
    """A program to fill. Afterwards it has its `path` and its `expected` results."""
    paddle.enable_static()
    program = Program(seed, native)
    program.path = folder / "program"
    is_translated = WRITES_PIR and not native

    with paddle.static.scope_guard(paddle.static.Scope()):
        with old_ir(is_translated):
            main, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
                yield program

        executor = paddle.static.Executor(paddle.CPUPlace())
        if not is_translated:
            executor.run(startup)
        store_weights(program.weights)
        if is_translated:
            save_translated(program, main)
            program.expected = run_exported(program.path, program.inputs)
        else:
            # Paddle 3 would prune an op whose only effect is to overwrite its operand.
            options = {"program": main, "skip_prune_program": WRITES_PIR}
            paddle.static.save_inference_model(
                str(program.path), program.feeds, program.results, executor, **options
            )
            program.expected = execute(executor, main, program.inputs, program.results)
    EXPORTED.append(program.path)
