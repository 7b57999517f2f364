"""Each of our names in the table of docs/migrating.md exists."""

import inspect
import re

import oarlock
from command_runner import ROOT

LINES = (ROOT / "docs/migrating.md").read_text().splitlines()
TITLES, _, *ROWS = [line.split("|") for line in LINES if line.startswith("|")]
HEADERS = "".join(file.read_text() for file in (ROOT / "include/oarlock").glob("*.h"))


def names_under(title):
    column = TITLES.index(f" {title} ")
    names = {name for row in ROWS for name in re.findall(r"`(.*?)`", row[column])}
    assert names and all(len(row) == len(TITLES) for row in ROWS)
    return sorted(names)


def test_the_names_in_c_exist():
    code = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.S)
    options = "".join(re.findall(r"struct oar_\w+_options \{.*?\}", code, re.S))
    known = re.findall(r"OAR_API [^(]*\b(\w+)\(", code)
    known += [f".{field}" for field in re.findall(r"(\w+);", options)]

    assert [name for name in names_under("Oarlock in C") if name not in known] == []


def test_the_names_in_python_exist():
    for text in names_under("Oarlock in Python"):
        owner, name, *parameters = re.findall(r"\w+", text)
        found = getattr({"oarlock": oarlock, "predictor": oarlock.Predictor}[owner], name)
        assert not parameters or set(parameters) <= set(inspect.signature(found).parameters), text
