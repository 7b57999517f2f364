"""Writes the fuzzer's first files with the tests' own writers: seeds.py FOLDER own|onnx|paddle."""

import contextlib
import functools
import inspect
import io
import itertools
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests" / folder) for folder in ("cli", "paddle", "onnx")]

from program_writer import Program, chain, field, record  # noqa: E402

MAX_BYTES = 1 << 16
NOTES = ("op_callstack", "op_device", "op_namescope", "op_role_var", "with_quant_attr")
Seeds = Iterator[tuple[str, bytes]]  # each with its reader
Slots = Callable[[Any], list[Any]]  # what an op reads, or writes

SCALES = np.array([1, 1, 2, 2], "f").tobytes()
TEXTS = [
    "1 2 3\n4.5 -6e2 nan\n",
    'a title\n\na,"b",c\r\n1,2,"x ""y"""\r\n3,4,\r\n',
    "\ufeffa;b\n1,5;2\n3;4\n",
    "# note\nb\ta\n[1\t0x10]\n-inf\t9223372036854775807\n",
]


def with_weights(program: bytes, weights: bytes, fold: int = 0) -> Seeds:
    """In memory, and as files."""
    for way in (fold, fold + 128):
        yield "weights", program + b"<weights>" + bytes([way]) + weights


# ---- With NumPy alone ----


def inputs() -> Seeds:
    yield from (("text", text.encode()) for text in TEXTS)
    for dtype in ("<f4", ">f8", "<f2", "<i8", "|u1", "|b1"):
        for array in (np.arange(6).reshape(2, 3).T, np.zeros((2, 0, 1)), np.array(7)):
            file = io.BytesIO()
            np.save(file, array.astype(dtype))
            yield "npy", file.getvalue()


def stored() -> Seeds:
    yield from (
        ("program_desc", path.read_bytes()) for path in sorted(ROOT.glob("ex*/*/*.pdmodel"))
    )
    yield "problem", (ROOT / "tests/cli/stored/shapes_problem_1.json").read_bytes()


def end_test(_: Any, expected: dict[str, Any], *options: Any) -> None:
    """Stands for the `check` of a test of legacy layers, and names the outputs."""
    raise StopIteration(*expected)


def networks() -> Seeds:
    import test_legacy_layers
    from config_writer import Config

    for test in filter(inspect.isfunction, vars(test_legacy_layers).values()):
        names = list(inspect.signature(test).parameters)
        if names[:2] != ["net", "check"]:
            continue
        for case in vars(test)["pytestmark"][0].args[1] if names[2:] else [()]:
            net = Config()
            try:
                test(net, end_test, *([case] if len(names) == 3 else case))
            except StopIteration as end:
                yield "model_config", net.model(*end.args)
                yield "weights", net.merged(net.trainer())


def small_onnx(data: bytes) -> bytes:
    """Resize, by scales that are a weight with this field of data."""
    sizes = b"".join(field(1, field(1, size)) for size in (1, 2, 3, 3))
    x = field(1, "x") + field(2, field(1, field(1, 1) + field(2, sizes)))
    scales = field(1, 4) + field(2, 1) + field(8, "s") + data
    node = field(1, "x") + field(1, "") + field(1, "s") + field(2, "y") + field(4, "Resize")
    graph = field(1, node) + field(5, scales) + field(11, x) + field(12, field(1, "y"))
    return field(1, 8) + field(7, graph) + field(8, field(2, 17))


def small_pir() -> bytes:
    """The product of an input and a weight."""

    def result(number: int) -> dict[str, Any]:
        pair = [{"#": "0.t_f32"}, [2], "NCHW", [], 0]
        return {"%": number, "TT": {"#": "0.t_dtensor", "D": pair}}

    def op(tag: str, operands: list[int], number: int, name: str) -> dict[str, Any]:
        named = {"N": "name", "AT": {"#": "0.a_str", "D": name}}
        column = {"N": "col", "AT": {"#": "0.a_i32", "D": 0}}
        reads = [{"%": operand} for operand in operands]
        return {"#": tag, "I": reads, "O": [result(number)], "A": [named, column]}

    ops = [{"#": "p", "A": [0, 1, 1, "w"], "O": result(1)}, op("1.data", [], 2, "x")]
    ops += [op("1.multiply", [1, 2], 3, "product"), op("1.fetch", [3], 4, "y")]
    program = {"regions": [{"blocks": [{"ops": ops}]}]}
    whole = {"base_code": {"magic": "pir", "version": 1}, "program": program}
    return json.dumps(whole, separators=(",", ":")).encode()


def weights(scratch: Path) -> Seeds:
    program = Program()
    program.variable("w", [2], "float32", is_weight=True)
    program.variable("y", [2], "float32")
    program.op("relu", ["w"], "y")
    program.output("y")
    for file in (small_pir(), (program.save(scratch) / "__model__").read_bytes()):
        yield from with_weights(file, record([2], "float32", bytes(8)))
        folded = np.array([0, 1], "f").tobytes() + b"12"
        yield from with_weights(file, record([2], "float32", folded), 1)

    entries = {"location": "w", "offset": "4", "length": "16"}.items()
    external = b"".join(field(13, field(1, key) + field(2, text)) for key, text in entries)
    yield from with_weights(small_onnx(external + field(14, 1)), bytes(4) + SCALES)


def own(scratch: Path) -> Seeds:
    yield from (*inputs(), *stored(), *networks())
    yield "program_desc", (chain(scratch, [-1, 3], ["relu", "softmax"]) / "__model__").read_bytes()
    yield "onnx", small_onnx(field(9, SCALES))
    yield "pir", small_pir()
    yield from weights(scratch)


# ---- With the peers ----


def plain_nodes() -> Iterator[Any]:
    """Each op of the standard, on small operands and with all its default attributes."""
    from onnx import defs, helper
    from onnx_models import Draw, Node

    def operand(types: set[str]) -> Any:
        if "tensor(float)" in types:
            return Draw(0).fed(2, 3, 2)
        return np.ones(2, bool) if "tensor(bool)" in types else np.array([1], np.int64)

    for schema in sorted(defs.get_all_schemas(), key=lambda schema: schema.name):
        given = [one.default_value for _, one in sorted(schema.attributes.items())]
        attributes = {one.name: helper.get_attribute_value(one) for one in given if one.type}
        operands = [operand(one.types) for one in schema.inputs]
        if not schema.domain:
            yield Node(schema.name, schema.since_version, operands, attributes, len(schema.outputs))


def onnx_graphs(real: Path, quantized: Path) -> Seeds:
    import test_quantized as net
    from onnx.helper import make_node
    from onnx_models import Draw, save_graph
    from onnxruntime.quantization import QuantFormat, quantize_static
    from test_reader import call, function, make_model, referring

    leak = function(
        "F", [referring(make_node("Elu", ["a"], ["b"]), "alpha", "k")], attributes=["k"]
    )
    outer = function("G", [call("F", ["a"], "b", k=0.5)])
    yield "onnx", make_model([call("G", ["x"], "y")], functions=[leak, outer]).SerializeToString()

    weights = {name: Draw(0).reals(*shape) for name, shape in net.WEIGHTS.items()}
    nodes = [make_node(kind, x.split(), [y], y, **how) for kind, x, y, how in net.LAYERS]
    save_graph(real, nodes, {"x": Draw(0).fed(*net.SHAPE)} | weights, ["classes"], 17)
    yield "onnx", real.read_bytes()
    for form in QuantFormat:
        quantize_static(real, quantized, net.Samples(), quant_format=form)
        yield "onnx", quantized.read_bytes()


def onnx(scratch: Path) -> Seeds:
    import test_tensor_ops
    from layer_cases import GENERATORS
    from onnx_models import Draw, Node, save_node

    nodes = [draw(Draw(seed)) for draw in GENERATORS.values() for seed in range(4)]
    nodes += plain_nodes()
    lists = [value for value in vars(test_tensor_ops).values() if isinstance(value, list)]
    for node in nodes + [item for items in lists for item in items if isinstance(item, Node)]:
        save_node(scratch / "model.onnx", node)
        yield "onnx", (scratch / "model.onnx").read_bytes()
    yield from onnx_graphs(scratch / "real.onnx", scratch / "quantized.onnx")


def needed_for(last: list[Any], ops: list[Any], reads: Slots, writes: Slots) -> list[Any]:
    needed, wanted = list[Any](), set[Any]()
    for op in reversed(ops):
        if op in last or wanted & set(writes(op)):
            needed.insert(0, op)
            wanted |= set(reads(op))
    return needed


def split_pir(file: Path) -> Seeds:
    whole = json.loads(file.read_text())
    block = whole["program"]["regions"][0]["blocks"][0]
    ops = block["ops"]

    def values(op: Any, key: str) -> list[int]:
        given = op.get(key, [])
        return [value["%"] for value in (given if isinstance(given, list) else [given])]

    for fetch in (op for op in ops if op["#"] == "1.fetch"):
        next(one for one in fetch["A"] if one["N"] == "col")["AT"]["D"] = 0
        block["ops"] = needed_for(
            [fetch], ops, lambda op: values(op, "I"), lambda op: values(op, "O")
        )
        yield "pir", json.dumps(whole, separators=(",", ":")).encode()


def names(slots: Any) -> list[str]:
    return [name for slot in slots for name in slot.arguments]


def block_of(file: Path) -> Any:
    from paddle.base.proto.framework_pb2 import ProgramDesc

    block = ProgramDesc.FromString(file.read_bytes()).blocks[0]
    for op in block.ops:
        for note in [one for one in op.attrs if one.name in NOTES]:
            op.attrs.remove(note)
    return block


def part_of(block: Any, last: list[Any]) -> tuple[str, bytes]:
    from paddle.base.proto.framework_pb2 import BlockDesc, ProgramDesc

    ops = needed_for(last, block.ops, lambda op: names(op.inputs), lambda op: names(op.outputs))
    for kind in ("feed", "fetch"):
        for column, op in enumerate(op for op in ops if op.type == kind):
            next(one for one in op.attrs if one.name == "col").i = column
    used = {name for op in ops for name in names([*op.inputs, *op.outputs])}
    variables = [variable for variable in block.vars if variable.name in used]
    part = BlockDesc(idx=0, parent_idx=-1, vars=variables, ops=ops)
    return "program_desc", ProgramDesc(blocks=[part]).SerializeToString()


def split_program_desc(file: Path) -> Seeds:
    block = block_of(file)
    yield from (part_of(block, [op]) for op in block.ops if op.type == "fetch")


def step_of(training: Any) -> tuple[str, bytes]:
    """Only what leads to the loss, or to a new value of a weight."""
    block = block_of(training.path / "model.pdmodel")
    ends = {training.loss.name, *(weight.name for weight in training.main.all_parameters())}
    return part_of(block, [op for op in block.ops if ends & set(names(op.outputs))])


def paddle(scratch: Path) -> Seeds:
    """ProgramDesc under Paddle 2, and PIR under Paddle 3. Small files are quick, so each result
    gets one of its own."""
    from programs import WRITES_PIR, exported
    from test_ops import TOPICS

    for add_round, _, _ in TOPICS:
        with exported(scratch, 1, add_round.__module__ == "function_cases") as program:
            add_round(program)
        if WRITES_PIR:
            yield from split_pir(program.path.with_suffix(".json"))
        else:
            yield from split_program_desc(program.path.with_suffix(".pdmodel"))
    if not WRITES_PIR:
        yield from training(scratch)


def loss_of_case(results: Iterator[Any], index: int) -> Any:
    return next(itertools.islice(results, index, None)).sum()


def training(scratch: Path) -> Seeds:
    from gradient_cases import SMOOTH
    from test_gradients import Cases
    from test_training_ops import OPTIMIZERS
    from training_programs import Training, housing, lenet

    yield from (step_of(housing(scratch, optimizer)) for optimizer in OPTIMIZERS.values())
    yield step_of(lenet(scratch, side=8, dropout=0.5))
    drawer = Cases(lambda cases: [cases.operand([1]) * 2], "float32", None)
    for topic in SMOOTH:
        with contextlib.suppress(StopIteration):
            for index in itertools.count():
                build = functools.partial(loss_of_case, topic(drawer), index)
                yield step_of(Training(build, OPTIMIZERS["sgd"]).export(scratch))


def main(folder: str, source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = {"own": own, "onnx": onnx, "paddle": paddle}[source](Path(scratch))
        for index, (reader, contents) in enumerate(seeds):
            if len(contents) <= MAX_BYTES:
                Path(folder, reader).mkdir(parents=True, exist_ok=True)
                Path(folder, reader, f"{source}_{index}").write_bytes(contents)


if __name__ == "__main__":
    main(*sys.argv[1:])
