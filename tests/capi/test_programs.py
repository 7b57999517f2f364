"""Builds the programs against an installed tree, and compares what they print with NumPy."""

import functools
import os
import subprocess

import legacy_layers as ref
import numpy as np
import pytest
from command_runner import ROOT, call, error, require_places
from config_writer import CONV, Config, message, projects, reads
from program_writer import chain, field
from staging import environment_of, install, setting

PROGRAMS = ROOT / "tests/capi/programs"
STRICT = ["-Wall", "-Wextra", "-Werror"]
CPU, GPU = "--use_gpu=False", "--use_gpu=True"


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    os.environ.setdefault("OARLOCK_CACHE_DIR", str(stage / "cache"))
    return install(stage)


@pytest.fixture(scope="session")
def flags(installed):
    """With those of the build, which may name sanitizers."""
    line = ["pkg-config", "--cflags", "--libs", "paddle-capi"]
    found = subprocess.check_output(line, env=environment_of(installed), text=True)
    return [*setting("CFLAGS").split(), "-O0", *STRICT, *found.split()]


@pytest.fixture(scope="session")
def build(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    call("-c", PROGRAMS / "launches.c", "-o", folder / "launches.o", program="cc")

    @functools.cache
    def compile_program(name, compiler):
        result = folder / f"{name}-{compiler}"
        sources = PROGRAMS / f"{name}.c", folder / "launches.o"
        call(*sources, "-o", result, "-rdynamic", *flags, "-ldl", program=compiler)
        return result

    return compile_program


@pytest.fixture
def run(build, tmp_path):
    """Gives the matrices that a program prints. OpenCL must run exactly if it is asked for."""

    def run_program(name, device, *more, compiler="cc"):
        if device == GPU:
            require_places("opencl")
        done = call(device, *more, program=build(name, compiler), cwd=tmp_path)
        assert not done.stderr
        lines = [line.split() for line in done.stdout.splitlines()]
        printed = {w[0]: np.array(w[2:], "float64").reshape(int(w[1]), -1) for w in lines}
        assert (printed["launches"].item() > 0) == (device == GPU)
        return printed

    return run_program


def compare(printed, **expected):
    for name, values in expected.items():
        assert error(printed[name], values.reshape(len(values), -1)) < 1e-5, name


class Dense(Config):
    """784-200-10, and three rows for it."""

    def __init__(self, seed=0):
        super().__init__(seed)
        self.x = np.random.default_rng(9).random((3, 784), "float32")
        self.data("x", 784)
        self.fc("hidden", "x", (784, 200), active_type="tanh")
        self.shorter = self.model()
        self.fc("prob", "hidden", (200, 10), active_type="softmax")
        self.hidden = np.tanh(self.affine("hidden", self.x))
        self.prob = ref.softmax(self.affine("prob", self.hidden))


@pytest.fixture
def dense(tmp_path):
    net = Dense()
    net.save(tmp_path)
    net.x.tofile(tmp_path / "x")
    (tmp_path / "merged").write_bytes(net.merged(net.trainer()))
    return net


@pytest.mark.parametrize("device, compiler", [(CPU, "cc"), (GPU, "cc"), (CPU, "c++")])
def test_dense(run, dense, device, compiler):
    printed = run("dense", device, compiler=compiler)
    compare(
        printed,
        folder=dense.prob,
        merged=dense.prob,
        prob=dense.prob,
        hidden=dense.hidden,
        x=dense.x,
    )
    assert np.allclose(printed["random"].sum(axis=1), 1) and np.allclose(
        printed["random"], 0.1, atol=0.03
    )
    assert (printed["random"] != printed["other_random"]).all()


def test_random_parameters_follow_the_seed(run, dense):
    first, again, other = (run("dense", CPU, f"--seed={n}")["random"] for n in (3, 3, 4))
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize("device", [CPU, GPU])
def test_multi_thread(run, dense, tmp_path, device):
    other = Dense(seed=1)
    other.save(tmp_path / "other")
    (tmp_path / "shorter.bin").write_bytes(dense.shorter)
    printed = run("multi_thread", device)
    compare(printed, first=dense.prob, second=other.prob, last=dense.prob)
    compare(printed, shorter_first=dense.hidden, shorter_second=other.hidden)


@pytest.mark.parametrize("device", [CPU, GPU])
def test_sequence(run, tmp_path, device):
    net = Config()
    net.data("word", 3000)
    table, spread = net.parameter("table", 3000, 64), net.parameter("spread", 64, 256, scale=0.2)
    weight, bias = net.parameter("w", 64, 256, scale=0.2), net.parameter("b", 448)
    net.layer("vectors", "mixed", 64, projects("word", "table", (3000, 64), "table"))
    net.layer("gates", "mixed", 256, projects("vectors", "fc", (64, 256), "spread"))
    functions = dict(active_type="tanh", active_gate_type="sigmoid", active_state_type="tanh")
    net.layer("lstm", "lstmemory", 64, reads("gates", "w"), bias_parameter_name="b", **functions)
    net.layer("last", "seqlastins", 64, reads("lstm"))
    net.fc("prob", "last", (64, 2), active_type="softmax")
    net.save(tmp_path)

    gates = table[[83, 48, 20, 84, 394, 853, 64, 53, 2999]] @ spread
    whole, *halves = (ref.lstm(rows, weight, bias) for rows in (gates, gates[:4], gates[4:]))
    prob = ref.softmax(net.affine("prob", np.array([rows[-1] for rows in (whole, *halves)])))
    compare(
        run("sequence", device), one=prob[:1], two=prob[1:], nested=prob[1:], lstm=np.vstack(halves)
    )


@pytest.mark.parametrize(
    "device, width, lengths, layer",
    [
        (CPU, 784, [3], "fc"),
        (GPU, 784, [3, 0, 20], "fc"),
        (CPU, 8, [8, 0, 5], "fc"),  # dense enough for a plain product
        (CPU, 784, [3, 0, 20], "addto"),  # needs the dense matrix
        (CPU, 1 << 20, [5, 0, 9, 2] * 1024, "fc"),  # as a dense matrix, this would be 16 GiB
    ],
    ids=["binary", "opencl", "crowded", "densified", "wide"],
)
def test_sparse(run, tmp_path, device, width, lengths, layer):
    net = Config()
    net.data("x", width)
    if layer == "addto":
        net.layer("same", "addto", width, reads("x"))
    net.fc("y", net.last, (width, 4), active_type="tanh")
    net.save(tmp_path)
    rows = np.repeat(range(len(lengths)), lengths)
    columns, values = net.random.integers(width, size=len(rows)), net.draw(len(rows))
    for name, integers in dict(
        offsets=np.cumsum([0, *lengths]), columns=columns, width=[width]
    ).items():
        np.array(integers, "int32").tofile(tmp_path / name)
    values.tofile(tmp_path / "values")

    def expected(factors):
        sums = np.zeros((len(lengths), 4))
        np.add.at(sums, rows, net.values["y.w"][columns] * factors)
        return np.tanh(sums + net.values["y.b"])

    compare(
        run("sparse", device),
        valued=expected(values[:, None]),
        binary=expected(1),
        empty=expected(0),
    )


@pytest.mark.parametrize("device", [CPU, GPU])
def test_the_training_flag(run, tmp_path, device):
    net = Config()
    net.data("x", 32)
    weight = net.parameter("filter", 3, 2, 3, 3)
    scale, mean, variance, shift = (net.parameter(name, 3) for name in "smvb")
    np.abs(variance, out=variance)
    conv = message(CONV, filter_size=3, channels=2, stride=1, img_size=4)
    net.layer("conv", "exconv", 12, reads("x", "filter", conv_conf=conv), num_filters=3)
    thrice = reads("conv", "s", image_conf=field(2, 3)), reads("conv", "m"), reads("conv", "v")
    net.layer("norm", "batch_norm", 12, *thrice, bias_parameter_name="b")
    net.layer("dropped", "addto", 12, reads("norm"), drop_rate=0.25)
    net.layer("y", "addto", 12, reads("dropped"), reads("dropped"))
    net.save(tmp_path)
    x = net.draw(8, 2, 5, 6)
    x.tofile(tmp_path / "x")

    images, axes = ref.convolve(x, weight), (0, 2, 3)
    inference = ref.normalize(images, mean, variance, scale, shift) * 0.75 * 2
    norm = ref.normalize(images, images.mean(axes), images.var(axes), scale, shift).reshape(8, -1)
    printed = run("training", device)
    masks = {name: printed[name] != 0 for name in ["first", "second", "twin"]}
    compare(
        printed,
        inference=inference,
        afterwards=inference,
        norm=norm,
        dropped=norm * masks["second"],
    )
    compare(printed, **{name: 2 * norm * mask for name, mask in masks.items()})
    assert all(0.65 < mask.mean() < 0.85 for mask in masks.values())
    assert len({mask.tobytes() for mask in masks.values()}) == 3


def test_sharing_rules_and_error_codes(run, dense, tmp_path):
    (dense.save(tmp_path / "broken") / "prob.b").write_bytes(bytes(20))
    chain(tmp_path / "fluid", [1])
    odd = Config()
    odd.data("x", 1)
    odd.layer("y", "crf", 1, reads("x"))
    (tmp_path / "unsupported.bin").write_bytes(odd.model())
    compare(run("contracts", CPU), prob=dense.prob)


def test_without_opencl_there_is_no_quiet_fallback(build, dense, tmp_path):
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OARLOCK_CAPI_LOG": "1"}
    environment.pop("OCL_ICD_FILENAMES", None)
    done = call(GPU, program=build("dense", "cc"), cwd=tmp_path, env=environment, status=1)
    assert done.stderr.startswith("paddle-capi: --use_gpu needs")


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_each_header_stands_alone(installed, language, standard):
    headers = sorted((installed / "include/paddle").iterdir())
    assert len(headers) == 8
    options = "-x", language, f"-std={standard}", "-pedantic", "-fsyntax-only", *STRICT
    call(*options, f"-I{installed}/include", *headers, program="cc")
