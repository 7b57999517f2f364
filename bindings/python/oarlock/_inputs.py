"""Matching what a call is given with a model's inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Port, Tensor
from .errors import ArgumentError
from .reports import ModelInfo

# By name; by position, in a list or a tuple; or one array for a model with one input.
Inputs = Mapping[str, Any] | list[Any] | tuple[Any, ...] | ArrayLike


class Signature:
    def __init__(self, model: ModelInfo) -> None:
        is_config = model.format == "Paddle ModelConfig"
        self.inputs = model.inputs
        self.names = dict.fromkeys(info.name for info in self.inputs)
        self.ports = [
            Port("input", info, takes_sparse_rows=is_config and info.dtype == "float32")
            for info in self.inputs
        ]

    def tensors(self, given: Inputs) -> list[Tensor]:
        """One for every input, in order."""
        if type(given) is dict or isinstance(given, Mapping):  # the first test is far quicker
            if given.keys() != self.names.keys():
                raise self.refusal(self.mismatch(given))
            values: Sequence[Any] = [given[info.name] for info in self.inputs]
        else:
            values = self.by_position(given) if isinstance(given, list | tuple) else [given]
            if len(values) != len(self.ports):
                raise self.refusal(f"{len(values)} inputs were given by position")
        return list(map(Port.tensor, self.ports, values))

    def by_position(self, given: Sequence[Any]) -> Sequence[Any]:
        """[[1, 2]] may be a list of one input or a batch of one row, and a guess may well run."""
        if len(self.ports) == 1 and given and type(given[0]) in (list, tuple, int, float, bool):
            raise self.refusal("a list of lists or numbers is ambiguous: name it, or make an array")
        return given

    def zeros(self) -> list[Any]:
        """Inputs of the declared shapes, with 1 for each open dimension."""
        arrays = []
        for info in self.inputs:
            if info.shape is None or info.lod_levels:
                raise self.refusal(f"inputs are needed, since {info.name!r} has no fixed form")
            arrays.append(np.zeros([1 if size is None else size for size in info.shape], bool))
        return arrays

    def mismatch(self, given: Mapping[str, Any]) -> str:
        unknown = [f"there is no input {name!r}" for name in given if name not in self.names]
        missing = [f"the input {name!r} is missing" for name in self.names if name not in given]
        return ", and ".join(unknown + missing)

    def refusal(self, problem: str) -> ArgumentError:
        return ArgumentError(f"{problem}; the model takes {list(self.names)}")
