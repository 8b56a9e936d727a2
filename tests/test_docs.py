"""Runs every `dcs` block in the manual, a page in one session, and checks the `output` block that follows it."""

import io
import re
import shutil

import pytest

from decidelang.core.errors import DecideError, Source
from decidelang.render.text import TextOutput
from decidelang.session.interpreter import Interpreter
from scripts import reference
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```dcs\n(.*?)^```\n(?:\s*^```output\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if "```dcs" in p.read_text(encoding="utf-8")], ids=lambda p: p.stem)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(ROOT / "scripts", tmp_path / "scripts"))
    printed = io.StringIO()
    output = TextOutput(printed)
    session = Interpreter(output.show, installed_plugins=False)

    def rerun(example):
        start = printed.tell()
        try:
            session.run(Source(example[1], "study.dcs"))
        except DecideError as error:
            if example[2] is None or "error:" not in example[2]:
                raise
            output.error(error)
        shown = "" if example[2] is None else f"\n```output\n{printed.getvalue()[start:].rstrip()}\n```\n"
        return f"```dcs\n{example[1]}```\n{shown}"

    text = page.read_text(encoding="utf-8")
    fresh = EXAMPLE.sub(rerun, text)
    if request.config.getoption("--update-transcripts"):
        page.write_text(text := fresh, encoding="utf-8")
    assert fresh == text


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_what_help_says():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run scripts/reference.py"
    assert reference.FROM_R.read_text(encoding="utf-8") == reference.from_r()
