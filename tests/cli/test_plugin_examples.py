"""The example plugins and the tutorial, built as a vendor would: from an installed tree alone."""

import re
import shutil

import numpy as np
import pytest
from command_runner import ROOT, SHAPES, call, error, failure, report
from program_writer import Program, record
from staging import environment_of, install, setting

PAGE = (ROOT / "docs/plugins.md").read_text()
EXAMPLES = {"dense": ROOT / "examples/plugin", "sim": ROOT / "examples/accelerator"}
FUNCTIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "sin": np.sin,  # which neither example has
    "elementwise_add": np.add,
    "elementwise_sub": np.subtract,
    "elementwise_mul": np.multiply,
    "matmul_v2": np.matmul,
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("stage"))


@pytest.fixture(scope="module")
def make(prefix, tmp_path_factory):
    """With the flags of the build, which may name sanitizers."""
    folder = tmp_path_factory.mktemp("examples")
    flags = f"CFLAGS={setting('CFLAGS')} -Wall -Wextra -Werror"
    for name, source in EXAMPLES.items():
        shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("*.so"))

    return lambda name, target: call(
        "-C", folder / name, flags, target, program="make", env=environment_of(prefix)
    )


@pytest.fixture(scope="module")
def installed(prefix, make):
    """How to call the installed command, which has both examples."""
    for name in EXAMPLES:
        make(name, "install")
    return {"program": prefix / "bin/oarlock", "env": environment_of(prefix)}


class Network:
    """A model with one input, x, and what NumPy makes of each of its tensors."""

    def __init__(self, folder, command, shape=(2, 5, 20)):
        self.folder, self.command, self.program = folder, command, Program()
        self.random = np.random.default_rng(1)
        self.values = {"x": self.random.standard_normal(shape, "float32")}
        self.program.input("x", shape)
        np.save(folder / "x.npy", self.values["x"])

    def weight(self, name, *shape):
        self.values[name] = self.random.standard_normal(shape, "float32") / 4
        self.program.variable(name, shape, "float32", is_weight=True)
        (self.folder / name).write_bytes(record(shape, "float32", self.values[name].tobytes()))
        return name

    def op(self, name, kind, *inputs):
        self.values[name] = FUNCTIONS[kind](*(self.values[each] for each in inputs))
        self.program.variable(name, self.values[name].shape, "float32")
        self.program.op(kind, inputs, name)
        return name

    def end(self, name):
        self.program.output(name)
        self.program.save(self.folder)
        return self

    def line(self, verb, place, *more):
        files = self.folder, "-i", self.folder / "x.npy", "--cache-dir", self.folder / "cache"
        return verb, *files, "--places", place, *more

    def steps(self, place, *more):
        """The plugin and the number of nodes of each step that computes."""
        steps = report(*self.line("plan", place, *more), **self.command)["steps"]
        return [
            (s["place"].split(":")[0], s["node_count"]) for s in steps if s["kind"] == "compute"
        ]

    def run(self, place, *more):
        """The output, and the sizes of the regions that were compiled for it."""
        line = self.line("run", place, "--verbose", "-o", self.folder / "out", *more)
        compiled = re.findall(r"compiled a region of (\d+)", call(*line, **self.command).stderr)
        return np.load(self.folder / "out/output_0.npy"), [int(size) for size in compiled]


@pytest.fixture
def network(installed, tmp_path):
    return Network(tmp_path, installed)


@pytest.fixture
def detour(network):
    """Two dense layers. Between them, one path from `a` to `joined` goes through a sine."""
    network.op("product", "matmul_v2", "x", network.weight("first", 20, 37))
    network.op("biased", "elementwise_add", "product", network.weight("bias", 37))
    network.op("a", "relu", "biased")
    network.op("side", "sin", "a")
    network.op("inner", "tanh", "a")
    network.op("main", "elementwise_mul", "inner", "a")
    network.op("joined", "elementwise_sub", "main", "side")
    network.op("scores", "matmul_v2", "joined", network.weight("second", 37, 3))
    return network.end(network.op("y", "sigmoid", "scores"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_conforms(make, name):
    assert "matmul" in make(name, "check").stdout


@pytest.mark.parametrize("place", [*EXAMPLES, "sim,dense", "dense,sim"])
def test_results_agree_with_host_and_numpy(detour, place):
    result, _ = detour.run(place)
    assert error(result, detour.run("host")[0]) < 1e-6
    assert error(result, detour.values["y"]) < 1e-6


# ---- examples/plugin ----


def test_the_small_example_is_small():
    assert len((EXAMPLES["dense"] / "dense.c").read_text().splitlines()) < 150


def test_dense_gets_both_layers_and_leaves_the_sigmoid(detour):
    assert detour.steps("dense") == [("dense", 1), *[("host", 1)] * 4, ("dense", 1), ("host", 1)]


# ---- examples/accelerator ----


def test_a_side_path_divides_the_regions(detour):
    assert detour.steps("sim") == [("sim", 5), ("host", 1), ("sim", 3)]


@pytest.mark.parametrize("seed", range(6))
def test_regions_of_a_tangled_graph_run_in_a_possible_order(network, seed):
    random = np.random.default_rng(seed)
    names = ["x"]
    for i in range(30):
        side = network.op(
            f"side{i}", random.choice(["tanh", "sigmoid", "sin"]), random.choice(names)
        )
        kind = random.choice(["elementwise_add", "elementwise_sub"])
        names += [side, network.op(f"sum{i}", kind, names[-1], side)]
    network.end(names[-1])
    steps = network.steps("sim")

    assert error(network.run("sim")[0], network.values[names[-1]]) < 1e-5
    assert sum(count for _, count in steps) == 60
    assert not any(a == b == "sim" for (a, _), (b, _) in zip(steps, steps[1:], strict=False))


def test_a_tensor_inside_a_region_can_be_fetched(detour):
    detour.run("sim")
    result, compiled = detour.run("sim", "--fetch", "inner")

    assert compiled == [5]  # still whole, but with one more output
    assert error(np.load(detour.folder / "out/fetch_0.npy"), detour.values["inner"]) < 1e-6
    assert error(result, detour.values["y"]) < 1e-6


def test_a_second_process_compiles_nothing(detour):
    first, second = detour.run("sim"), detour.run("sim")
    assert (first[1], second[1]) == ([5, 3], [])
    assert np.array_equal(first[0], second[0])


def test_equal_regions_share_a_program_but_not_their_weights(network):
    last = "x"
    for i in range(3):
        network.op(f"product{i}", "matmul_v2", last, network.weight(f"weight{i}", 20, 20))
        last = network.op(f"wave{i}", "sin", network.op(f"layer{i}", "tanh", f"product{i}"))
    result, compiled = network.end(last).run("sim")

    assert compiled == [2]
    assert error(result, network.values[last]) < 1e-6


def test_an_option_changes_the_program(network):
    network.end(network.op("y", "matmul_v2", "x", network.weight("w", 20, 37)))
    x, w = ((network.values[name].view("int32") >> 13 << 13).view("float32") for name in "xw")
    exact, _ = network.run("sim")
    short, compiled = network.run("sim", "--option", "sim.math=tf32")

    assert compiled == [1]
    assert error(short, x @ w) < 1e-6 and error(short, exact) > 1e-4


def test_an_option_limits_the_memory(installed, tmp_path):
    network = Network(tmp_path, installed, (300, 1024))
    line = network.end(network.op("y", "relu", "x")).line("run", "sim")

    call(*line, "--option", "sim.memory_mb=8", **installed)
    assert "in its 1 MB" in failure(*line, "--option", "sim.memory_mb=1", **installed)


@pytest.mark.parametrize("name, value", [("math", "fast"), ("memory_mb", "0"), ("memory_mb", "1x")])
def test_a_bad_option_is_named(detour, name, value):
    line = detour.line("run", "sim", "--option", f"sim.{name}={value}")
    assert f"{name} is '{value}'" in failure(*line, **detour.command)


# ---- docs/plugins.md ----


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_tutorial_works_as_written(prefix, tmp_path):
    (tmp_path / "mine.c").write_text(blocks("c")[0])
    environment = environment_of(prefix) | {"MODEL": str(SHAPES)}
    text = call("-ec", "".join(blocks("sh")), program="sh", env=environment, cwd=tmp_path).stdout

    assert re.search(r"compute +softmax .* mine:fp32:nchw +softmax_rows", text)
    assert "only softmax of float32" in text
    call("plan", SHAPES, "--places", "mine", program="oarlock", env=environment)


def test_the_other_code_is_quoted_from_the_examples():
    code = "".join(file.read_text() for folder in EXAMPLES.values() for file in folder.glob("*.c"))
    for block in blocks("c")[1:]:
        assert " ".join(block.split()) in " ".join(code.split())
