"""What a figure rests on: the rows' base rate, the cases behind a posterior, and the counts behind a choice."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import binomtest

from decidelang.accuracy.declared_tests import Block
from decidelang.core.notes import assumption
from decidelang.session.state import Stated
from tests.support import ROOT, Script, error_of, noted, rows, run

# 2,000 cases and 2,000 controls, with A and B independent and each .9/.9.
CASE_CONTROL = {
    "ill": [1] * 4 + [0] * 4,
    "A": [1, 1, 0, 0] * 2,
    "m": [7, 8, 2, 3] * 2,
    "B": [1, 0] * 4,
    "n": [1620, 180, 180, 20, 20, 180, 180, 1620],
}
AFTER_BOTH = 0.02 * 0.81 / (0.02 * 0.81 + 0.98 * 0.01)


@pytest.fixture
def loaded(saved):
    return f"load {saved(**CASE_CONTROL)} weights n; outcome ill; base_rate .02; test B"


@pytest.mark.parametrize(
    "question",
    [
        "test A; combine any B where (A == 1)",
        "test A; combine any B by A",
        "test high = m > 5; combine any B where (m >= 7)",
        "test m cut best; derive raised = m > 5; combine any B where (raised)",
        "test A; base_rate c(.5, .02); combine any B where (A == 1)",
    ],
)
def test_rate_in_subset(loaded, question):
    assert run(f"{loaded}; {question}").table["ppv"][-1] == pytest.approx(AFTER_BOTH)


def test_the_moved_rate_is_as_uncertain_as_the_posterior_and_does_not_outlast_the_question(loaded):
    script = Script()
    whole = script.run(f"{loaded}; test A; posterior A+ B+").table.rows()[-1]
    part = script.run("posterior B+ where (A == 1)").table.rows()[-1]
    pattern = script.run("patterns B where (A == 1)").table.rows()[0]
    for column in ("posterior", "posterior_low", "posterior_high"):
        assert (part[column], pattern[column]) == pytest.approx((whole[column],) * 2, abs=0.005)
    assert rows(script.run("combine any B"))["B"]["ppv"] == pytest.approx(0.018 / (0.018 + 0.098))


def test_only_conditions_on_results_move_the_rate(saved):
    """A second site has ten times the controls, which says nothing of its population."""
    two = {name: values * 2 for name, values in CASE_CONTROL.items()} | {"site": ["x"] * 8 + ["y"] * 8}
    two["n"][12:] = [10 * count for count in two["n"][12:]]
    start = f"load {saved(**two)} weights n; outcome ill; base_rate .02; test A B; combine any B"
    assert run(f"{start} by site").table["ppv"] == pytest.approx(0.018 / (0.018 + 0.098))
    assert run(f"{start} by site where (A == 1)").table["ppv"] == pytest.approx(AFTER_BOTH)
    assert run(f'{start} where (site == "y" & A == 1)').table["ppv"] == pytest.approx(AFTER_BOTH)


def test_rows_that_alone_have_an_outcome_cannot_move_the_rate(saved):
    data = saved(ill=[1, 0, 1, 0, None, None], A=[1, 1, 1, 1, 0, 0], B=[1, 0, 0, 1, 1, 0])
    error = error_of(f"load {data}; outcome ill; base_rate .02; test A B; combine any B where (A == 1)")
    assert "base_rate NA" in error.remedy


def test_thin_posterior():
    result = run('source "thin_posterior.dcs"', folder=ROOT / "tests" / "faults")
    last, interval = result.table.rows()[-1], binomtest(2, 2).proportion_ci(method="wilson")
    assert (last["n"], last["posterior_low"], last["posterior_high"]) == pytest.approx((2, *interval))
    assert "2 of 2 cases" in result.verdict[0]
    assert "34.2% to 100%" in result.verdict[0]


def test_a_posterior_from_counts_says_how_many():
    result = run("joint A B present c(30, 0, 5, 5) absent c(2, 3, 5, 50); base_rate .1; posterior A+ B-")
    assert list(result.table["n"]) == [35, 3]
    assert "0 of 3 cases" in result.verdict[0]


def test_best_of_counts():
    """Every test is .75/.75, so whichever is chosen is too; the best of five seems .806."""
    rng, found = np.random.default_rng(1), []
    for _ in range(60):
        counts = zip("ABCDE", *rng.binomial(40, 0.75, (2, 5)))
        tests = "; ".join(f"test {name} tp {tp} fn {40 - tp} tn {tn} fp {40 - tn}" for name, tp, tn in counts)
        found.append(rows(run(f"set resamples 500; base_rate .5; {tests}; combine ttb"))["ttb"])
    assert np.mean([row["accuracy"] for row in found]) == pytest.approx(0.75, abs=0.015)
    assert sum(row["accuracy_low"] <= 0.75 <= row["accuracy_high"] for row in found) >= 55


def test_a_rule_learned_from_the_counts_of_coins_is_no_better_than_one():
    rng, found = np.random.default_rng(2), []
    for _ in range(40):
        counts = zip("ABC", *rng.binomial(30, 0.5, (2, 3)))
        tests = "; ".join(f"test {name} tp {tp} fn {30 - tp} tn {tn} fp {30 - tn}" for name, tp, tn in counts)
        found.append(rows(run(f"set resamples 500; base_rate .5; {tests}; combine bayes"))["bayes"]["accuracy"])
    assert np.mean(found) == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("rule", ["ttb", "first"])
def test_a_rule_that_equals_one_test_has_its_interval(rule):
    tests = "test A tp 10 fn 0 fp 5 tn 95; test B sens .5 spec .55; rule first = A | (A & B)"
    row = rows(run(f"base_rate .1; {tests}; combine {rule}"))[rule]
    assert row["sens_low"] == pytest.approx(binomtest(10, 10).proportion_ci(method="wilson").low)


class EvenlyUnsure(NamedTuple):
    """A source of evidence that the engine knows nothing of: sens is anywhere from .6 to 1, and spec is .9."""

    cost: float = 0.0

    def stated(self, name, tests, at):
        def tables(sens):
            return np.array([np.c_[sens, 1 - sens], np.tile([0.1, 0.9], (len(sens), 1))])

        block = Block((name,), *tables(np.full(len(at), 0.8)), draw=lambda n, rng: tables(rng.uniform(0.6, 1, n)))
        return Stated(block, (assumption("unsure", "Its sensitivity is a guess."),))


def test_a_declared_test_brings_its_own_table_and_draws():
    script = Script()
    script.run("base_rate .1; test A B sens .5 spec .5")
    script.session.state.tests["A"] = EvenlyUnsure()
    result = script.run("combine all")
    both = rows(result)["all"]
    assert (both["sens_low"], both["sens"], both["sens_high"]) == pytest.approx((0.305, 0.4, 0.495), abs=0.005)
    assert "unsure" in noted(result)
