import numpy as np
import pytest
from scipy import stats

from tests.support import ROOT, error_of, noted, rows, run

NEED_BOTH = ("ppv", "npv", "accuracy", "lr_pos", "lr_neg", "youden", "phi", "loss")


@pytest.fixture
def controls(saved):
    place = np.arange(60)
    return f"load {saved(ill=0 * place, A=place < 15, B=place % 30 < 3, x=place)}; outcome ill; test A B;"


def test_cases_alone_give_sens():
    result = run('source "cases_only.dcs"', folder=ROOT / "tests" / "faults")
    row, wilson = rows(result)["rapid"], stats.binomtest(42, 50).proportion_ci(0.95, "wilson")
    assert (row["sens"], row["sens_low"], row["sens_high"]) == pytest.approx((0.84, *wilson))
    assert {row[name + end] for name in ("spec", *NEED_BOTH) for end in ("", "_low", "_high")} == {None}
    assert "one_group" in noted(result)


@pytest.mark.parametrize("stated", ["", "base_rate .2;"])
def test_controls_alone_compare_on_spec(controls, stated):
    row = rows(run(f"{controls} {stated} compare A B"))["B"]
    assert (row["spec"], row["spec_diff"]) == pytest.approx((0.9, 0.15))
    assert row["p_value"] == pytest.approx(stats.binomtest(3, 15).pvalue)
    assert {row[name] for name in ("sens", *NEED_BOTH)} == {None}


def test_other_questions_give_what_they_can(controls):
    pattern = rows(run(f"{controls} patterns"), "pattern")["+-"]
    assert (pattern["absent"], pattern["present"], pattern["posterior"]) == (pytest.approx(0.2), None, None)
    assert rows(run(f"{controls} posterior A+"), "given")["A+"]["posterior"] is None
    marker = rows(run(f"{controls} roc x"), "test")["x"]
    assert (marker["auc"], marker["cutoff"], marker["n"]) == (None, None, 60)


@pytest.mark.parametrize("question", ["combine logistic", "design", "test x cut best; combine any x"])
def test_nothing_is_learned_from_one_group(controls, question):
    assert "same outcome" in error_of(f"{controls} {question}").message


def test_a_rule_learned_elsewhere_is_scored_on_cases_alone(saved):
    first, second = saved(ill=[0] * 20 + [1] * 20, x=range(40)), saved(ill=[1] * 4, x=[5.5, 30.5, 31.5, 32.5])
    row = rows(run(f"load {first}; outcome ill; test x cut best; validate {second}; combine any"))["x"]
    assert (row["sens"], row["spec"]) == (0.75, None)


def test_blanks_beside_one_group_are_not_taken_for_a_study_of_cases(saved):
    load = f"load {saved(ill=[1] * 4 + [None] * 6, A=[1, 1, 1, 0, 1, 0, 0, 0, 0, 0])};"
    assert "`outcome !is.na(ill)`" in error_of(f"{load} outcome ill").remedy
    assert rows(run(f"{load} outcome !is.na(ill); test A; combine any"))["A"]["spec"] == pytest.approx(5 / 6)
    assert rows(run(f"{load} load subset(data, !is.na(ill)); outcome ill; test A; combine any"))["A"]["sens"] == 0.75
