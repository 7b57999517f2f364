"""Runs Paddle and ONNX models on CPUs and OpenCL devices.

predictor = oarlock.Predictor("model.onnx", places="opencl,cpu_onednn")
outputs = predictor.run({"x": array})
"""

from . import _native
from .arrays import LoDArray
from .errors import (
    ArgumentError,
    CancelledError,
    DeviceError,
    Error,
    FileError,
    ModelError,
    OutOfMemoryError,
    PlaceError,
    ShapeError,
    UnsupportedError,
)
from .model import Model
from .placement import Pin, Problem, solve
from .plans import Plan
from .predictor import Predictor
from .reports import Progress, TensorInfo
from .runtime import (
    Runtime,
    devices,
    measure,
    memory_in_use,
    memory_limit,
    plugins,
    set_memory_limit,
)
from .tuning import Tuning, tune

__version__ = _native.VERSION

__all__ = [
    "ArgumentError",
    "CancelledError",
    "DeviceError",
    "Error",
    "FileError",
    "LoDArray",
    "Model",
    "ModelError",
    "OutOfMemoryError",
    "Pin",
    "PlaceError",
    "Plan",
    "Predictor",
    "Problem",
    "Progress",
    "Runtime",
    "ShapeError",
    "TensorInfo",
    "Tuning",
    "UnsupportedError",
    "devices",
    "measure",
    "memory_in_use",
    "memory_limit",
    "plugins",
    "set_memory_limit",
    "solve",
    "tune",
]
