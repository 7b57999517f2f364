"""Runs each page's examples as written: in order, in one folder, on an installed tree.

A block is `text`, which is only shown, or is run, or stands in exemptions.py.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import readers_files
from command_runner import BUILD, ROOT, call, report, require_places
from exemptions import EXEMPTIONS, without_exemptions
from pages import PAGES, Block, blocks_in, blocks_of, with_one_script
from staging import environment_of, install

FRAMES = Path(__file__).parent / "frames"
BUILD_FRAME = "cc -Wall -Werror frame.c $(pkg-config --cflags --libs oarlock {}) -o frame"
SIGNS_OF_PLUGINS = {"opencl": "opencl|cl_mem", "cpu_onednn": "cpu_onednn"}
SETTINGS = {"docs/opencl.md": {"POCL_DEVICES": "pthread pthread"}}  # it names a second device


class Reader:
    """Has a checkout's examples and files of their own, and tries one block after another."""

    def __init__(self, folder, environment):
        self.folder, self.options = folder, {"cwd": folder, "env": environment}

    def follow(self, block):
        way = getattr(self, f"try_{block.language}", None)
        assert way, f"{block.page}:{block.line}: no way to run a block of '{block.language}'"
        print(f"{block.page}:{block.line}")  # shown with a failure
        way(block)

    def shell(self, text):
        done = call("-euxo", "pipefail", "-c", text, program="bash", **self.options)
        assert "oarlock: warning" not in done.stderr

    def try_sh(self, block):
        self.shell(block.text)

    def try_python(self, block):
        (self.folder / "page.py").write_text(block.text)
        assert not call("-W", "error", "page.py", program="python3", **self.options).stderr

    def try_c(self, block):
        """The page's frame gives the fragment its variables, and checks what it did."""
        frame = (FRAMES / f"{Path(block.page).stem}.c.in").read_text()
        (self.folder / "frame.c").write_text(frame.replace("@EXAMPLE@", block.text))
        self.shell(BUILD_FRAME.format("OpenCL" if "CL/cl.h" in frame else "") + f" -I{FRAMES}")
        self.shell("./frame")

    def try_json(self, block):
        """A plan for examples/shapes, which puts one op on host."""
        (self.folder / "written.json").write_text(block.text)
        line = "plan", "examples/shapes", "--plan", "written.json"
        steps = report(*line, program="oarlock", **self.options)["steps"]
        places = {step["name"]: step["place"] for step in steps if step["kind"] == "compute"}
        assert places[re.search(r'"nodes": \["(.*?)"', block.text)[1]].startswith("host")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("stage"))


@pytest.fixture(scope="session")
def environment(prefix, tmp_path_factory):
    """Its python3 is the one that runs this test."""
    variables = environment_of(prefix)
    variables["PATH"] = f"{prefix}/bin:{Path(sys.executable).parent}:{variables['PATH']}"
    variables.setdefault("OARLOCK_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    variables["PYTHONPATH"] = str(BUILD / "python")
    variables.pop("OARLOCK", None)
    return variables


@pytest.fixture
def folder(prefix, tmp_path):
    readers_files.write_all(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "build").mkdir()
    os.symlink(prefix / "bin/oarlock", tmp_path / "build/oarlock")
    return tmp_path


def examples_of(page):
    blocks = (without_exemptions(block) for block in blocks_of(page) if block.language != "text")
    return with_one_script([block for block in blocks if block.text.strip()])


@pytest.mark.parametrize("page", filter(examples_of, PAGES))
def test_the_examples_work_as_written(page, folder, environment):
    examples = examples_of(page)
    for plugin, sign in SIGNS_OF_PLUGINS.items():
        if any(re.search(sign, block.text) for block in examples):
            require_places(plugin)

    reader = Reader(folder, environment | SETTINGS.get(page, {}))
    for block in examples:
        reader.follow(block)


@pytest.mark.parametrize("exemption", EXEMPTIONS, ids=lambda row: f"{row.page}:{row.start}")
def test_an_exemption_is_needed_and_covered(exemption):
    parts = [(page, part) for page in PAGES for block in blocks_of(page) for part in block.parts()]
    assert any(exemption.fits(*each) for each in parts)
    assert (ROOT / exemption.covered_by).exists()


def test_blocks_are_found_in_every_form():
    text = "a\n\n```sh\nb \\\n c\nd\n```\n- e\n  ~~~\n  f\n  ~~~\n\n    oarlock g\n\n    h = i\n"
    blocks = blocks_in("page", text)

    assert blocks == [
        Block("page", 3, "sh", "b \\\n c\nd\n"),
        Block("page", 9, "", "f\n"),
        Block("page", 13, "sh", "oarlock g\n"),
    ]
    assert blocks[0].parts() == ["b \\\n c\n", "d\n"]


def test_a_pages_python_is_one_script_with_the_pages_line_numbers():
    blocks = blocks_in("page", "```python\na\n```\n```sh\nb\n```\n```python\nc\n```\n")
    assert [block.text for block in with_one_script(blocks)] == ["b\n", "\na" + "\n" * 6 + "c\n"]


@pytest.mark.parametrize(
    "language, text",
    [("", "true\n"), ("python", "a\n"), ("sh", "false | true\ntrue\n"), ("c", "(void)mine;\n")],
)
def test_a_wrong_or_unknown_block_fails(tmp_path, environment, language, text):
    with pytest.raises(AssertionError):
        Reader(tmp_path, environment).follow(Block("docs/threads.md", 1, language, text))
