"""From what users have to the tensors that the library takes."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import ArgumentError
from .reports import TensorInfo

Array = NDArray[Any]
Tensor = tuple[str, Array, Sequence[Sequence[int]]]  # the library's type, the data, and the LoD


class LoDArray(np.ndarray):
    """An array whose rows are divided into sequences: a `lod` of [[0, 3, 7]] is two, of 3 and 4.

    The last level counts rows, and each one before it counts the sequences of the next. Slices and
    results of arithmetic have no `lod`.
    """

    lod: Sequence[Sequence[int]] = ()

    def __new__(cls, array: ArrayLike, lod: Iterable[Iterable[int]]) -> Self:
        self = as_array(array).view(cls)
        try:
            self.lod = [[operator.index(offset) for offset in level] for level in lod]
        except TypeError:
            raise ArgumentError("a LoD is a list of levels of integers, such as [[0, 3]]") from None
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return LoDArray, (self.view(np.ndarray), self.lod)

    def __deepcopy__(self, memo: object) -> "LoDArray":
        return LoDArray(self.copy(), self.lod)


class Port:
    """Makes tensors for one input or variable of a model."""

    def __init__(self, role: str, info: TensorInfo) -> None:
        self.label = f"the {role} {info.name!r}"
        self.dtype_name = "float32" if info.dtype == "unknown" else info.dtype
        self.dtype = np.dtype("float32" if info.dtype == "bfloat16" else self.dtype_name)

    def tensor(self, value: Any) -> Tensor:
        """It shares the memory of an array that is contiguous, aligned and of the right type."""
        try:
            if type(value) is not np.ndarray and hasattr(value, "tocsr"):
                return sparse_rows(value.tocsr())
            array = converted(as_array(value), self.dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise ArgumentError(f"{self.label} cannot be {self.dtype_name}: {error}") from None
        if array.ndim > _native.OAR_MAX_RANK:
            raise ArgumentError(f"{self.label} has more than {_native.OAR_MAX_RANK} axes")
        if self.dtype_name == "bfloat16":
            array = bfloat16_bits(array)
        return self.dtype_name, array, value.lod if isinstance(value, LoDArray) else ()


def as_array(value: Any) -> Array:
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):  # a tensor of PyTorch or Paddle
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def converted(array: Array, dtype: np.dtype[Any]) -> Array:
    """Floats may be rounded, but no other change of a value passes."""
    if array.dtype == dtype:
        flags = array.flags
        return array if flags.c_contiguous and flags.aligned else array.copy()
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it holds {array.dtype}, not real numbers")

    with np.errstate(all="ignore"):
        result = array.astype(dtype, order="C")
    if not np.can_cast(array.dtype, dtype):
        is_lost = np.isinf(result) & np.isfinite(array) if dtype.kind == "f" else result != array
        if is_lost.any():
            raise ValueError(f"it holds {array[is_lost][0]}")
    return result


def bfloat16_bits(floats: Array) -> Array:
    """Rounds to the nearest, and to even at a tie. NumPy has no such type."""
    bits = floats.reshape(-1).view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    rounded[np.isnan(floats.reshape(-1))] = 0x7FC0
    return rounded.astype(np.uint16).reshape(floats.shape)


def sparse_rows(matrix: Any) -> Tensor:
    """A matrix of SciPy, as a ModelConfig takes it."""
    entries = np.column_stack([matrix.indices, matrix.data])
    return "float64", converted(entries, np.dtype("float64")), [matrix.indptr]
