"""One cold start, for bench/load.py: `load_engines.py ENGINE MODEL INPUTS THREADS LIBRARY OUTPUTS`.

Prints the milliseconds up to the first result, and how far the process's peak memory rose. Python,
NumPy and the inputs are ready before that. So is ONNX Runtime's library, whose import is reported
apart, while Oarlock's figures take in the loading of its library and plugins.
"""

import ctypes
import json
import re
import sys
import time
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_float, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from cpu_engines import Options, Shape, Tensor

Tensors = dict[str, np.ndarray]
Start = Callable[[], np.ndarray]
DTYPES = {"float32": 1, "int64": 8}


def onnx_runtime(model: str, inputs: Tensors, threads: int, library: str) -> Start:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    kept = []

    def start() -> np.ndarray:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        kept.append(onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]))
        return kept[0].run(None, inputs)[0]

    return start


def oarlock(model: str, inputs: Tensors, threads: int, library: str) -> Start:
    def start() -> np.ndarray:
        api = ctypes.CDLL(library)
        api.oar_last_error.restype = c_char_p
        runtime, opened, predictor, result = c_void_p(), c_void_p(), c_void_p(), Tensor()

        def call(name: str, *arguments: Any) -> None:
            if getattr(api, name)(*arguments):
                sys.exit(api.oar_last_error().decode())

        options = Options(size=ctypes.sizeof(Options), threads=threads)
        call("oar_runtime_create", None, byref(runtime))
        call("oar_model_open", model.encode(), None, byref(opened))
        call("oar_predictor_create", runtime, opened, byref(options), byref(predictor))
        for index, array in enumerate(inputs.values()):
            data = array.ctypes.data_as(POINTER(c_float))
            tensor = Tensor(DTYPES[array.dtype.name], Shape(array.ndim, array.shape), data)
            call("oar_predictor_borrow_input", predictor, c_size_t(index), byref(tensor))
        call("oar_predictor_run", predictor)
        call("oar_predictor_output", predictor, c_size_t(0), byref(result))
        return np.ctypeslib.as_array(result.data, result.shape.dims[: result.shape.rank])

    return start


ENGINES = {"Oarlock": oarlock, "ONNX Runtime": onnx_runtime}


def peak_mib() -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) / 1024


def measure(work: Callable[[], Any]) -> tuple[Any, float, float]:
    Path("/proc/self/clear_refs").write_text("5")  # lowers the peak to what is in use
    before, start = peak_mib(), time.perf_counter()
    result = work()
    return result, (time.perf_counter() - start) * 1000, peak_mib() - before


def main() -> None:
    engine, model, input_file, threads, library, output_file = sys.argv[1:]
    inputs = dict(np.load(input_file))
    np.ctypeslib.as_array((c_float * 1)())  # NumPy imports this part on its first use

    start, import_ms, import_mib = measure(
        lambda: ENGINES[engine](model, inputs, int(threads), library)
    )
    output, ms, mib = measure(start)
    np.save(output_file, output)
    print(json.dumps({"ms": ms, "MiB": mib, "import ms": import_ms, "import MiB": import_mib}))


if __name__ == "__main__":
    main()
