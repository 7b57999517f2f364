"""Generated ONNX graphs of any size, on tiny tensors. Each reads `x`, of SHAPE."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

SHAPE = (1, 4, 4, 4)


def step(index: int, operand: str) -> onnx.NodeProto:
    kind = ("Conv", "Tanh", "Add", "Transpose", "Softmax")[index % 5]
    others = {"Conv": ["filter"], "Add": ["x"]}.get(kind, [])
    order = [0, 1, 3, 2] if kind == "Transpose" else None
    return helper.make_node(kind, [operand, *others], [f"t{index}"], perm=order)


def chain(count: int) -> list[onnx.NodeProto]:
    return [step(i, f"t{i - 1}" if i else "x") for i in range(count)]


def wide(count: int) -> list[onnx.NodeProto]:
    """Branches of five nodes, whose results all live until they are joined."""
    branches = [step(i, f"t{i - 1}" if i % 5 else "x") for i in range(count)]
    ends = [f"t{i}" for i in range(4, count, 5)]
    return [*branches, helper.make_node("Concat", ends, ["joined"], axis=1)]


def tangle(count: int) -> list[onnx.NodeProto]:
    """A chain in which every third node also reads one from anywhere before it."""
    random, nodes = np.random.default_rng(0), chain(count)
    for i in range(3, count, 3):
        nodes[i] = helper.make_node("Mul", [f"t{i - 1}", f"t{random.integers(i)}"], [f"t{i}"])
    return nodes


def save(nodes: list[onnx.NodeProto], path: Path) -> None:
    weights = np.random.default_rng(0).random((4, 4, 1, 1), "f")
    graph = helper.make_graph(
        nodes,
        "generated",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, SHAPE)],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(weights, "filter")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
