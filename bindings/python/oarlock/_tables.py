"""Tables for a terminal and for a notebook. Cells hold names from models, so they stay text."""

import html
from collections.abc import Iterable

Rows = list[dict[str, str]]

# Faint, to suit both light and dark pages.
COLOURS = ["#4477aa33", "#ee773333", "#22883333", "#aa337733", "#ccbb4433", "#66ccee33"]


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def as_text(title: str, rows: Rows) -> str:
    lines = [list(row) for row in rows[:1]] + [list(map(printable, row.values())) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([title, *padded])


def as_html(title: str, rows: Rows, coloured_by: str) -> str:
    groups = list(dict.fromkeys(row[coloured_by] for row in rows))
    lines = [f"<tr>{cells('th', row)}</tr>" for row in rows[:1]]
    for row in rows:
        colour = COLOURS[groups.index(row[coloured_by]) % len(COLOURS)]
        lines.append(f'<tr style="background: {colour}">{cells("td", row.values())}</tr>')

    # The classes keep a notebook from reading $...$ as a formula.
    start = f'<table class="tex2jax_ignore mathjax_ignore">{cells("caption", [title])}'
    return "\n".join([start, *lines, "</table>"])


def cells(tag: str, texts: Iterable[str]) -> str:
    escaped = (html.escape(printable(text)) for text in texts)
    return "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in escaped)
