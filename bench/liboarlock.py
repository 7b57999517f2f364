"""As much of oarlock.h as the benchmarks need."""

import argparse
import ctypes
import sys
from collections import Counter
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from model_set import ROOT


def structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


# The leading members of each struct.
Shape = structure(rank=c_int32, dims=c_int64 * 8)
Tensor = structure(dtype=c_int32, shape=Shape, data=POINTER(ctypes.c_float))
ModelInfo = structure(pointers=c_void_p * 4, input_count=c_size_t, output_count=c_size_t)
Step = structure(
    kind=c_char_p,
    texts=c_char_p * 3,
    place=c_char_p,
    more_texts=c_char_p * 2,
    node_count=c_size_t,
    multiply_adds=ctypes.c_uint64,
    dtype=c_int32,
    shape=Shape,
    device=c_char_p,
    stage=c_size_t,
    cost_us=ctypes.c_double,
)
Rates = structure(before=ctypes.c_double * 2, launch_us=ctypes.c_double, after=ctypes.c_double * 2)
Plan = structure(steps=POINTER(POINTER(Step)), step_count=c_size_t)
Options = structure(
    size=c_uint32,
    places=c_char_p,
    strict=c_int,
    threads=c_int32,
    disabled_passes=c_uint32,
    reuse=c_int32,
    fetches=c_void_p,
    fetch_count=c_size_t,
    policy=c_int32,
    measuring=c_int32,
    measuring_seconds=ctypes.c_double,
    pins=c_void_p,
    pin_count=c_size_t,
    plan=c_char_p,
)
DTYPES = {"float32": 1, "int64": 8}
POLICY_PRIORITY = 1
POLICY_COST = 2
MEASURE_NEVER = 1


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")


def find(build: Path) -> Path:
    library = build.resolve() / "core/.libs/liboarlock.so"
    if not library.exists():
        sys.exit(f"{library} is missing")
    return library


def tensor_like(values: np.ndarray, data: Any) -> Any:
    shape = Shape(values.ndim, values.shape)
    return Tensor(DTYPES[values.dtype.name], shape, ctypes.cast(data, POINTER(ctypes.c_float)))


class Predictor:
    """`options` are members of oar_predictor_options. Outputs must be float32."""

    def __init__(self, library: Path, model: Path, **options: object) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.oar_last_error.restype = self.library.oar_version.restype = c_char_p
        self.library.oar_model_describe.restype = POINTER(ModelInfo)
        self.version = self.library.oar_version().decode()

        self.runtime, self.model, self.predictor = c_void_p(), c_void_p(), c_void_p()
        settings = Options(size=ctypes.sizeof(Options), **options)
        self.call("runtime_create", None, byref(self.runtime))
        self.call("model_open", bytes(model), None, byref(self.model))
        self.call(
            "predictor_create", self.runtime, self.model, byref(settings), byref(self.predictor)
        )

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"oar_{name}")(*arguments):
            raise RuntimeError(self.library.oar_last_error().decode())

    def borrow(self, *inputs: np.ndarray) -> None:
        self.inputs = inputs  # keeps them alive
        for index, values in enumerate(inputs):
            tensor = tensor_like(values, values.ctypes.data)
            self.call("predictor_borrow_input", self.predictor, c_size_t(index), byref(tensor))

    def run(self) -> None:
        self.call("predictor_run", self.predictor)

    def output(self, index: int = 0) -> np.ndarray:
        """Valid until the next run."""
        tensor = Tensor()
        self.call("predictor_output", self.predictor, c_size_t(index), byref(tensor))
        return np.ctypeslib.as_array(tensor.data, tensor.shape.dims[: tensor.shape.rank])

    def outputs(self) -> list[np.ndarray]:
        count = self.library.oar_model_describe(self.model).contents.output_count
        return [self.output(index) for index in range(count)]

    def steps(self) -> list[Any]:
        """Valid until the next run."""
        plan = POINTER(Plan)()
        self.call("predictor_plan", self.predictor, byref(plan))
        return [step.contents for step in plan.contents.steps[: plan.contents.step_count]]

    def multiply_adds(self) -> Counter[str]:
        """By place."""
        counts: Counter[str] = Counter()
        for step in self.steps():
            counts[step.place.decode()] += step.multiply_adds
        return counts
