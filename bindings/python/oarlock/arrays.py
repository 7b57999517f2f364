"""From what users have to the tensors that the library takes."""

import math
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


class LoDArray(np.ndarray[Any, np.dtype[Any]]):
    """An array whose rows are divided into sequences: a `lod` of [[0, 3, 7]] is two, of 3 and 4.

    The last level counts rows, and each one before it counts the sequences of the next. Copies and
    pickles keep the `lod`; slices, casts and results of arithmetic have none.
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

    def copy(self, order: Any = "C") -> Self:
        return type(self)(super().copy(order), self.lod)

    def __copy__(self) -> Self:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy("K")


class Port:
    """Makes tensors for one input or variable of a model."""

    def __init__(self, role: str, info: TensorInfo, takes_sparse_rows: bool = False) -> None:
        self.label = f"the {role} {info.name!r}"
        self.dtype_name = "float32" if info.dtype == "unknown" else info.dtype
        self.dtype = np.dtype("float32" if info.dtype == "bfloat16" else self.dtype_name)
        self.shape = info.shape or ()
        self.takes_sparse_rows = takes_sparse_rows

    def tensor(self, value: Any) -> Tensor:
        """It shares the memory of an array that is contiguous, aligned and of the right type."""
        try:
            if self.takes_sparse_rows and is_sparse(value):
                return sparse_rows(value.tocsr(), math.prod(size or 1 for size in self.shape[1:]))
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
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise ArgumentError("some of its elements are masked; give them values with `filled`")
    if is_sparse(value):
        value = value.toarray()
    elif hasattr(value, "detach"):
        value = without_bfloat16(value.detach().cpu())
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def without_bfloat16(tensor: Any) -> Any:
    """PyTorch makes no array of that type, and Paddle makes one of its bits, as integers."""
    if str(tensor.dtype) == "torch.bfloat16":
        return tensor.float()
    return tensor.astype("float32") if str(tensor.dtype) == "paddle.bfloat16" else tensor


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


def sparse_rows(matrix: Any, width: int) -> Tensor:
    """A matrix of SciPy, as a ModelConfig takes it. The library does not learn its width."""
    if matrix.shape[-1] != width:
        raise ValueError(f"it is a sparse matrix of {matrix.shape[-1]} columns, not {width}")
    entries = np.column_stack([matrix.indices, matrix.data])
    return "float64", converted(entries, np.dtype("float64")), [matrix.indptr]
