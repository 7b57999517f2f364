"""The engines that bench/cpu.py compares, each at fp32 and with its best settings.

Every engine reads its input where it lies and leaves its output in host memory.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Setup:
    model: Path  # a folder with inference.pdmodel and inference.pdiparams
    threads: int
    library: Path  # liboarlock.so


class Engine(Protocol):
    version: str

    def __init__(self, setup: Setup, picture: np.ndarray) -> None: ...
    def run(self) -> None: ...
    def output(self) -> np.ndarray: ...


class PaddleInference:
    def __init__(self, setup: Setup, picture: np.ndarray) -> None:
        import paddle

        stem = setup.model / "inference"
        config = paddle.inference.Config(f"{stem}.pdmodel", f"{stem}.pdiparams")
        config.disable_gpu()
        config.disable_glog_info()
        config.enable_mkldnn()
        config.set_cpu_math_library_num_threads(setup.threads)
        self.version = paddle.__version__
        self.predictor = paddle.inference.create_predictor(config)
        self.predictor.get_input_handle(self.predictor.get_input_names()[0]).copy_from_cpu(picture)

    def run(self) -> None:
        self.predictor.run()

    def output(self) -> np.ndarray:
        return self.predictor.get_output_handle(self.predictor.get_output_names()[0]).copy_to_cpu()


class OpenVino:
    def __init__(self, setup: Setup, picture: np.ndarray) -> None:
        # Importing OpenVINO's converter, which is not needed, would report the use to its makers.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        core = openvino.Core()
        model = core.read_model(setup.model / "inference.pdmodel")
        model.reshape(list(picture.shape))
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": setup.threads,
        }
        self.version = openvino.__version__.split("-")[0]
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()
        self.request.set_input_tensor(openvino.Tensor(picture))

    def run(self) -> None:
        self.request.infer(share_outputs=True)

    def output(self) -> np.ndarray:
        return self.request.get_output_tensor().data.copy()


def structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


# The leading members of the structs in oarlock.h.
Shape = structure(rank=c_int32, dims=c_int64 * 8)
Tensor = structure(dtype=c_int32, shape=Shape, data=POINTER(ctypes.c_float))
Options = structure(size=c_uint32, places=c_char_p, strict=c_int, threads=c_int32)
Step = structure(texts=c_char_p * 7, node_count=c_size_t, multiply_adds=ctypes.c_uint64)
Plan = structure(steps=POINTER(POINTER(Step)), step_count=c_size_t)
FLOAT32, INT64 = 1, 8


class Oarlock:
    is_strict = True  # every op must run on cpu_onednn

    def __init__(self, setup: Setup, picture: np.ndarray) -> None:
        self.library = ctypes.CDLL(str(setup.library))
        self.library.oar_last_error.restype = self.library.oar_version.restype = c_char_p
        self.version = self.library.oar_version().decode()

        runtime, model, self.predictor = c_void_p(), c_void_p(), c_void_p()
        options = Options(ctypes.sizeof(Options), b"cpu_onednn", self.is_strict, setup.threads)
        self.call("runtime_create", None, byref(runtime))
        self.call("model_open", bytes(setup.model), None, byref(model))
        self.call("predictor_create", runtime, model, byref(options), byref(self.predictor))
        self.set_input(picture)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"oar_{name}")(*arguments):
            raise RuntimeError(self.library.oar_last_error().decode())

    def set_input(self, picture: np.ndarray) -> None:
        self.picture = picture
        self.borrow(0, picture)

    def borrow(self, index: int, values: np.ndarray) -> None:
        dtype = INT64 if values.dtype == np.int64 else FLOAT32
        data = values.ctypes.data_as(POINTER(ctypes.c_float))
        tensor = Tensor(dtype, Shape(values.ndim, values.shape), data)
        self.call("predictor_borrow_input", self.predictor, c_size_t(index), byref(tensor))

    def run(self) -> None:
        self.call("predictor_run", self.predictor)

    def output(self) -> np.ndarray:
        tensor = Tensor()
        self.call("predictor_output", self.predictor, c_size_t(0), byref(tensor))
        return np.ctypeslib.as_array(tensor.data, tensor.shape.dims[: tensor.shape.rank]).copy()

    def multiply_adds(self) -> int:
        plan = POINTER(Plan)()
        self.call("predictor_plan", self.predictor, byref(plan))
        steps = plan.contents.steps[: plan.contents.step_count]
        return sum(step.contents.multiply_adds for step in steps)


ENGINES: dict[str, type[Engine]] = {
    "Oarlock": Oarlock,
    "Paddle": PaddleInference,
    "OpenVINO": OpenVino,
}
