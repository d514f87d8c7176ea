"""The manual's examples run, and its reference is the public API."""

import re
import shlex

import pytest
from conftest import ROOT
from markdown_it import MarkdownIt

import cgmh
from cgmh.cli.main import parsed

PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OFFLINE = (
    "write",
    "batch",
    "constraints",
    "diagnostics",
    "extending",
    "general",
    "lookahead",
    "sampling",
)


def blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    return [token for token in tokens if token.type == "fence" and token.info == language]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, id=page.stem, marks=[] if page.stem in OFFLINE else pytest.mark.pretrained
        )
        for page in PAGES
        if blocks(page, "python")
    ],
)
def test_a_page_s_python_runs(page, tmp_path, monkeypatch):
    (tmp_path / "models").symlink_to(ROOT / "models")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)


def test_the_manual_s_commands_parse():
    text = "".join(block.content for page in PAGES for block in blocks(page, ""))
    commands = re.findall(r"(?m)(?:^|\| |^scripts/)cgmh (.*)", text)
    assert len(commands) > 15
    for command in commands:
        assert callable(parsed(shlex.split(command, comments=True)).run)


def test_the_reference_has_every_public_name_and_no_other():
    page = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert sorted(re.findall(r"::: cgmh\.(\w+)", page)) == sorted(cgmh.__all__)
    for name in cgmh.__all__:
        assert getattr(cgmh, name).__name__ == name
