"""Small files that ask for too much are refused, in a process that has 1 GiB and a small stack."""

import re
import resource

import numpy as np
import pytest
from command_runner import BUILD, SHAPES, call, failure
from config_writer import PARAMETER, Config, message, projects, reads
from program_writer import Program, field

GIB = 1 << 30
STACK = 256 << 10
IS_SANITIZED = "-fsanitize" in (BUILD / "Makefile").read_text()
PAST_THE_CAP = "would pass the limit of 921 MiB; raise it with --memory-limit"


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_STACK, (STACK, STACK))


def capped(*words, **options):
    """A sanitizer needs terabytes of addresses, so there the option stands in for the cap."""
    if IS_SANITIZED:
        return call(*words, "--memory-limit=921M", **options)
    return call(*words, preexec_fn=confine, **options)


def refusal(model, *words):
    """`bench` makes up the inputs."""
    return capped("bench", model, *words, status=1).stderr


# ---- ProgramDesc ----


class Asker(Program):
    """It has the input x of one number, and its tensors declare no shapes."""

    def __init__(self):
        super().__init__()
        self.input("x", [1, 1])

    def make(self, name, kind, *inputs, **attributes):
        self.variable(name, [-1], "float32")
        self.op(kind, inputs, name, **attributes)
        return name

    def fill(self, name, *shape, value=1.0):
        return self.make(name, "fill_constant", shape=shape, value=value)

    def spread(self, name, *shape):
        return self.make(name, "expand_v2", "x", shape=shape)

    def total(self, name, source):
        return self.make(name, "reduce_sum", source, reduce_all=True)

    def finish(self, folder, *outputs):
        for name in outputs:
            self.output(name)
        return self.save(folder)


def too_many_elements(model):
    return [model.fill("y", 1 << 16, 1 << 16)]


def too_many_axes(model):
    return [model.fill("y", *[1] * 9)]


def huge_inputs(model):
    for name in "abc":
        model.input(name, [100, 1000, 1000])
    return [model.make(f"{name}.y", "relu", name) for name in "abc"]


def huge_output(model):
    return [model.spread("y", 1 << 15, 1 << 15)]


def huge_intermediate(model):
    return [model.total("y", model.make("c", "cumsum", model.spread("e", 1 << 15, 1 << 15)))]


def huge_constant(model):
    return [model.total("y", model.fill("c", 1 << 15, 1 << 15))]


def many_large_ingredients(model):
    last = model.fill("c", 1 << 13, 1 << 13)
    for index in range(8):
        last = model.make(f"c{index}", "tanh", last)
    return [model.total("y", last)]


def many_large_constants(model):
    return [model.fill(f"c{index}", 1 << 13, 1 << 13, value=index + 0.5) for index in range(8)]


def slow_product(model):
    square = model.fill("c", 4096, 4096)
    return [model.total("y", model.make("p", "matmul_v2", square, square))]


def many_slow_products(model):
    squares = [model.fill(f"c{index}", 1024, 1024, value=index + 0.5) for index in range(20)]
    return [model.total(f"{c}.y", model.make(f"{c}.p", "matmul_v2", c, c)) for c in squares]


def one_product_for_many(model):
    """The product is too large to keep, so it is computed for each of its readers."""
    square = model.fill("c", 1024, 1024)
    product = {"Input": model.make("p", "matmul_v2", square, square)}
    return [
        model.make(f"row{index}", "slice", product, axes=[0], starts=[index], ends=[index + 1])
        for index in range(20)
    ]


def slow_pool(model):
    window = {"ksize": [1024, 1024], "strides": [1, 1], "paddings": [0, 0], "pooling_type": "max"}
    return [
        model.total("y", model.make("p", "pool2d", model.fill("c", 1, 1, 2048, 2048), **window))
    ]


def cycle(model):
    model.variable("y", [1], "float32")
    model.make("z", "relu", "y")
    model.op("relu", ["z"], "y")
    return ["y"]


def unrolled_lists(model):
    last = model.spread("e", 1, 3)
    for index in range(4):
        last = model.make(f"r{index}", "roll", last, shifts=[1] * 60000, axis=[1] * 60000)
    return [last]


PROGRAMS = {
    too_many_elements: ["65536x65536 is past the limit of 2147483647 elements"],
    too_many_axes: ["fill_constant 'y'", "8"],
    huge_inputs: ["with 'c' (100x1000x1000), the random inputs would pass the limit of 921 MiB"],
    huge_output: ["the output 'y' (32768x32768): out of memory: 4096 MiB more", PAST_THE_CAP],
    huge_intermediate: ["the working memory: out of memory", PAST_THE_CAP],
    huge_constant: ["the constant 'y'", "4096 MiB more", PAST_THE_CAP],
    many_large_ingredients: ["the constant 'y'", "2304 MiB more", PAST_THE_CAP],
    many_large_constants: ["the constants: out of memory: 2048 MiB more", PAST_THE_CAP],
    slow_product: ["operations, which is past the limit of 10000 million"],
    many_slow_products: ["operations, which is past the limit of 10000 million"],
    one_product_for_many: ["operations, which is past the limit of 10000 million"],
    slow_pool: ["operations, which is past the limit of 10000 million"],
    cycle: ["relu 'z'", "'y'"],
    unrolled_lists: ["the graph is past the limit of 500000 ops and tensors"],
}


@pytest.mark.parametrize("build", PROGRAMS, ids=lambda build: build.__name__)
def test_a_program_that_asks_too_much(tmp_path, build):
    model = Asker()
    said = refusal(model.finish(tmp_path, *build(model)))
    assert all(words in said for words in PROGRAMS[build]), said


def test_a_huge_constant_that_nothing_reads_costs_nothing(tmp_path):
    model = Asker()
    huge_constant(model)
    capped("bench", model.finish(tmp_path, model.make("shape", "shape", {"Input": "c"})))


def test_equal_constants_count_once(tmp_path):
    model = Asker()
    masks = [model.fill(f"c{index}", 1024, 1024) for index in range(30)]
    sums = [model.total(f"{c}.y", model.make(f"{c}.s", "elementwise_add", c, "x")) for c in masks]
    call("plan", model.finish(tmp_path, *sums), "--places=host", "--memory-limit=64M")


def test_the_slow_product_is_planned_when_it_is_left_to_the_run(tmp_path):
    model = Asker()
    line = "plan", model.finish(tmp_path, *slow_product(model)), "--places=host"
    assert "without the pass 'constants'" in failure(*line)
    assert "matmul" in capped(*line, "--no-pass=constants").stdout


@pytest.mark.parametrize("is_constant", [False, True])
def test_a_long_chain_needs_no_long_stack(tmp_path, is_constant):
    model = Asker()
    last = model.fill("c", 1, 1, value=-3.0) if is_constant else "x"
    for index in range(4000):
        last = model.make(f"{index}", "abs", last)
    np.save(tmp_path / "x.npy", np.float32([[-3]]))
    capped("run", model.finish(tmp_path / "model", last), "-i", tmp_path / "x.npy", "-o", tmp_path)
    assert np.load(tmp_path / "output_0.npy") == 3


# ---- The other formats ----


def onnx_file(path, *nodes):
    """Its output is y, and it has the weight `size`, which is [32768, 32768]."""
    size = (
        field(1, 2) + field(2, 7) + field(8, "size") + field(9, np.int64([1 << 15] * 2).tobytes())
    )
    graph = field(5, size) + field(12, field(1, "y") + field(2, field(1, field(1, 1))))
    for kind, source, result in nodes:
        graph += field(1, field(1, source) + field(2, result) + field(4, kind))
    path.write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))
    return path


def test_onnx_with_a_huge_constant(tmp_path):
    nodes = ("ConstantOfShape", "size", "c"), ("ReduceMax", "c", "y")
    assert PAST_THE_CAP in refusal(onnx_file(tmp_path / "model.onnx", *nodes))


@pytest.mark.parametrize("mode, columns, mebibytes", [("cubic", 23, 1024), ("linear", 30, 4096)])
def test_a_huge_resize_is_refused_before_its_positions_are_computed(
    tmp_path, mode, columns, mebibytes
):
    """Only the first block is asked for while so little is in use."""
    sizes = np.int64([1, 1, 1, 1 << columns]).tobytes()
    x = field(1, 1) * 3 + field(1, 2) + field(2, 1) + field(8, "x") + field(9, bytes(8))
    node = b"".join(field(1, name) for name in ("x", "", "", "sizes")) + field(2, "y")
    node += field(4, "Resize") + field(5, field(1, "mode") + field(4, mode) + field(20, 3))
    graph = field(1, node) + field(5, x) + field(12, field(1, "y"))
    graph += field(5, field(1, 4) + field(2, 7) + field(8, "sizes") + field(9, sizes))
    (tmp_path / "m.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))

    message = refusal(tmp_path / "m.onnx")
    assert re.search(rf"Resize.* {mebibytes} MiB more, with \d+ KiB in use", message), message


def test_a_huge_pool_is_refused_before_its_taps_are_listed(tmp_path):
    """The indices need 32 bytes for each of 8192 taps in 8192 windows."""
    x = field(1, 1) * 2 + field(1, 8192) + field(2, 1) + field(8, "x") + field(9, bytes(4 * 8192))
    node = field(1, "x") + field(2, "maxima") + field(2, "y") + field(4, "MaxPool")
    node += field(5, field(1, "kernel_shape") + field(8, 8192) + field(20, 7))
    node += field(5, field(1, "pads") + field(8, 4096) + field(8, 4095) + field(20, 7))
    graph = field(1, node) + field(5, x) + field(12, field(1, "y"))
    (tmp_path / "m.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))

    message = refusal(tmp_path / "m.onnx")
    assert re.search(r"MaxPool.* 2048 MiB more, with \d+ KiB in use", message), message


def test_onnx_with_a_long_cycle(tmp_path):
    names = ["y", *map(str, range(4000))]
    nodes = [("Relu", names[index - 1], name) for index, name in enumerate(names)]
    assert "depends on itself" in refusal(onnx_file(tmp_path / "model.onnx", *nodes))


@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_pir_that_nests_without_end(tmp_path, start, end):
    nested = start * 100000 + "0" + end * 100000
    text = f'{{"base_code":{{"magic":"pir","version":1}},"program":{nested}}}'
    (tmp_path / "model.json").write_text(text)
    assert "depth" in refusal(tmp_path / "model.json")


def test_a_config_with_many_large_weights_to_draw(tmp_path):
    net, side = Config(), 1 << 13
    net.data("x", side)
    for name in "abcdefgh":
        weight = message(PARAMETER, name=f"{name}.w", size=side * side, dims=[side, side])
        net.body += field(3, weight)
        net.layer(name, "fc", side, reads(net.last, f"{name}.w"))
    said = refusal(net.save(tmp_path), "--draw-weights=1")
    assert "the weights to draw: out of memory: 2048 MiB more" in said and PAST_THE_CAP in said


def test_a_config_with_a_huge_context(tmp_path):
    net, length = Config(), 1 << 29
    net.data("x", 1)
    context = projects("x", "context", (1, length), context_start=0, context_length=length)
    net.layer("y", "mixed", length, context)
    assert PAST_THE_CAP in refusal(net.save(tmp_path))


def test_a_config_with_a_cycle(tmp_path):
    net = Config()
    net.data("x", 1)
    net.layer("a", "addto", 1, reads("x"), reads("b"))
    net.layer("b", "addto", 1, reads("a"))
    assert "'b'" in refusal(net.save(tmp_path))


# ---- The option ----


def test_the_limit_can_be_lowered_and_raised(tmp_path):
    model = Asker()
    folder = model.finish(tmp_path / "model", model.spread("y", 1024, 1024))
    assert "would pass the limit of 3072 KiB" in failure("bench", folder, "--memory-limit=3m")
    call("bench", folder, "--runs=1", "--memory-limit=0.25G")


def test_it_covers_loading():
    assert "the limit of 5000 bytes" in failure("info", SHAPES, "--memory-limit=5000")


@pytest.mark.parametrize("size", ["0", "-1G", "G", "1X", "1GG", "nan", "1e30"])
def test_a_size_that_is_none(size):
    assert "such as 512M" in failure("info", SHAPES, f"--memory-limit={size}", status=2)
