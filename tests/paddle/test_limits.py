"""Small files whose numbers or lists would ask for far more work than their size."""

import json

import numpy as np
import paddle
import pytest
from command import oarlock, refusal
from paddle.base.proto import framework_pb2
from programs import exported


@pytest.mark.program_desc
def test_a_cubic_resize_is_checked_before_its_tables_are_filled(tmp_path):
    with exported(tmp_path) as p:
        sizes = {"out_h": 3, "out_w": 3, "interp_method": "bicubic"}
        p.op("bicubic_interp_v2", {"X": p.input([1, 1, 2, 2])}, **sizes)
    p.rewrite("bicubic_interp_v2", out_h=2**28, out_w=2**28)
    assert f"1x1x{2**28}x{2**28} is past" in refusal(p.path, p.inputs, "--memory-limit=100M")


def test_an_input_has_few_axes(tmp_path):
    with exported(tmp_path, native=True) as p:
        p.call(paddle.abs, p.input([1] * 9))
    assert "is past the limit of 8 axes" in refusal(p.path, {})


@pytest.mark.program_desc
def test_an_op_has_few_slots(tmp_path):
    with exported(tmp_path) as p:
        p.op("relu", {"X": p.input([2])})
    file = p.path.with_suffix(".pdmodel")
    stored = framework_pb2.ProgramDesc.FromString(file.read_bytes())
    relu = next(op for op in stored.blocks[0].ops if op.type == "relu")
    for number in range(255):
        relu.outputs.add(parameter=f"side_{number}")
    file.write_bytes(stored.SerializeToString())
    assert "a relu op has 257 slots" in refusal(p.path, p.inputs)


@pytest.mark.pir
@pytest.mark.parametrize(
    "members, readers, empty_slots, words",
    [(2000, 1001, 0, "limit of 2000000 operands"), (2, 1, 255, "add_n op has 257 slots")],
)
def test_pir_ops_have_few_operands(tmp_path, members, readers, empty_slots, words):
    with exported(tmp_path, native=True) as p:
        p.call(paddle.add_n, [p.feed(np.float32([1]))] * 2)
    file = p.path.with_suffix(".json")
    stored = json.loads(file.read_text())
    ops = stored["program"]["regions"][0]["blocks"][0]["ops"]
    combine, total = (next(op for op in ops if op["#"] == tag) for tag in ("0.combine", "1.add_n"))
    combine["I"] = combine["I"][:1] * members
    total["I"] += [{"%": 0}] * empty_slots
    ops += [total | {"O": []}] * (readers - 1)
    file.write_text(json.dumps(stored))
    assert words in oarlock("info", file, status=1).stderr
