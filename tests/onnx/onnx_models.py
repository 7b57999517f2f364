"""Writing small ONNX models with seeded tensors, and running them on ONNX Runtime."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


@dataclass
class Fed:
    """An operand that is an input of the model. The others are its weights."""

    tensor: np.ndarray


@dataclass
class Node:
    type: str
    opset: int
    operands: list[Any]  # None for one that is left out
    attributes: dict[str, Any] = field(default_factory=dict)
    result_count: int = 1
    steps_off: int = 0  # by how much an integer result may differ, for rounding


def save_graph(
    path: Path, nodes: list[Any], tensors: dict[str, Any], results: list[str], opset: int
) -> dict[str, np.ndarray]:
    """Returns the model's inputs."""
    inputs = {name: t.tensor for name, t in tensors.items() if isinstance(t, Fed)}
    graph = helper.make_graph(
        nodes,
        "layers",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(t.dtype), t.shape)
            for name, t in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(np.asarray(t), n) for n, t in tensors.items() if n not in inputs],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return inputs


def save_node(path: Path, node: Node) -> dict[str, np.ndarray]:
    names = ["" if t is None else f"operand{i}" for i, t in enumerate(node.operands)]
    results = [f"result{i}" for i in range(node.result_count)]
    domain, _, kind = node.type.rpartition(".")
    made = helper.make_node(kind, names, results, domain=domain, **node.attributes)
    tensors = {name: t for name, t in zip(names, node.operands, strict=True) if name}
    return save_graph(path, [made], tensors, results, node.opset)


def run_onnx_runtime(path: Path, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


class Draw:
    def __init__(self, seed: Any) -> None:
        self.random = np.random.default_rng(seed)

    def number(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def numbers(self, count: int, least: int, most: int) -> list[int]:
        return [self.number(least, most) for _ in range(count)]

    def flag(self) -> int:
        return self.number(0, 1)

    def one_of(self, *choices: Any) -> Any:
        return choices[self.number(0, len(choices) - 1)]

    def maybe(self, thing: Any) -> Any:
        return self.one_of(thing, None)

    def reals(self, *shape: int) -> np.ndarray:
        return np.asarray(self.random.standard_normal(shape), np.float32)

    def positive(self, *shape: int, around: float = 1) -> np.ndarray:
        return np.asarray(self.random.uniform(0.5, 1.5, shape) * around, np.float32)

    def integers(self, dtype: Any, least: int, most: int, *shape: int) -> np.ndarray:
        return np.asarray(self.random.integers(least, most + 1, shape), dtype)

    def bytes(self, dtype: Any, *shape: int) -> np.ndarray:
        return self.integers(dtype, np.iinfo(dtype).min, np.iinfo(dtype).max, *shape)

    def fed(self, *shape: int) -> Fed:
        return Fed(self.reals(*shape))
