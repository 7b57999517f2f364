"""One cold start, for bench/load.py: `load_engines.py ENGINE MODEL INPUTS THREADS LIBRARY OUTPUTS`.

Prints the milliseconds up to the first result, and how far the process's peak memory rose. Python,
NumPy and the inputs are ready before that. So is ONNX Runtime's library, whose import is reported
apart, while Oarlock's figures take in the loading of its library and plugins.
"""

import json
import sys
from collections.abc import Callable
from ctypes import c_float
from pathlib import Path

import numpy as np
from liboarlock import Predictor
from turns import measure

Tensors = list[np.ndarray]
Start = Callable[[], np.ndarray]


def onnx_runtime(model: str, inputs: Tensors, threads: int, library: str) -> Start:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    kept = []

    def start() -> np.ndarray:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        kept.append(onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]))
        names = [declared.name for declared in kept[0].get_inputs()]
        return kept[0].run(None, dict(zip(names, inputs, strict=True)))[0]

    return start


def oarlock(model: str, inputs: Tensors, threads: int, library: str) -> Start:
    def start() -> np.ndarray:
        predictor = Predictor(Path(library), Path(model), threads=threads)
        predictor.borrow(*inputs)
        predictor.run()
        return predictor.output()

    return start


ENGINES = {"Oarlock": oarlock, "ONNX Runtime": onnx_runtime}


def main() -> None:
    engine, model, input_file, threads, library, output_file = sys.argv[1:]
    inputs = list(np.load(input_file).values())
    np.ctypeslib.as_array((c_float * 1)())  # NumPy imports this part on its first use

    start, import_ms, import_mib = measure(
        lambda: ENGINES[engine](model, inputs, int(threads), library)
    )
    output, ms, mib = measure(start)
    np.save(output_file, output)
    print(json.dumps({"ms": ms, "MiB": mib, "import ms": import_ms, "import MiB": import_mib}))


if __name__ == "__main__":
    main()
