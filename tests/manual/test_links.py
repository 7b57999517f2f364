"""The manual's links lead somewhere, and the README leads to all of it."""

import re

import pytest
from command_runner import ROOT
from pages import BLOCK, PAGES


def prose_of(file):
    return BLOCK.sub("", file.read_text())


def links_in(file):
    """Each as its file and its anchor, but for those to other sites."""
    links = re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose_of(file))
    return [((file.parent / path).resolve() if path else file, anchor) for path, anchor in links]


def anchors_in(file):
    headings = re.findall(r"^#+ (.*)", prose_of(file), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CONTRIBUTING.md"])
def test_each_link_leads_to_a_file_or_a_heading(page):
    for file, anchor in links_in(ROOT / page):
        assert file.exists()
        assert not anchor or anchor in anchors_in(file), file


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links_in(ROOT / "README.md")}
    assert {ROOT / page for page in PAGES if page != "README.md"} <= linked
