"""Answers and errors for a file as a clinician saves it."""

from decimal import Decimal

import pytest

from decidelang.core.errors import DecideError
from decidelang.core.words import fixed, hundredths
from tests.support import Script, noted

GRADES = ["neg", "trace", "+", "++", "+++"]


@pytest.fixture
def clinic(saved):
    ill = [n % 3 == 0 for n in range(120)]
    columns = {
        "PCR result": ["Detected" if has else "Not detected" for has in ill],
        "Rapid test": ["Positive" if has != (n % 7 == 0) else "Negative" for n, has in enumerate(ill)],
        "CRP (mg/L)": [n % 17 + 9 * has for n, has in enumerate(ill)],
        "Dipstick": [GRADES[n % 4 + has] for n, has in enumerate(ill)],
    }
    script = Script()
    script.run(f"load {saved(**columns)}; outcome `PCR result`")
    return script


@pytest.mark.parametrize(
    "typed",
    [
        "outcome PCR result",
        "test Rapid test",
        "test CRP (mg/L) cut best",
        "agree Rapid test PCR result",
        'derive high = Rapid test == "Positive"',
    ],
)
def test_the_remedy_for_a_bare_name_with_spaces_runs(clinic, typed):
    with pytest.raises(DecideError) as raised:
        clinic.run(typed)
    mended = raised.value.remedy.splitlines()[-1]
    assert mended.replace("`", "") == typed
    clinic.run(mended)


def test_a_name_in_backticks_is_not_blamed(clinic):
    with pytest.raises(DecideError) as raised:
        clinic.run("test `Rapid test`; base_rate 10")
    assert "10%" in raised.value.remedy


def test_a_rule_that_is_its_one_test_is_shown_once(clinic):
    result = clinic.run("test `Rapid test`; combine any")
    assert len(result.table) == 2
    assert {len(view.table) for view in result.shown} == {1}


def test_an_outcome_named_as_a_result_is_not_worded_as_a_gap(clinic):
    assert clinic.run("test `Rapid test`; evaluate").verdict[0].startswith("For a positive PCR,")


def test_the_score_of_a_graded_predictor_fits_the_screen_and_runs(clinic):
    (code,) = clinic.run("formula logistic Dipstick `CRP (mg/L)`").blocks
    assert max(map(len, code.splitlines())) <= 80
    clinic.run(code)


def test_a_row_a_rater_is_noticed(saved):
    survey = saved(**{f"Q{case}": [case, case + 2, 2 * case] for case in range(1, 9)})
    assert "more_raters_than_cases" in noted(Script().run(f"load {survey}; agree Q1 to Q8"))


def test_a_percentage_has_the_digits_of_the_share_in_its_table():
    for cases in range(4, 397):
        assert Decimal(hundredths(cases / 400)) == 100 * Decimal(fixed(cases / 400))


def test_the_remedy_for_a_missing_result_runs(clinic):
    with pytest.raises(DecideError) as raised:
        clinic.run("test `Rapid test`; posterior `Rapid test`")
    clinic.run(f"posterior {raised.value.remedy.removeprefix('Write ').partition(' or ')[0]}")


def test_words_with_no_stated_order_are_said_to_have_none(saved):
    file = saved(Ann=["mild", "severe", "moderate"] * 5, Bo=["mild", "moderate", "moderate"] * 5)
    assert "unordered" in noted(Script().run(f"load {file}; agree Ann Bo"))


def test_an_outcome_is_called_by_its_own_name(clinic):
    clinic.run('derive sick = `PCR result` == "Detected"; outcome sick')
    assert clinic.run("test `Rapid test`; evaluate").verdict[0].startswith("For sick,")


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("test Dipstick", "`test Dipstick cut each`"),
        ("test Dipstick cut each; posterior Dipstick++", '`Dipstick = "++"`'),
    ],
)
def test_a_graded_test_taken_for_yes_or_no_is_pointed_to_its_grades(clinic, typed, remedy):
    with pytest.raises(DecideError) as raised:
        clinic.run(typed)
    assert remedy in raised.value.remedy


def test_bounds_on_a_formula_says_that_it_is_one(clinic):
    with pytest.raises(DecideError, match="is a formula"):
        clinic.run("formula logistic Dipstick as f; bounds f")
