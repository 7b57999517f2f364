"""A network and its weights."""

import os
from typing import Any

from . import _native
from .errors import ArgumentError

Path = str | os.PathLike[str]
Contents = bytes | bytearray | memoryview


class Model:
    """A model in any format, from a file, a folder or a file's contents. It never changes.

    A Paddle model can take other `weights`: a combined file or its contents, a folder with a file
    for each, or another model's. With a `seed` they are drawn at random, as before any training.
    `weight_fold` is that of 8-bit weight files. With `weights_optional`, a model that lacks its
    weights opens for inspection.

    It pickles whole, from memory, so its files may be gone or on another machine.
    """

    _handle: "_native.Model"

    def __init__(
        self,
        source: Path | Contents,
        *,
        weights: "Path | Contents | Model | None" = None,
        seed: int | None = None,
        weight_fold: int = 0,
        weights_optional: bool = False,
    ) -> None:
        options: dict[str, Any] = {
            "seed": seed,
            "draws_weights": seed is not None,
            "weight_fold": weight_fold,
            "weights_optional": weights_optional,
        }
        contents = None
        if isinstance(weights, Contents):
            contents = weights
        elif isinstance(weights, Model):
            options["weight_donor"] = weights._handle
        elif weights is not None:
            options["weights_path"] = os.fsencode(weights)

        if isinstance(source, Contents):
            self._handle = _native.open_model_memory(source, contents, options)
        elif contents is None:
            self._handle = _native.open_model(os.fsencode(source), options)
        else:
            raise ArgumentError("weights can come from memory only if the program does too")
        self.info = _native.describe_model(self._handle)

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes]]:
        return Model, (_native.export_model(self._handle),)

    def __repr__(self) -> str:
        inputs = [tensor.name for tensor in self.info.inputs]
        outputs = [tensor.name for tensor in self.info.outputs]
        return f"<oarlock.Model: {self.info.format}, from {inputs} to {outputs}>"


ModelSource = Model | Path | Contents


def as_model(source: ModelSource) -> Model:
    return source if isinstance(source, Model) else Model(source)
