"""docs/ops.md agrees with the header, the op table, and the table of the reference plugin."""

import re

import pytest
from command_runner import ROOT

PAGE = (ROOT / "docs/ops.md").read_text()
HEADER = (ROOT / "include/oarlock/ops.h").read_text()
CODE = re.sub(r"/\*.*?\*/", "", HEADER, flags=re.S)
SECTIONS = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S))


def macro(name, text=CODE):
    return re.search(rf"#define {name}\b((?:.*\\\n)*.*)", text)[1]


def entries(name):
    return re.findall(r"X\(\w+, (\w+)\)", macro(name))


def quoted(text):
    return re.findall(r"`(\w+)`", text)


def item(op, title):
    """One entry of the list that starts an op's section."""
    found = re.search(rf"^- {title}(.*(?:\n  .*)*)", SECTIONS[op], re.M)
    return found[1] if found else ""


def table_row(op, path):
    return re.search(rf"\[OAR_OP_{op.upper()}\] += \{{(.*)\}},", (ROOT / path).read_text())[1]


def op_entry(op):
    *_, attributes, required, inputs, outputs, kinds = re.split(
        r", +", table_row(op, "core/graph/op_table.c")
    )
    member = re.findall(r"ATTRS\((\w+)\)", attributes)
    return member, (int(required), int(inputs), int(outputs)), kinds


def members(struct):
    body = re.search(rf"typedef struct {struct} \{{(.*?)\}}", CODE, re.S)[1]
    return re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)


OPS = entries("OAR_OPS")
each_op = pytest.mark.parametrize("op", OPS)


def test_each_op_has_a_section_and_is_in_the_overview():
    overview = PAGE.split("| group | ops |")[1].split("\n\n")[0]
    assert sorted(SECTIONS) == sorted(quoted(overview)) == sorted(OPS)


@each_op
def test_the_operands(op):
    inputs, outputs = re.match(rf"\n`{op}\((.*)\) -> (.*)`\n", SECTIONS[op]).groups()
    count = inputs.count(",") + 1
    listed = count - inputs.count("?"), 0 if "..." in inputs else count, outputs.count(",") + 1

    assert listed == op_entry(op)[1]
    assert f"{op}({inputs})" in HEADER
    assert item(op, "Shapes:")


@each_op
def test_the_attributes(op):
    expected = []
    for member in op_entry(op)[0]:
        union = CODE.split("typedef union oar_attrs")[1]
        struct = re.search(rf"(oar_\w+) (?:\w+, )*{member}[,;]", union)[1]
        expected = [member, *members(struct)]
    assert quoted(item(op, "Attributes")) == expected


@pytest.mark.parametrize("struct", ["oar_epilogue", "oar_window", "oar_form"])
def test_the_structs_that_ops_share(struct):
    introductions = re.findall(r"^## .*?(?=^#)", PAGE, re.M | re.S)
    assert any(set(members(struct)) <= set(quoted(text)) for text in introductions)


@each_op
def test_the_kinds(op):
    kinds = op_entry(op)[2]
    table = SECTIONS[op].partition("| kind |")[2].split("\n\n")[0]
    listed = [kind for row in table.splitlines()[2:] for kind in quoted(row.split("|")[1])]

    assert sorted(listed) == ([] if kinds == "NULL" else sorted(entries(f"OAR_{kinds.upper()}")))


def test_the_formulas_that_the_header_repeats():
    formulas = re.findall(r"X\(\w+, (\w+)\) +/\* (.*?) \*/", HEADER)
    assert formulas
    for kind, formula in formulas:
        assert f"| `{kind}` | `{formula}`" in PAGE


@pytest.mark.parametrize("op", sorted(set(OPS) - {"binary"}))  # which has a table for each type
def test_the_types(op):
    plugin = (ROOT / "plugins/host/plugin.c").read_text()
    every = set(
        re.findall(r'X\(\w+, "(\w+)", [1-9]', (ROOT / "include/oarlock/types.h").read_text())
    )

    def types_in(mask):
        found = {name.lower() for name in re.findall(r"TYPE\(OAR_(\w+)\)", mask)}
        for name in re.findall(r"\b[A-Z][A-Z\d_]+\b(?![()])", mask):
            found ^= every if name == "ANY_TYPE" else types_in(macro(name, plugin))
        return found

    listed = set(re.findall(r"\w+", item(op, "Types:").split(";")[0]))
    taken = types_in(table_row(op, "plugins/host/plugin.c").split(", ")[1])
    assert (every if "any" in listed else listed & every) == taken


def test_the_types_of_binary():
    code = (ROOT / "plugins/host/binary.c").read_text()
    assert re.findall(r"\w+", item("binary", "Types:")) == re.findall(r"\] = (\w+)_rows", code)
