import html
import os
import re
from pathlib import Path
from urllib.parse import unquote

import docx
import pytest

from decidelang.core.version import __version__
from decidelang.front.cli import main
from tests.support import THREE_TESTS, run

COUNTED = """# A rapid test
set seed 7
load "cases.csv" weights n; outcome ill; test `<b>&*x*`
## How good it is
combine any
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text("ill,<b>&*x*,n\n1,1,264\n1,0,36\n0,1,10\n0,0,90\n")
    Path("study.dcs").write_text(COUNTED)


def words_in(name):
    """A report's text, whatever its kind."""
    if name.endswith(".docx"):
        document = docx.Document(name)
        cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
        text = " ".join(part.text for part in [*document.paragraphs, *cells])
    elif name.endswith(".html"):
        text = html.unescape(re.sub(r"<.*?>", "", Path(name).read_text(encoding="utf-8").replace("<br>", " ")))
    else:
        text = re.sub(r"\*\*|\\|;(?= \d+/)", "", Path(name).read_text(encoding="utf-8"))
    return " ".join(text.split())


@pytest.mark.parametrize("name", ["study.html", "study.docx", "study.md"])
def test_a_report_has_every_part_and_may_be_made_again(name, tmp_path):
    assert main([str(tmp_path / "study.dcs"), "--report", name]) == 0
    wanted = ["A rapid test", "Findings", "Table 1.", "Figure 1.", "Methods", "References", "Wilson", "set seed 7"]
    wanted += ["random seed 7", __version__, "<b>&*x*"]
    wanted += ["88.0% (83.8 to 91.2) 264/300"]  # R: prop.test(264, 300, correct = FALSE)
    assert [part for part in wanted if part not in words_in(name)] == []
    assert str(tmp_path) not in words_in(name)
    files = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["study.dcs", "--report", name]) == 0
    assert {path: path.read_bytes() for path in Path().iterdir()} == files


def test_markdown_has_its_figures_beside_it():
    assert main(["study.dcs", "--report", "my study.md"]) == 0
    (link,) = re.findall(r"!\[.*?\]\((.*?)\)", Path("my study.md").read_text(encoding="utf-8"))
    assert Path(unquote(link)).read_bytes()[1:4] == b"PNG"


def test_comments_start_sections_and_an_empty_one_is_left_out():
    script = '## Setting up\nx <- 1\n## One ----\nx\n# not a title\n"## nor this"\n## Two\nsource "study.dcs"'
    assert main(["-e", script, "--report", "study.html"]) == 0
    page = Path("study.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", page)[:4] == ["Findings", "One", "Two", "Methods"]


def test_every_note_is_kept():
    script = THREE_TESTS + "compare ttb vote"
    assert main(["-e", script, "--report", "study.html"]) == 0
    text, notes = words_in("study.html"), run(script).notes
    assert {note.kind for note in notes} > {"assumption"}
    assert [note.key for note in notes if note.text.replace("`", "").removesuffix(".") not in text] == []


def test_what_was_finished_before_a_failure_is_written_beside_and_goes_once_all_runs():
    assert main(["study.dcs", "-e", "combine nonsense", "--report", "study.html"]) == 1
    assert all(word in words_in("study.partial.html") for word in ("incomplete", "nonsense", "264/300"))
    assert not Path("study.html").exists()
    assert main(["study.dcs", "--report", "study.html"]) == 0
    assert not Path("study.partial.html").exists()


def test_a_script_that_fails_before_any_answer_writes_nothing():
    assert main(["-e", "combine nonsense", "--report", "study.docx"]) == 1
    assert sorted(os.listdir()) == ["cases.csv", "study.dcs"]
