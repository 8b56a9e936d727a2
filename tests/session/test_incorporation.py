"""A test that is part of its own reference standard gets a warning and no verdict."""

import pytest

from tests.support import ROOT, noted, run

FAULTS = ROOT / "tests" / "faults"
BUILT = 'load "incorporation.csv"; derive disease = A + B + C >= 2; outcome disease; test A B C\n'
STUDY = 'load "ghost_rules.csv"\n'


@pytest.mark.parametrize(
    "question",
    ["combine vote", "compare A B", "compare", "design", "roc A", "increment B over A", "posterior A+ B+"],
)
def test_every_question_warns_and_gives_no_verdict(question):
    result = run(BUILT + question, folder=FAULTS)
    assert "incorporation" in noted(result) and not result.verdict


@pytest.mark.parametrize(
    "declarations",
    [
        "outcome disease & A; test A B",
        "derive s = a + C; derive t = s >= 1; derive ill = t & disease; outcome ill; test A B",
        "derive ill = data$A & disease; outcome ill; test A B",
        "derive disease = disease | A; outcome disease; test A B",
        "outcome disease; derive A = A & disease; test A B",
        "derive ill = C & disease; outcome ill; test A = C == 1; test B",
    ],
)
def test_the_link_is_followed_through_derived_columns_in_either_direction(declarations):
    result = run(f"{STUDY}{declarations}; compare A B", folder=FAULTS)
    assert " A " in noted(result)["incorporation"] and "B" not in noted(result)["incorporation"]


@pytest.mark.parametrize(
    "declarations",
    [
        "derive ill = disease & C; outcome ill; test A B C",
        "derive ill = disease & A; derive A = C; outcome ill; test A B",
        "derive ill = disease & A; derive ill = disease; outcome ill; test A B",
    ],
)
def test_tests_that_the_outcome_does_not_use_keep_their_verdict(declarations):
    result = run(f"{STUDY}{declarations}; compare A B", folder=FAULTS)
    assert "incorporation" not in noted(result) and result.verdict
