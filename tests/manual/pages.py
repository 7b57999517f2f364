"""The pages of the manual, and the examples on them."""

import re
import textwrap
from dataclasses import dataclass, replace

from command_runner import ROOT

PAGES = [
    str(file.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for file in sorted(ROOT.glob(pattern))
]

# An indented block is a formula or the command of a benchmark, unless it starts with our command.
BLOCK = re.compile(
    r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>.*)\n"
    r"(?P<fenced>(?:.*\n)*?)(?P=indent)(?P=fence)$"
    r"|(?<=\n\n)(?P<indented>    oarlock .*\n(?:    .*\n)*)",
    re.M,
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def parts(self) -> list[str]:
        """What can be left out alone: each of a shell's commands, or else the whole."""
        if self.language != "sh":
            return [self.text]
        return re.findall(r"(?:.*\\\n)*.*\n", self.text)


def blocks_in(page: str, text: str) -> list[Block]:
    return [
        Block(
            page,
            text.count("\n", 0, found.start()) + 1,
            "sh" if found["indented"] else found["language"].strip(),
            textwrap.dedent(found["indented"] or found["fenced"]),
        )
        for found in BLOCK.finditer(text)
    ]


def blocks_of(page: str) -> list[Block]:
    return blocks_in(page, (ROOT / page).read_text())


def with_one_script(blocks: list[Block]) -> list[Block]:
    """Blocks of Python share their variables, so they become one, after the others."""
    scripts = [block for block in blocks if block.language == "python"]
    text = ""
    for block in scripts:
        text += "\n" * (block.line - text.count("\n")) + block.text
    others = [block for block in blocks if block not in scripts]
    return others + [replace(block, text=text) for block in scripts[:1]]
