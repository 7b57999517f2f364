"""The lists of ops in docs/models.md, the tables in the code and the tests' cases all agree."""

import json
import re

import pytest
from command import ROOT, oarlock
from programs import EXPORTED, WRITES_PIR

SOURCES = ROOT / "core/import/paddle"

# Rules for ops that ProgramDesc does not have.
ONLY_IN_PIR = {"full_int_array", "linear_v2", "masked_fill", "shape64", "tril", "triu"}


def program_desc_ops():
    code = "".join(path.read_text() for path in SOURCES.glob("*.c"))
    return set(re.findall(r'\{"(\w+)",\s+lower_', code)) - ONLY_IN_PIR


def pir_ops():
    """Each with the name of its rule."""
    table = (SOURCES / "pir_names.c").read_text().split("table[] = {")[1].split("\n};")[0]
    words = " ".join(re.findall(r'\{((?:"[^"]*"\s*)+),', table)).replace('"', " ").split()
    return {word.split("=")[0]: word.split("=")[-1] for word in words}


def listed_ops(column):
    section = (ROOT / "docs/models.md").read_text().split("### Paddle's ops")[1].split("\n#")[0]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("|")]
    return {name for row in rows for name in re.findall(r"`(\w+)`", row[column])}


def test_the_manual_lists_exactly_the_ops_that_have_rules():
    assert listed_ops(2) == program_desc_ops()
    assert listed_ops(3) == set(pir_ops())


def test_each_pir_op_leads_to_a_rule():
    assert set(pir_ops().values()) - program_desc_ops() == ONLY_IN_PIR


@pytest.mark.last
def test_no_op_lacks_a_case():
    reports = (oarlock("info", path, "--json", status=None).stdout for path in EXPORTED)
    used = {
        op["type"].removeprefix("pd_op.").removesuffix("_")
        for report in filter(None, reports)  # a program that a test has damaged gives none
        for op in json.loads(report)["ops"]
    }
    assert (set(pir_ops()) if WRITES_PIR else program_desc_ops()) - used == set()
