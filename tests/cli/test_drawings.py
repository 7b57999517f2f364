"""`plan --dot` as Graphviz reads it, and `plan --html` as Chromium shows it."""

import itertools
import random
import re
import xml.etree.ElementTree as ElementTree

import pytest
from browser import ask, require_program
from command_runner import SHAPES, call, report
from program_writer import Program

MIXED = [SHAPES, "--places", "cpu_onednn,host", "--policy", "cost", "--no-measure"]
MIXED += ["--pin-type", "pool=host"]
MARKUP = '</script><!--<img src=x>"]; \\N \\" &lt; @PLAN@ %s \u00e9\''
NAMES = {
    MARKUP: MARKUP,
    "a\x1b[2J\nb\x7f": "a?[2J?b?",
    "\\\udcff<b>\udcc3": "\\?<b>?",
    "a\u202e\udcffb": "a????b",
}


def edges_of(steps):
    return {(source, index) for index, step in enumerate(steps) for source in step["sources"]}


def save_relus(folder, names):
    program = Program()
    program.input("x", [2])
    for name in names:
        program.variable(name, [2], "float32")
        program.op("relu", ["x"], name)
        program.output(name)
    return program.save(folder)


def save_tangle(folder, count):
    """Sums of recent results, with now and then one from far back."""
    draw, program = random.Random(1), Program()
    program.input("t0", [4])
    for i in range(1, count + 1):
        reach = 100 if i % 20 == 0 else 6
        operands = [f"t{max(i - draw.randint(1, back), 0)}" for back in (3, reach)]
        program.variable(f"t{i}", [4], "float32")
        program.op("elementwise_sub", operands, f"t{i}", axis=-1)
    program.output(f"t{count}")
    return program.save(folder)


def graphviz(*words):
    """The lines and the fill of each node that Graphviz draws, and the edges."""
    dot = call("plan", *words, "--dot").stdout
    done = call("-Tsvg", program=require_program("dot"), input=dot)
    assert not done.stderr
    nodes, edges = {}, set()
    for group in ElementTree.fromstring(done.stdout).iterfind(".//{*}g/{*}g"):
        steps = tuple(map(int, re.findall(r"\d+", group.findtext("{*}title"))))
        if group.get("class") == "edge":
            edges.add(steps)
        else:
            nodes[steps[0]] = [text.text for text in group.iterfind("{*}text")], group[1].attrib
    return [nodes[index] for index in range(len(nodes))], edges


@pytest.fixture
def page(tmp_path):
    return tmp_path / "plan.html"


def test_dot_has_each_step_in_its_places_colour(needs):
    needs("cpu_onednn")
    steps = report("plan", *MIXED)["steps"]
    nodes, edges = graphviz(*MIXED)
    fills = set()

    assert edges == edges_of(steps) == {(i, i + 1) for i in range(len(steps) - 1)}
    for (lines, shape), step in zip(nodes, steps, strict=True):
        assert (lines[0], lines[2]) == (step["detail"], step["place"])
        assert ("stroke-dasharray" in shape) == (step["kind"] != "compute")
        if step["kind"] == "compute":
            fills.add((step["place"], shape["fill"]))
    assert len(fills) == len({fill for _, fill in fills}) == 2


def test_names_stay_text_in_dot(tmp_path):
    long = "a" + "\u00e9" * 20000
    nodes, _ = graphviz(save_relus(tmp_path, [*NAMES, long]))
    assert [lines[1] for lines, _ in nodes] == [*NAMES.values(), long[:100] + "..."]


def test_names_stay_text_in_the_page(tmp_path, page):
    call("plan", save_relus(tmp_path / "<i>&amp;", NAMES), "--html", page)
    question = """return {
        tensors: all(".node").map(node => (click(`#${node.id}`), texts("#detail dd")[1])),
        title: texts("h1"), strays: all("img, i, #detail b").length}"""

    assert ask(page, question) == {
        "tensors": [f"{shown} (an output)" for shown in NAMES.values()],
        "title": ["<i>&amp;"],
        "strays": 0,
    }
    assert page.read_bytes().isascii() and str(tmp_path) not in page.read_text()
    assert not re.search(r"https?:|href=|@import", page.read_text())


def test_the_page_shows_places_conversions_and_alternatives(needs, page):
    needs("cpu_onednn")
    steps = report("plan", *MIXED, "--html", page)["steps"]
    question = """return all(".node").map(node => (click(`#${node.id}`), {
        look: [node.querySelector(".letter").textContent,
               getComputedStyle(node.querySelector(".tab")).fill],
        dashes: getComputedStyle(node.querySelector(".box")).strokeDasharray,
        time: node.querySelector(".time").textContent,
        facts: texts("#detail dd"), alternatives: texts("#alternatives .note")}))"""
    looks = set()

    assert any(step["alternatives"] for step in steps)
    for seen, step in zip(ask(page, question), steps, strict=True):
        amount, unit = seen["time"].lstrip("~").split()
        scale = 1000 if unit == "ms" else 1
        assert float(amount) == pytest.approx(step["cost_us"] / scale, abs=0.06)
        assert (seen["dashes"] != "none") == (step["kind"] != "compute")
        assert {step["place"], step["kernel"], step["reason"]} <= set(seen["facts"])
        assert sorted(seen["alternatives"]) == sorted(
            f"{other['kernel']}: {other['reason']}" if other["kernel"] else other["reason"]
            for other in step["alternatives"]
        )
        looks.add((step["kind"] == "compute" and step["place"], *seen["look"]))
    assert [len(set(column)) for column in zip(*looks, strict=True)] == [len(looks)] * 3 == [3] * 3


def test_the_keyboard_reaches_every_part(tmp_path, page):
    program = Program()
    program.input("x", [2])
    for kind, operands, name in [
        ("tanh", ["x"], "top"),
        ("exp", ["top"], "left"),
        ("abs", ["top"], "right"),
        ("elementwise_sub", ["left", "right"], "bottom"),
    ]:
        program.variable(name, [2], "float32")
        program.op(kind, operands, name)
    program.output("bottom")
    call("plan", program.save(tmp_path), "--places", "host", "--html", page)
    question = """
        const width = () => all("#graph")[0].getBoundingClientRect().width, before = width();
        const moves = [chosen(), ...["ArrowRight", "ArrowRight", "ArrowDown", "Home", "n",
                                     "ArrowUp", "p", "End", "p", "ArrowLeft"].map(press)];
        press("/");
        type("BOTT host");
        const found = [texts("#steps .note"), all(".node.unmatched").length, press("Enter")];
        press("Escape");
        press("+");
        return [moves, found, all(".unmatched").length, width() / before, location.hash]"""

    moves = [1, 2, 2, 3, 0, 1, 0, 0, 3, 2, 1]
    assert ask(page, question, "#1") == [moves, [["bottom"], 3, 3], 0, 1.25, "#3"]


def test_500_ops_stay_readable(tmp_path, page):
    line = ["plan", save_tangle(tmp_path, 500), "--no-pass", "all", "--places", "host"]
    steps = report(*line, "--html", page)["steps"]
    question = """
        const boxOf = element => element.getBoundingClientRect().toJSON();
        press("End");
        return [all(".node .box").map(boxOf), all("#edges path").length, boxOf(all("#viewport")[0]),
                all("#timeline [data-step]").length]"""
    boxes, edge_count, view, timeline_count = ask(page, question)

    assert len(boxes) == timeline_count == 500 and edge_count == len(edges_of(steps))
    assert all(boxes[upper]["bottom"] < boxes[lower]["top"] for upper, lower in edges_of(steps))
    for one, next_one in itertools.pairwise(sorted(boxes, key=lambda b: (b["top"], b["left"]))):
        assert one["right"] < next_one["left"] or one["bottom"] < next_one["top"]
    assert boxes[-1]["height"] >= 30
    assert view["top"] <= boxes[-1]["top"] and boxes[-1]["bottom"] <= view["bottom"]
    assert view["left"] <= boxes[-1]["left"] and boxes[-1]["right"] <= view["right"]
