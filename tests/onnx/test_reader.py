"""Reading ONNX files: their layouts, their faults, and where external data may lie."""

import json
import os
import re
import subprocess
from itertools import pairwise

import numpy as np
import onnx
import pytest
from command import ENVIRONMENT, OARLOCK, ROOT, oarlock, refusal, run
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node

X = np.float32([1, -2, 3])
WEIGHT = np.float32([10, 20, 30])
ADD = make_node("Add", ["x", "w"], ["y"])


def make_model(nodes, weights=(), opset=17, outputs=("y",), **options):
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, X.shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], **options)


@pytest.fixture
def save(tmp_path):
    def saved(model):
        path = tmp_path / "folder" / "model.onnx"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return path

    return saved


def results(path):
    return [output.tolist() for output in run(path, {"x": X}, "host")]


def problem(path):
    return refusal(path, {"x": X})


# ---- Layouts ----


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "float64", "int8", "uint8", "int32", "int64", "bool"]
)
def test_every_data_field_is_read_at_every_alignment(save, dtype, raw):
    arrays = [(np.arange(size) - 2).astype(dtype) for size in range(9)]
    names = ["w" * (size + 1) for size in range(9)]
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    weights = [
        helper.make_tensor(name, kind, array.shape, array.tobytes() if raw else array, raw)
        for name, array in zip(names, arrays, strict=True)
    ]
    assert results(save(make_model([], weights, outputs=names))) == [a.tolist() for a in arrays]


def test_floats_that_are_not_packed_are_read(save):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3], doc_string="." * 13)
    unpacked = b"".join(b"\x25" + number.tobytes() for number in WEIGHT)
    contents = make_model([ADD], [weight]).SerializeToString()
    assert results(save(contents.replace(b"\x62\x0d" + b"." * 13, unpacked))) == [[11, 18, 33]]


@pytest.mark.parametrize(
    "name, value",
    [
        ("value", numpy_helper.from_array(WEIGHT)),
        ("value_float", 1.5),
        ("value_floats", [1.5]),
        ("value_int", 2**60 + 1),
        ("value_ints", [4, -5]),
    ],
)
def test_a_constant_node_gives_its_value(save, name, value):
    model = make_model([make_node("Constant", [], ["y"], **{name: value})])
    assert results(save(model)) == [WEIGHT.tolist() if name == "value" else value]


def test_a_weight_that_is_listed_as_an_input_needs_no_file(save):
    model = make_model([ADD], [numpy_helper.from_array(WEIGHT, "w")])
    model.graph.input.insert(0, helper.make_tensor_value_info("w", TensorProto.FLOAT, [3]))
    assert results(save(model).parent) == [[11, 18, 33]]


def test_nodes_may_come_in_any_order(save):
    names = ["x", *(f"t{i}" for i in range(2000)), "y"]
    nodes = [make_node("Add", [a, "x"], [b]) for a, b in zip(names, names[1:], strict=False)]
    assert results(save(make_model(nodes[::-1]))) == [(X * 2002).tolist()]


# ---- Functions ----


def function(name, nodes, inputs=("a",), **options):
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_function("local", name, inputs, ["b"], nodes, opsets, **options)


def call(name, inputs, output, **attributes):
    return make_node(name, inputs, [output], domain="local", **attributes)


def referring(node, name, reference):
    node.attribute.add(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return node


def test_functions_are_inlined_with_their_attributes_and_optional_operands(save):
    leak = [
        referring(make_node("LeakyRelu", ["a"], ["x"]), "alpha", "slope"),
        make_node("Clip", ["x", "", "most"], ["b"]),
    ]
    functions = [
        function(
            "Leak", leak, ("a", "most"), attribute_protos=[helper.make_attribute("slope", 0.5)]
        ),
        function("Outer", [referring(call("Leak", ["a"], "b"), "slope", "k")], attributes=["k"]),
    ]
    nodes = [
        call("Outer", ["x"], "given", k=4.0),
        call("Outer", ["x"], "default"),
        make_node("Constant", [], ["two"], value_float=2.0),
        call("Leak", ["x", "two"], "clipped"),
    ]
    model = make_model(nodes, outputs=("given", "default", "clipped"), functions=functions)
    assert results(save(model)) == [[1, -8, 3], [1, -1, 3], [1, -1, 2]]


def test_a_function_that_calls_itself_is_refused(save):
    model = make_model([call("F", ["x"], "y")], functions=[function("F", [call("F", ["a"], "b")])])
    assert "the function 'F': calls are nested" in problem(save(model))


def doubling(times, nodes):
    """A chain of 2 ** times copies of the nodes."""
    functions = [function(f"F{times}", nodes)] + [
        function(f"F{i}", [call(f"F{i + 1}", ["a"], "t"), call(f"F{i + 1}", ["t"], "b")])
        for i in range(times)
    ]
    return make_model([call("F0", ["x"], "y")], functions=functions)


@pytest.mark.parametrize(
    "nodes, limit",
    [
        ([make_node("Neg", ["a"], ["b"], doc_string="." * 1000)], "16 MiB"),
        ([onnx.NodeProto()] * 1000, "250000 nodes"),
        ([onnx.NodeProto(attribute=[AttributeProto()] * 1000)], "250000 nodes"),
        ([make_node("Sum", list(map(str, range(1000))), ["b"])], "250000 nodes"),
    ],
)
def test_functions_that_multiply_are_refused(save, nodes, limit):
    assert f"expand to more than {limit}" in problem(save(doubling(30, nodes)))


STAGE = [make_node("Cast", ["a"], ["t"], to=9), make_node("Compress", ["a", "t"], ["b"])]


def test_functions_that_multiply_stages_are_refused(save):
    path = save(doubling(12, STAGE))
    assert "limit of 4096 stages" in refusal(path, {"x": X}, "--places=host")


def test_tensors_that_are_handed_on_count_again_in_each_stage(save):
    names = ["x", *(f"kept{i}" for i in range(1000))]
    nodes = [make_node("Neg", [a], [b]) for a, b in pairwise(names)]
    nodes += [call("F0", ["x"], "z"), make_node("Sum", ["z", *names], ["y"])]
    path = save(make_model(nodes, functions=doubling(10, STAGE).functions))
    assert "limit of 500000 ops and tensors" in refusal(path, {"x": X}, "--places=host")


# ---- Refusals ----


def test_an_input_has_few_axes(save):
    model = make_model([make_node("Neg", ["x"], ["y"])])
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, [2] * 9))
    assert "the input 'x' is past the limit of 8 axes" in problem(save(model))


def test_all_that_is_unsupported_is_listed_at_once(save):
    branch = make_model([make_node("Neg", ["x"], ["y"])]).graph
    nodes = [
        make_node("If", ["x"], ["a"], then_branch=branch, else_branch=branch),
        make_node("Relu", ["x"], ["b"], domain="org.example"),
        make_node("Relu", ["x"], ["c"], slope=1.0),
        make_node("Relu", ["x", "x"], ["d"]),
        make_node("Constant", [], ["e"], value_string="text"),
        make_node("Relu", ["x"], ["y"]),
    ]
    model = make_model(nodes, [numpy_helper.from_array(np.int16([1]), "w")])
    model.graph.input.append(helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, None))
    model.graph.input.append(helper.make_tensor_value_info("t", TensorProto.STRING, None))
    model.graph.sparse_initializer.add()

    assert json.loads(oarlock("info", save(model), "--json", status=1).stdout)["unsupported"] == [
        "Constant with value_string",
        "If",
        "Relu with 2 operands",
        "Relu with slope",
        "int16 tensor",
        "org.example.Relu",
        "sequence value",
        "sparse initializer",
        "string tensor",
    ]


def weight_with(**fields):
    return TensorProto(**{"name": "w", "data_type": TensorProto.FLOAT, "dims": [3], **fields})


GOOD = weight_with(float_data=WEIGHT)
TWO_SLOPES = make_node("LeakyRelu", ["x"], ["y"], alpha=1.0)
TWO_SLOPES.attribute.append(helper.make_attribute("alpha", 2.0))
FAULTS = {
    "the attribute 'alpha' twice": make_model([TWO_SLOPES]),
    "opset 6": make_model([ADD], [GOOD], opset=6),
    "opset 30": make_model([ADD], [GOOD], opset=30),
    "no outputs": make_model([ADD], [GOOD], outputs=()),
    "reads 'w', which has no value": make_model([ADD]),
    "'y' is assigned twice": make_model([ADD, ADD], [GOOD]),
    "'w' is assigned twice": make_model([ADD], [GOOD, GOOD]),
    "depends on itself": make_model([ADD, make_node("Neg", ["y"], ["w"])]),
    "holds 11 bytes": make_model([ADD], [weight_with(raw_data=bytes(11))]),
    "holds 1 numbers": make_model([ADD], [weight_with(data_type=TensorProto.INT8, int32_data=[1])]),
    "the bool 2": make_model([ADD], [weight_with(data_type=TensorProto.BOOL, raw_data=b"\0\1\2")]),
    "rank 9": make_model([ADD], [weight_with(dims=[1] * 9, float_data=[1])]),
    "the weight 'w'": make_model([ADD], [weight_with(dims=[2**40, 2**40])]),
    "cut short": make_model([ADD], [GOOD]).SerializeToString()[:40],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_file_is_refused(save, message):
    assert message in problem(save(FAULTS[message]))


def test_a_damaged_file_runs_or_is_refused(save):
    nodes = [
        call("F", ["x"], "t"),
        make_node("Slice", ["t", "i", "j"], ["u"]),
        make_node("Concat", ["u", "w"], ["y"], axis=0),
    ]
    bounds = [numpy_helper.from_array(np.int64([k]), name) for k, name in enumerate("ij")]
    functions = [function("F", [make_node("Elu", ["a"], ["b"], alpha=2.0)])]
    whole = make_model(nodes, [GOOD, *bounds], functions=functions).SerializeToString()
    random = np.random.default_rng(0)

    statuses = set()
    for position in range(len(whole)):
        path = save(whole[:position] + random.bytes(1) + whole[position + 1 :])
        done = subprocess.run([OARLOCK, "plan", path], capture_output=True, env=ENVIRONMENT)
        assert not done.returncode or done.stderr.startswith(b"oarlock: "), done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


# ---- External data ----


def external(name="w", **entries):
    weight = weight_with(name=name, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "data", "offset": 5, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    return weight


DATA = bytes(5) + WEIGHT.tobytes()


@pytest.fixture
def save_external(save, tmp_path):
    """Beside the model lie good data, and links that stay inside its folder or leave it."""
    folder = tmp_path / "folder"
    for place in (folder, folder / "inner", tmp_path / "folder2"):
        place.mkdir()
        (place / "data").write_bytes(DATA)
    (folder / "inward").symlink_to("inner/data")
    (folder / "outward").symlink_to("../folder2/data")
    (folder / "door").symlink_to("../folder2")
    os.mkfifo(folder / "pipe")
    return lambda *weights: save(make_model([ADD], weights))


@pytest.mark.parametrize("location", ["data", "./data", "inner/data", "inward"])
def test_external_data_is_read_inside_the_folder(save_external, location):
    weights = external(location=location, length=12), external("twin", location=f"./{location}")
    assert results(save_external(*weights)) == [[11, 18, 33]]


@pytest.mark.parametrize(
    "entries, message",
    [
        ({"location": "../folder2/data"}, "outside the model's folder"),
        ({"location": "inner/../../folder2/data"}, "outside the model's folder"),
        ({"location": "outward"}, "outside the model's folder"),
        ({"location": "door/data"}, "outside the model's folder"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "inner"}, "not a regular file"),
        ({"location": "absent"}, "No such file"),
        ({"location": ""}, "no location"),
        ({"offset": 6}, "past the end"),
        ({"offset": 2**64 - 4}, "past the end"),
        ({"offset": -1}, "the offset '-1'"),
        ({"length": 8}, "needs 12 bytes"),
    ],
)
def test_bad_external_data_is_refused(save_external, entries, message):
    assert message in problem(save_external(external(**entries)))


def test_the_calls_of_a_function_share_its_external_data(save, save_external):
    nodes = [
        make_node("Constant", [], ["w"], value=external()),
        make_node("Add", ["a", "w"], ["b"]),
    ]
    assert results(save(doubling(3, nodes))) == [(X + 8 * WEIGHT).tolist()]


def test_an_absolute_location_is_refused(save_external, tmp_path):
    assert "outside" in problem(save_external(external(location=tmp_path / "folder" / "data")))


def test_overlapping_ranges_cannot_multiply_a_file(save_external):
    assert "overlap" in problem(save_external(external(), external("other", offset=1)))


def test_a_model_without_its_data_can_be_inspected(save_external):
    info = oarlock("info", save_external(external(location="absent")), "--json")
    assert not json.loads(info.stdout)["has_weights"]


def test_a_cache_of_links_is_one_folder(save_external, tmp_path):
    """As Hugging Face keeps a model: each file is a link into one folder of contents."""
    model = save_external(external(location="model.onnx_data"))
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to(model)
    (snapshot / "model.onnx_data").symlink_to(model.parent / "data")
    assert results(snapshot) == [[11, 18, 33]]


# ---- The manual ----


def test_the_manual_lists_the_ops_that_have_rules(save):
    manual = (ROOT / "docs" / "models.md").read_text()
    section = manual.split("\n### ONNX's ops\n")[1].split("\n#")[0]
    rows = "".join(re.findall(r"^\|.*", section, re.MULTILINE))
    sources = "".join(path.read_text() for path in (ROOT / "core/import/onnx").glob("*.c"))
    ruled = set(re.findall(r'\{\{"([\w.]+)",\s+lower_', sources))
    assert set(re.findall(r"`([\w.]+)`", rows)) == ruled | {"Constant"}

    standard = {s.name for s in onnx.defs.get_all_schemas() if not s.domain} - {"Constant"}
    parts = [name.rpartition(".") for name in sorted(ruled | standard)]
    nodes = [make_node(kind, [], [], domain=domain) for domain, _, kind in parts]
    info = json.loads(oarlock("info", save(make_model(nodes)), "--json", status=1).stdout)
    assert set(info["unsupported"]) == standard - ruled


# ---- Planning ----


def test_an_input_of_the_declared_shape_is_not_blamed(save):
    path = save(make_model([ADD], [numpy_helper.from_array(WEIGHT[:2], "w")]))
    assert "declared" not in problem(path)
    assert "'x' is 4, and is declared as 3" in refusal(path, {"x": np.zeros(4, "f")})
