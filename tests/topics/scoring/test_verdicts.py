"""What `compare` concludes. Expected values are worked by hand, or by scipy from the files' counts."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest

from tests.support import ROOT, Script, noted, rows, run, said

FAULTS = ROOT / "tests" / "faults"
GHOSTS = 'load "ghost_rules.csv"; outcome disease; test A B C\n'
DEAR = "base_rate .1; test A sens .85 spec .9 cost 5; test B sens .95 spec .95 cost 200\n"


def fault(name):
    script = Script(FAULTS)
    script.run((FAULTS / f"{name}.dcs").read_text())
    return script.results


def paired(present, absent):
    """Counts of A+B+, A+B-, A-B+ and A-B- in each group, as columns."""
    counts = [*present, *absent]
    columns = {"ill": [1] * 4 + [0] * 4, "A": [1, 1, 0, 0] * 2, "B": [1, 0] * 4}
    return {name: np.repeat(values, counts) for name, values in columns.items()}


def verdict_of(result):
    return " ".join(result.verdict)


def test_equal_loss_with_a_trade_off_is_a_finding():
    (result,) = fault("paired")
    assert "A is more sensitive (90% against 70%) and B more specific (95% against 80%)" in verdict_of(result)
    row = rows(result)["B"]
    assert row["break_even"] == approx((68 - 8) / (65 - 5))
    # The delta method on 60 of 76 and 60 of 70 discordant pairs gives 0.68 to 1.48.
    assert (row["break_even_low"], row["break_even_high"]) == approx((0.68, 1.48), abs=0.08)


def test_break_even_is_where_the_totals_tie():
    tests = "base_rate .2; test A sens .9 spec .7 cost 1; test B sens .6 spec .95 cost 3\n"
    tie = rows(run(f"{tests}costs miss 50 false_alarm 20; compare A B"))["B"]["break_even"]
    assert tie == approx((0.8 * 0.25 * 20 - 2) / (0.2 * 0.3) / 20)
    assert rows(run(f"{tests}costs miss {tie * 20} false_alarm 20; compare A B"))["B"]["total_diff"] == 0


def test_break_even_is_missing_where_one_rule_is_better_at_any_cost():
    assert (
        rows(run("base_rate .2; test A sens .9 spec .9; test B sens .6 spec .8; compare A B"))["B"]["break_even"]
        is None
    )


def test_a_lead_in_sensitivity_is_not_lost_in_the_noise_of_many_controls(saved):
    path = saved(**paired((70, 22, 2, 6), (100, 200, 190, 1510)))
    found = verdict_of(run(f"load {path}; outcome ill; test A B; compare A B"))
    assert "A is more sensitive than B: 92% against 72%" in found and "wins" not in found


def test_a_study_of_cases_alone_speaks_of_sensitivity(saved):
    found = verdict_of(run(f"load {saved(**paired((70, 22, 2, 6), (0, 0, 0, 0)))}; outcome ill; test A B; compare B A"))
    assert found.startswith("A is more sensitive than B: 92% against 72%")


def test_the_verdict_counts_the_cost_of_tests():
    (result,) = fault("test_costs")
    totals = {"A": 15 + 9 + 5, "B": 5 + 4.5 + 200, "any": 0.75 + 13.05 + 5 + 165, "all": 19.25 + 0.45 + 5 + 35}
    assert {name: row["total"] for name, row in rows(result).items()} == approx(totals)
    assert rows(result)["B"]["total_diff"] == approx(180.5)
    assert "A wins over every other rule" in verdict_of(result)


def test_on_data_a_fixed_price_shifts_the_interval():
    result = run(f"{GHOSTS}test B cost 30; costs miss 100 false_alarm 100; compare A B", folder=FAULTS)
    row = rows(result)["B"]
    for end in ("", "_low", "_high"):
        assert row[f"total_diff{end}"] == approx(row[f"loss_diff{end}"] + 30)
    assert verdict_of(result).startswith("A wins over B")


def test_crossings_and_pictures_rest_on_the_total():
    result = run(f"{DEAR}sweep m in c(1000, 10000, 30000); costs miss m false_alarm 100; compare A B")
    assert result.extra["changes"]["crossing"] == approx([(195 - 4.5) / 0.01])
    assert result.pictures(result)["sweep"]().title.startswith("Loss plus cost")


def test_across_worlds_the_verdict_counts_the_cost_of_tests():
    priced = "simulate worlds draws 300; test B C cost 50; costs miss 10 false_alarm 10; compare A vote"
    result = run(priced)
    means = {row["statistic"]: row["mean"] for row in result.table.rows() if row["rule"] == "vote"}
    assert means["total"] == approx(means["loss"] + means["cost"])
    assert "loses in 100%" in verdict_of(result)


@pytest.mark.parametrize("question", ["compare A B", "compare B A", "sweep b in c(.1, .2); base_rate b; compare A B"])
def test_with_test_costs_alone_the_dearer_rule_is_priced_and_does_not_win(question):
    result = run(DEAR + question)
    assert result.table["cost_per_error_avoided"][1] == approx(195 / (0.105 - 0.05))
    assert not re.search(r"\bwins?\b", verdict_of(result)) and "error avoided" in verdict_of(result)


def test_with_test_costs_alone_the_better_and_cheaper_rule_wins():
    assert "B wins over A" in verdict_of(run(f"{DEAR}test B sens .95 spec .95 cost 1; compare A B"))


def test_unrelated_combinations_change_nothing():
    before, after = fault("ghost_rules")
    assert before.verdict == after.verdict and before.table.rows() == after.table.rows()
    assert rows(after)["B"]["p_adjusted"] == approx(binomtest(38, 98).pvalue)


@pytest.mark.parametrize(
    "more", ["combine vote as again", "rule most = A + B + C >= 2; combine most", "combine any A C; combine all B C"]
)
def test_repeats_and_other_tests_combinations_change_no_verdict(more):
    script = Script(FAULTS)
    before = script.run(f"{GHOSTS}combine vote; compare A vote")
    after = script.run(f"{more}; compare A vote")
    assert before.verdict == after.verdict
    assert rows(before)["vote"]["p_adjusted"] == rows(after)["vote"]["p_adjusted"]


def test_a_named_rule_is_still_set_beside_combinations_of_its_tests():
    result = run("base_rate .1; test A B C sens .7 spec .7; combine vote; compare ttb any")
    assert list(rows(result)) == ["ttb", "vote", "any"]


def test_groups_share_one_error_rate(saved):
    one = pd.DataFrame(paired((40, 3, 12, 5), (5, 5, 5, 45)))
    lucky = pd.DataFrame(paired((40, 2, 10, 5), (5, 9, 3, 45)))
    path = saved(**pd.concat([lucky.assign(site=0), *(one.assign(site=n) for n in range(1, 10))]))
    alone = run(f"load {path}; outcome ill; test A B; compare A B where (site == 0)")
    together = run(f"load {path}; outcome ill; test A B; compare A B by site")
    p_value = binomtest(5, 24).pvalue
    assert "B wins" in verdict_of(alone) and "wins" not in verdict_of(together)
    assert together.table["p_adjusted"][1] == approx(10 * p_value)


def test_sweep_points_share_one_error_rate_but_equal_points_count_once(saved):
    rng = np.random.default_rng(3)
    ill = rng.random(300) < 0.4
    load = f"load {saved(ill=ill, a=ill + rng.normal(size=300), b=0.5 * ill + rng.normal(size=300))}; outcome ill\n"
    cuts = run(f"{load}sweep s in seq(-1, 2, by = .25); test A = a > s; test B = b > s; compare A B").table
    least = np.nanargmin(cuts["p_value"])
    assert 3 < cuts["p_adjusted"][least] / cuts["p_value"][least] <= 13.001
    scaled = run(f"{load}test A = a > 0; test B = b > 0; sweep m in 1:5; costs miss m false_alarm m; compare A B").table
    assert scaled["p_adjusted"][1::2] == approx(scaled["p_value"][1::2])


@pytest.mark.parametrize("seed", range(12))
def test_a_verdict_agrees_with_the_interval_that_it_quotes(saved, seed):
    rng = np.random.default_rng(seed)
    ill = rng.random(120) < 0.4
    tests = {name: ill ^ (rng.random(120) < wrong) for name, wrong in zip("ABC", (0.22, 0.22, 0.22))}
    result = run(f"load {saved(ill=ill, **tests)}; outcome ill; test A B C; compare A B C vote any")
    for row in result.table.rows()[1:]:
        assert (row["adjusted_diff_low"] * row["adjusted_diff_high"] > 0) == (row["p_adjusted"] < 0.05)
    low, high = map(float, re.search(r"difference (\S+) to ([-\d.]+)", verdict_of(result)).groups())
    assert (low * high > 0) == bool(re.search(r"\bwins?\b", verdict_of(result)))


@pytest.fixture
def coin(saved):
    rng = np.random.default_rng(1)
    ill = rng.random(2000) < 0.3
    flips = np.where(rng.random(2000) < 0.9, np.nan, rng.random(2000) < 0.5)
    return f"load {saved(ill=ill, A=ill ^ (rng.random(2000) < 0.2), B=flips)}; outcome ill; test A B\n"


def test_a_coin_that_seldom_answers_never_wins(coin):
    result = run(f"{coin}sweep m in c(40, 50, 100); costs miss m false_alarm 1; compare A B")
    assert "A wins at every point" in verdict_of(result)
    assert re.search(r"B leaves up to (89|90|91)", verdict_of(result))


def test_a_good_test_is_not_beaten_for_its_gaps(saved):
    rng = np.random.default_rng(2)
    ill = rng.random(2000) < 0.3
    good = np.where(rng.random(2000) < 0.6, np.nan, ill ^ (rng.random(2000) < 0.05))
    study = f"load {saved(ill=ill, A=ill ^ (rng.random(2000) < 0.2), B=good)}; outcome ill; test A B\n"
    result = run(f"{study}compare A B")
    assert "B wins over A" in verdict_of(result)
    assert rows(result)["B"]["loss_complete_diff"] == approx(0.05 - 0.2, abs=0.03)
    assert "A wins over B" in verdict_of(run(f"{study}costs miss 1 false_alarm 1 inconclusive 1; compare A B"))


def test_no_test_at_all_is_weighed_against_the_total():
    tests = "base_rate .1; test A B sens .95 spec .95 cost 200; costs miss 1000 false_alarm 200\n"
    assert "beaten_by_no_test" in noted(run(f"{tests}compare A B"))


def test_a_cross_validated_figure_is_worded_as_one():
    assert "logistic learned this way" in verdict_of(run(f"{GHOSTS}combine logistic", folder=FAULTS))
    assert "by cross-validation" in verdict_of(run(f"{GHOSTS}compare A logistic", folder=FAULTS))


def test_formulas_that_make_the_same_calls_can_still_differ_in_area():
    # With so dear a false alarm both call everyone negative, but sex says next to nothing of who is ill.
    script = 'load "data/clinic.csv"; outcome ill; set repeats 1; costs miss 1 false_alarm 1e9\n'
    result = run(script + "formula logistic marker score as good; formula logistic sex as poor; compare good poor")
    assert result.table["sens"].tolist() == [0, 0]
    assert "poor ranks cases worse than good" in said(result)
    assert [(row["figure"], row["clear"]) for row in result.claims.rows()] == [("auc", True)]
