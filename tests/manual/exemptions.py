"""The commands and blocks that tests/manual does not run: why, and what covers them."""

import re
from dataclasses import replace
from typing import NamedTuple

from pages import Block


class Exemption(NamedTuple):
    page: str  # a pattern, as is the next
    start: str  # of a shell's command, or of another block
    reason: str
    covered_by: str

    def fits(self, page: str, part: str) -> bool:
        return bool(re.fullmatch(self.page, page) and re.match(self.start, part))


# fmt: off
EXEMPTIONS = [Exemption(*row) for row in [
    ("README.md", "scripts/test", "it runs this test", ".ci/run"),
    ("README.md", "scripts/demo", "run elsewhere", "tests/cli/test_examples.py"),
    ("README.md", ".*(aarch64|build/arm64)", "a cross build", "tests/arm"),
    (".*", "(sudo )?make -C build install", "it writes to the system", "tests/install/test_c.py"),
    (".*", ".*pip (install|wheel) ", "it downloads or builds", "tests/install"),
    ("docs/install.md", "(?!cc )", "whole builds, and CMake", "tests/install/test_c.py"),
    ("docs/ray.md", "", "Ray must be kept off the network", "tests/ray"),
    ("docs/conform.md", "", "it takes minutes", "tests/conform/test_conform.py"),
    ("docs/plugins.md", "", "run elsewhere", "tests/cli/test_plugin_examples.py"),
    ("docs/onnx.md", ".*pytest ", "it runs other tests", "tests/onnx/test_nodes.py"),
    ("docs/placement.md", ".*mobilenet_v2", "a benchmark's model", "bench/placement.py"),
    ("docs/training.md", r"paddle\.save", "it needs Paddle", "tests/paddle/training_programs.py"),
    ("examples/ocr/README.md", "", "it needs outside models", "tests/cli/test_examples.py"),
]]
# fmt: on


def without_exemptions(block: Block) -> Block:
    kept = [
        part
        for part in block.parts()
        if not any(exemption.fits(block.page, part) for exemption in EXEMPTIONS)
    ]
    return replace(block, text="".join(kept))
