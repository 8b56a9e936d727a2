import html
import os
import re
from pathlib import Path
from urllib.parse import unquote

import docx
import pytest

from decidelang.core.quantities import SHARED
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.version import __version__
from decidelang.front.cli import main
from decidelang.render.findings import Findings
from decidelang.render.journal import Journal
from tests.support import THREE_TESTS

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
    wanted = ["A rapid test", "(Table 1)", "Table 1.", "Figure 1.", "Methods", "References", "Wilson", "set seed 7"]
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
    assert re.findall("<h2>(.*?)</h2>", page)[:3] == ["One", "Two", "Methods"]


def report_parts(script):
    assert main(["-e", script, "--report", "study.html"]) == 0
    paper, _, appendix = words_in("study.html").partition("Appendix: the script")
    return paper, appendix


def test_notes_stand_under_their_table_and_advice_in_the_appendix():
    paper, appendix = report_parts(THREE_TESTS + "compare ttb vote")
    assert "Calling everyone negative beats them all" in paper and "The prevalence is 10%." in paper
    assert "count the same." in paper and "changes that" not in paper and "costs changes that" in appendix


def test_a_difference_has_the_findings_sign_and_unit_in_its_table():
    Path("two.csv").write_text("ill,a,b,n\n1,1,1,60\n1,1,0,30\n1,0,0,10\n0,0,0,80\n0,0,1,20\n")
    for order in ("a b", "b a"):
        paper, _ = report_parts(f'load "two.csv" weights n; outcome ill; test a b; compare {order}')
        # a is wrong in 10 of 200, and b in 60.
        (interval,) = re.findall(r"50 against 300 .*? difference (-\d+ to -\d+)\) \(Tables 1 and 2\)", paper)
        assert "a minus b" in paper and f"-250 ({interval})" in paper.replace("−", "-")


def test_a_sentence_cites_no_table_that_lacks_its_numbers():
    table = Table({"rule": ["a"], "sens": [0.864], "n": [40]})
    verdict = ["It finds 86% of 40.", "It is 86.6% in 41.", "So it is."]
    findings = Findings(Journal(Result(table, verdict=verdict, quantities=SHARED)))
    assert findings.paragraph(7) == "It finds 86% of 40 (Table 7). It is 86.6% in 41. So it is."


def test_a_study_needs_nothing_retyped():
    rows = "".join(f"{1 + (n % 3 == 0)},{30 + n},{(n % 7 + 1 + 2 * (n % 3 > 0)) / 10}\n" for n in range(90))
    Path("liver.csv").write_text(f"Liver_Disease,Age,bili\n{rows}")
    paper, _ = report_parts(
        'set repeats 1; load "liver.csv"; outcome Liver_Disease == 1; label outcome "disease at 6 months"\n'
        'label Age "age" unit "years"; label bili "bilirubin" unit "mg/dL"; describe Age bili by outcome\n'
        "roc bili Age; formula logistic (Age / 10) log2(bili)"
    )
    wanted = ["With disease at 6 months (n = 60)", "Age (years)", "90 records; 60 had disease at 6 months."]
    wanted += ["for age (Table 2)", "(Table 4). See also Table 5 and Figure 2.", "per 10", "(mg/dL), per doubling"]
    assert [text for text in wanted if text not in paper] == []
    assert re.findall("liver|Liver|Loss is|andwich|1,000 people", paper) == []


def test_the_users_words_are_not_taken_for_ours():
    Path("own.csv").write_text("ill,vote,sens,n\n1,1,1,26\n1,0,0,6\n0,1,0,10\n0,0,1,90\n")
    paper, _ = report_parts('load "own.csv" weights n; outcome ill; test vote sens; label outcome "a miss"; evaluate')
    assert "For a miss, vote has" in paper and "For a miss, sens has" in paper


def test_a_label_reaches_back_to_the_statement_that_made_the_model():
    paper, _ = report_parts(THREE_TESTS + 'combine vote as v; label v "two of three"')
    assert "With two of three, sensitivity is 78.4%" in paper  # .7^3 + 3 * .7^2 * .3


def test_only_the_sources_of_what_is_shown_are_cited():
    paper, _ = report_parts('load "cases.csv" weights n; outcome ill; test t = `<b>&*x*`; evaluate t; evaluate t')
    assert paper.count("Wilson EB") == paper.count("Proportions have Wilson") == 1 and "DeLong" not in paper


def test_a_report_keeps_a_copy_of_a_calculator_of_its_name():
    assert main(["-e", THREE_TESTS + 'combine vote; write vote "study.html"', "--report", "study.html"]) == 0
    assert "<script" in Path("study.html.bak").read_text(encoding="utf-8")


def test_letters_that_no_font_has_are_named(capsys):
    assert main(["-e", "base_rate .1; test `A\U00013000\U0001b170` sens .9 spec .8; evaluate", "--report", "a.md"]) == 0
    assert "boxes stand in" in capsys.readouterr().err


def test_what_was_finished_before_a_failure_is_written_beside_and_goes_once_all_runs():
    assert main(["study.dcs", "-e", "combine nonsense", "--report", "study.html"]) == 1
    assert all(word in words_in("study.partial.html") for word in ("incomplete", "nonsense", "264/300"))
    assert not Path("study.html").exists()
    assert main(["study.dcs", "--report", "study.html"]) == 0
    assert not Path("study.partial.html").exists()


def test_a_script_that_fails_before_any_answer_writes_nothing():
    assert main(["-e", "combine nonsense", "--report", "study.docx"]) == 1
    assert sorted(os.listdir()) == ["cases.csv", "study.dcs"]
