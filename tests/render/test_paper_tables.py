import docx
import numpy as np
import pytest

from decidelang.core.quantities import SHARED
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.render.journal import Journal
from decidelang.render.paper_tables import arranged, joined_views, paper_table
from tests.support import THREE_TESTS, error_of, run


def columns(table, **more):
    result = Result(Table(table), quantities=SHARED, **more)
    (view,) = joined_views(result)
    return {column.name: column for piece in arranged(paper_table(view, Journal(result))) for column in piece.columns}


@pytest.mark.parametrize(
    ("name", "figures", "heading", "cell"),
    [
        ("sens", (0.88, 0.8412, 0.9108), "Sensitivity (95% CI)", "88.0% (84.1 to 91.1)"),
        ("spec", (0.99996, 0.999, 1), "Specificity (95% CI)", "99.996% (99.9 to 100.0)"),
        ("sens_diff", (-0.05, -0.1, -2.6e-17), "Difference in sensitivity, % points (95% CI)", "−5.0 (−10.0 to 0.0)"),
        ("lr_pos", (12.34, 4.567, np.inf), "Positive likelihood ratio (95% CI)", "12.3 (4.57 to ∞)"),
        ("p_value", (2e-14, np.nan, np.nan), "P value", "<0.001"),
        ("n", (12345, np.nan, np.nan), "N", "12,345"),
        ("ppv", (np.nan, np.nan, np.nan), "Positive predictive value", "–"),
    ],
)
def test_figures_as_a_journal_prints_them(name, figures, heading, cell):
    assert columns(dict(zip([name, f"{name}_low", f"{name}_high"], figures)))[heading].cells == [cell]


def test_a_fraction_stands_only_where_it_is_the_share():
    shown = columns(
        {"rule": ["counted", "weighted", "averaged"], "sens": [0.8, 0.7, 0.85], "tp": [8, 8, 8.5], "fn": [2, 2, 1.5]}
    )
    assert shown["Sensitivity"].under == ["8/10", "", ""]
    assert "True positives" in shown


def test_a_ranked_view_finds_its_own_counts():
    whole = {"rule": ["A", "B"], "sens": [0.5, 0.5], "tp": [1, 3], "fn": [1, 3]}
    view = View(Table(whole).select(["rule", "sens"]).take(np.array([1, 0])))
    assert columns(whole, views=[view])["Sensitivity"].under == ["3/6", "1/2"]


def test_write_gives_one_table_in_word(tmp_path):
    run(THREE_TESTS + 'r <- combine vote; write r "table.docx"', folder=tmp_path)
    (table,) = docx.Document(tmp_path / "table.docx").tables
    assert [cell.text for cell in table.rows[-1].cells][:2] == ["Majority vote", "78.4%"]  # .7^3 + 3 * .7^2 * .3


def test_a_users_own_table_keeps_its_names_numbers_and_text(tmp_path):
    (tmp_path / "odd.csv").write_text("sens,note\n0.5,<w:p>&\x1b\n")
    run('load "odd.csv"; write data "table.docx"', folder=tmp_path)
    (table,) = docx.Document(tmp_path / "table.docx").tables
    assert [cell.text for row in table.rows for cell in row.cells] == ["sens", "note", "0.500", "<w:p>&\\x1b"]


def test_a_table_too_long_for_word_is_refused_and_not_cut(tmp_path):
    assert "1,000 rows" in error_of('x <- 1:1001; write x "table.docx"', folder=tmp_path).message
