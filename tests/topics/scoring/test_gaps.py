"""Gaps neither help nor hurt a rule. All data are simulated."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import binomtest

from tests.support import ROOT, noted, rows, run


def study(people, right, gaps=0.0, seed=1):
    rng = np.random.default_rng(seed)
    ill = rng.random(people) < 0.5
    results = ((rng.random((len(right), people)) < np.c_[right]) == ill) * 1.0
    results[rng.random(results.shape) < np.c_[np.broadcast_to(gaps, len(right))]] = np.nan
    return {"ill": ill * 1, **dict(zip("ABCDEFGHIJKLMNO", results))}


def test_random_gaps(saved):
    """Of three independent .7 tests, at least two are right with chance .784, and all with .343."""
    script = f"load {saved(**study(20_000, [0.7] * 3, 0.3))}; outcome ill; test A B C; compare vote any all"
    found = rows(run(script))
    expected = {"vote": (0.784, 0.784), "any": (0.973, 0.343), "all": (0.343, 0.973)}
    for rule, figures in expected.items():
        assert (found[rule]["sens_complete"], found[rule]["spec_complete"]) == pytest.approx(figures, abs=0.012)
    assert found["all"]["sens"] < 0.2


def test_the_figure_is_the_maximum_of_the_likelihood(saved):
    data = study(400, [0.8, 0.7, 0.6], 0.25)
    seen, cells = np.c_[data["A"], data["B"], data["C"]][data["ill"] == 1], np.array([*product([0, 1], repeat=3)])
    fits = ((seen[:, None] == cells) | np.isnan(seen[:, None])).all(2)
    table = softmax(minimize(lambda logits: -np.log(fits @ softmax(logits)).sum(), np.zeros(8)).x)
    vote = rows(run(f"load {saved(**data)}; outcome ill; test A B C; combine vote"))["vote"]
    assert vote["sens_complete"] == pytest.approx(table[cells.sum(1) >= 2].sum(), abs=1e-4)


def test_a_lone_test_keeps_its_own_figure_and_wilsons_interval(saved):
    row = rows(run(f"load {saved(**study(300, [0.8], 0.6))}; outcome ill; test A; combine any"))["A"]
    interval = binomtest(int(row["tp"]), int(row["tp"] + row["fn"])).proportion_ci(method="wilson")
    found = [row[f"sens_complete{end}"] for end in ("", "_low", "_high")]
    assert found == pytest.approx([row["sens"], *interval], abs=1e-3)


def test_gaps_that_follow_another_result_are_undone(saved):
    data, rng = study(20_000, [0.7, 0.7]), np.random.default_rng(2)
    data["B"] = np.where(rng.random(20_000) < 0.5, data["A"], data["B"])
    data["B"][rng.random(20_000) < np.where(data["A"] == 1, 0.1, 0.7)] = np.nan
    row = rows(run(f"load {saved(**data)}; outcome ill; test A B; combine any B"))["any"]
    assert row["sens"] > 0.77
    assert (row["sens_complete"], row["spec_complete"]) == pytest.approx((0.7, 0.7), abs=0.015)


def test_many_tests(saved):
    """Against the same people's results before any was blanked."""
    ill, *results = study(4000, [0.6] * 15).values()
    vote = rows(run(f"load {saved(**study(4000, [0.6] * 15, 0.2))}; outcome ill; test A to O; combine vote"))["vote"]
    assert vote["sens_complete"] == pytest.approx((sum(results) > 7)[ill == 1].mean(), abs=0.015)
    assert vote["sens"] > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_a_coin_that_is_mostly_missing_never_wins(saved, seed):
    data = saved(**study(1000, [0.8, 0.5], [0, 0.9], seed))
    result = run(
        f"load {data}; outcome ill; test A B; sweep m in c(40, 50, 100); costs miss m false_alarm 1; compare A B"
    )
    loss = result.table["loss_complete"].reshape(3, 2)
    assert (loss[:, 0] < loss[:, 1]).all()
    assert "B wins" not in " ".join(result.verdict)


def test_what_a_rule_learns_from_noise_is_not_carried_into_the_gaps(saved):
    files = [saved(**study(150, [0.5] * 4, 0.3, seed)) for seed in range(12)]
    script = "load {}; outcome ill; test A B C D; base_rate .5; set repeats 2; combine optimal"
    losses = [rows(run(script.format(file)))["optimal"]["loss_complete"] for file in files]
    assert np.mean(losses) == pytest.approx(0.5, abs=0.04)


def test_validation_fills_the_gaps_of_the_second_file(saved):
    first, second = saved(**study(500, [0.9, 0.6, 0.6])), saved(**study(8000, [0.7, 0.6, 0.6], 0.4, seed=5))
    row = rows(run(f"load {first}; outcome ill; test A B C; validate {second}; combine ttb"))["ttb"]
    assert row["sens_complete"] == pytest.approx(0.7, abs=0.02)
    assert row["sens"] < 0.68


def test_what_a_design_leaves_unknowable_is_na(saved):
    data = study(600, [0.8, 0.8])
    data["B"][data["A"] == 1] = np.nan
    script = f"load {saved(**data)}; outcome ill; test A B; combine"
    either, both = rows(run(f"{script} any"))["any"], rows(run(f"{script} all"))["all"]
    assert either["sens_complete"] == pytest.approx(either["sens"])
    assert both["sens_complete"] is both["spec_complete"] is None


def test_tests_never_given_together_cannot_be_combined(saved):
    data = study(600, [0.8, 0.8])
    data["A"][:300] = data["B"][300:] = np.nan
    found = rows(run(f"load {saved(**data)}; outcome ill; test A B; combine any"))
    assert found["any"]["sens_complete"] is None
    assert found["A"]["sens_complete"] == pytest.approx(found["A"]["sens"], abs=1e-3)


def test_complete_data_get_no_such_columns(saved):
    assert (
        "sens_complete" not in run(f"load {saved(**study(50, [0.8, 0.8]))}; outcome ill; test A B; combine any").table
    )


def test_complete_cases():
    """C is missing in 100 of the 300 rows."""
    result = run('source "complete_cases.dcs"', folder=ROOT / "tests" / "faults")
    assert rows(result)["logistic"]["n_fitted"] == 200
    assert "200 cases with every result, 81 with" in noted(result)["n_fitted"]


@pytest.mark.parametrize(("rule", "needs"), [("optimal", np.all), ("tally", np.all), ("bayes", np.any)])
def test_each_rule_counts_the_cases_that_it_learns_from(saved, rule, needs):
    data = study(200, [0.8, 0.7], 0.3)
    result = run(f"load {saved(**data)}; outcome ill; test A B; combine {rule}")
    assert rows(result)[rule]["n_fitted"] == needs(~np.isnan([data["A"], data["B"]]), axis=0).sum()
