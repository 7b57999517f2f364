"""ONNX's own node tests. Each case passes at ONNX's tolerances, or is refused by name.

Select cases with `-k`, such as `-k 'conv and not transpose'`; `-rx` shows each refusal.
"""

import functools
import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from command import ENVIRONMENT, FULL, OARLOCK, input_options, load_numbered
from onnx import TensorProto, numpy_helper

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
TYPES = [
    getattr(TensorProto, name)
    for name in ("FLOAT", "FLOAT16", "INT8", "UINT8", "INT32", "INT64", "BOOL")
]
PLACES = ["default", "host", "opencl:fp32:nhwc", "opencl:fp32:image"] if FULL else ["default"]

# The ops that may be refused, whole or in some uses.
LACKING = """
    Adagrad Adam ArrayFeatureExtractor Bernoulli Binarizer BitCast DFT DeformConv Det Dropout
    FlexAttention If ImageDecoder LinearAttention Loop MaxUnpool MelWeightMatrix Momentum
    OptionalGetElement OptionalHasElement RandomUniformLike STFT Scan TfIdfVectorizer
    TreeEnsemble
"""


@functools.cache
def graph_of(case):
    return onnx.load(FOLDER / case / "model.onnx").graph


def has_only_our_types(case):
    graph = graph_of(case)
    return all(v.type.tensor_type.elem_type in TYPES for v in (*graph.input, *graph.output))


CASES = [case for case in sorted(os.listdir(FOLDER)) if has_only_our_types(case)]


def tensors(case, role, count):
    folder = FOLDER / case / "test_data_set_0"
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{role}_{i}.pb")) for i in range(count)
    ]


def attempt(case, place):
    """The finished process, and the outputs that it wrote."""
    weights = {tensor.name for tensor in graph_of(case).initializer}
    names = [value.name for value in graph_of(case).input if value.name not in weights]
    inputs = dict(zip(names, tensors(case, "input", len(names)), strict=True))

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        words = [OARLOCK, "run", FOLDER / case / "model.onnx", "--threads", "1", "-o", out]
        words += input_options(folder, inputs) + ([] if place == "default" else ["--places", place])
        done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, timeout=300)
        return done, load_numbered(out, "output")


@pytest.fixture(scope="module")
def attempts(request):
    """Starts the selected cases ahead of their tests, on every core."""
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    submit = functools.cache(functools.partial(pool.submit, attempt))
    for item in request.session.items:
        if item.function is test_a_case_passes_or_is_refused_by_name:
            submit(item.callspec.params["case"], item.callspec.params["where"])
    yield submit
    pool.shutdown(cancel_futures=True)


def check_outputs(case, outputs):
    settings = FOLDER / case / "data.json"
    given = json.loads(settings.read_text()) if settings.exists() else {}
    expected = tensors(case, "output", len(graph_of(case).output))

    for out, reference in zip(outputs, expected, strict=True):
        assert (out.dtype, out.shape) == (reference.dtype, reference.shape)
        if out.dtype.kind == "f":
            np.testing.assert_allclose(
                out, reference, given.get("rtol", 1e-3), given.get("atol", 1e-7)
            )
        else:
            np.testing.assert_array_equal(out, reference)


def check_refusal(case, done):
    assert done.returncode == 1, done.stderr
    message = done.stderr.replace(str(FOLDER / case), "")
    causes = set(LACKING.split()) & {node.op_type for node in graph_of(case).node} | {"opset 1"}
    assert "supported" in message
    assert re.search(rf"\b({'|'.join(causes)})\b", message), message


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("where", PLACES)
def test_a_case_passes_or_is_refused_by_name(attempts, case, where):
    done, outputs = attempts(case, where).result()
    if done.returncode == 0:
        check_outputs(case, outputs)
    else:
        check_refusal(case, done)
        pytest.xfail(done.stderr.strip())


@pytest.mark.parametrize("where", PLACES)
def test_enough_of_them_run(attempts, where):
    ran = sum(attempts(case, where).result()[0].returncode == 0 for case in CASES)
    print(f"{ran} of {len(CASES)}")
    assert ran >= 1050
