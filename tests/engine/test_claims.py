"""Intervals allow for what was learned or chosen, and a verdict claims no more than they do."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import decidelang
from decidelang.engine.learner import Predictions
from decidelang.front.cli import main
from tests.support import ROOT, Script, rows, run, said

FAULTS = ROOT / "tests" / "faults"
PATHWAY = """base_rate {}
test wells levels c("low", "mid", "high") present c(12, 55, 83) absent c(480, 310, 60) cost 1
test dimer sens .95 spec .5 cost 20; test ultrasound sens .94 spec .97 cost 150
costs miss 5000 false_alarm 1500
"""


def ask(text):
    return run(text, folder=FAULTS)


@pytest.mark.parametrize("rate", [0.12, 0.15, 0.2])
def test_a_design_is_never_better_than_its_own_rule(rate):
    script = Script()
    design = script.run(PATHWAY.format(rate) + "design as pathway")
    script.run(next(block for block in design.blocks if block.startswith("rule ")))
    both = script.run("compare pathway pathway_rule")
    assert rows(both)["pathway"]["total"] >= rows(both)["pathway_rule"]["total"] - 1e-9
    assert both.verdict[0].startswith("pathway and pathway_rule make the same calls") and len(both.verdict) == 1
    exits, row = design.extra["exits"].rows(), design.table.rows()[0]
    found = sum(each["share"] * each["posterior"] for each in exits if each["decision"] == "positive")
    assert found / rate == pytest.approx(row["sens"]) == pytest.approx(rows(both)["pathway"]["sens"])


@pytest.mark.parametrize(("levels", "people"), [(10, 20), (5, 60)])
def test_a_graded_test_that_is_noise_seldom_beats_chance(levels, people):
    rng, flattered = np.random.default_rng(levels), 0
    for _ in range(100):
        counts = rng.multinomial(people, np.ones(levels) / levels, 2)
        present, absent = (tuple(each.tolist()) for each in counts[:, counts.any(0)])
        names = ", ".join(f'"l{level}"' for level in range(len(present)))
        found = run(f"base_rate .5; test g levels c({names}) present c{present} absent c{absent}; evaluate g")
        flattered += found.table["lr_pos_low"][0] > 1
    assert flattered <= 5


def test_a_level_seen_in_three_cases_has_koopmans_interval():
    found = run('base_rate .5; test g levels c("a", "b", "c") present c(3, 8, 9) absent c(0, 10, 10); evaluate g')
    alone = run("base_rate .5; test g tp 3 fn 17 fp 0 tn 20; evaluate g")
    assert found.extra["levels"]["lr_low"][0] == pytest.approx(alone.table["lr_pos_low"][0])
    assert alone.table["lr_pos_low"][0] < 1


def two_markers(rng, draw, people=150):
    ill = np.arange(people) % 2
    return pd.DataFrame({"ill": ill, **{name: draw(rng, people) + 0.4 * ill for name in "ab"}})


@pytest.mark.parametrize(
    "draw", [lambda rng, n: rng.normal(size=n), lambda rng, n: rng.random(n)], ids=["normal", "flat"]
)
def test_identical_markers_are_seldom_said_to_differ(draw):
    rng, session = np.random.default_rng(2), decidelang.Session(installed_plugins=False)
    found = 0
    for _ in range(100):
        answer = session.run("outcome ill; test a b cut best; compare a b", data=two_markers(rng, draw))
        found += answer.claims.clear.any()
        assert "more s" not in answer.verdict
    assert found <= 7


def test_the_markers_that_seemed_to_differ_do_not():
    found = ask('load "cut_wander.csv"; outcome ill; test a b cut best; compare a b')
    assert "no clear difference" in said(found) and "more sensitive" not in said(found)


def brier_is_covered(studies):
    rng, session, covered = np.random.default_rng(3), decidelang.Session(installed_plugins=False), 0
    truth = np.append([0.8, 0.5, 0.3], np.zeros(27))
    for _ in range(studies):
        x, new = rng.normal(size=(150, 30)), rng.normal(size=(20_000, 30))
        people = pd.DataFrame(x).add_prefix("x").assign(ill=rng.random(150) < expit(x @ truth - 1))
        answer = session.run("outcome ill; set repeats 3; formula logistic x0 to x29", data=people)
        weights, row, risk = answer.extra["weights"].weight.to_numpy(), answer.table.iloc[0], expit(new @ truth - 1)
        brier = np.mean((expit(weights[0] + new @ weights[1:]) - risk) ** 2 + risk * (1 - risk))
        covered += row.brier_low <= brier <= row.brier_high
    return covered / studies


def test_with_thirty_predictors_the_brier_interval_covers_only_by_refitting(monkeypatch):
    assert brier_is_covered(100) >= 0.93
    monkeypatch.setattr(Predictions, "refits", None)
    assert brier_is_covered(100) < 0.93


def test_the_best_of_thirty_has_an_interval_that_covers():
    rng, session, covered = np.random.default_rng(4), decidelang.Session(installed_plugins=False), 0
    apart, ill = np.linspace(0, 0.6, 30), np.arange(100) % 2
    for _ in range(100):
        people = pd.DataFrame(rng.normal(np.outer(ill, apart))).add_prefix("x").assign(ill=ill)
        answer = session.run("outcome ill; set repeats 3; formula best x0 to x29", data=people)
        (chosen,) = answer.extra["weights"].query("weight != 0 and term != '(intercept)'").itertuples()
        area, row = stats.norm.cdf(np.sign(chosen.weight) * apart[int(chosen.term[1:])] / 2**0.5), answer.table.iloc[0]
        covered += row.auc_low <= area <= row.auc_high
    assert covered >= 93


def test_the_brier_score_that_was_missed_is_covered():
    found = ask('load "brier_30.csv"; outcome ill; formula logistic x0 to x29').table
    assert found["brier_low"][0] < 0.304 < found["brier_high"][0]


@pytest.mark.parametrize(
    "script",
    [
        'load "p_contradicts.csv"; outcome ill; test a b cut best; compare a b',
        'load "subgroup_refit.csv"; outcome ill; test a b cut best; test s = sex == "M"; compare s a b vote logistic',
        'load "rate_by_age.csv"; outcome ill; test A; test X = x > 0; test O = age > 55; compare A X O by site',
        'load "rate_by_age.csv"; outcome ill; roc age x',
    ],
)
def test_an_interval_and_the_p_value_beside_it_agree(script):
    found = ask(script)
    for claim in found.claims.rows():
        if claim["figure"] != "auc" or claim["against"]:
            assert claim["clear"] == (claim["p_value"] < 0.05) == (claim["low"] * claim["high"] > 0)
    for row in found.table.rows():
        if row.get("p_value") is not None and "loss_diff" in row:
            assert (row["p_value"] < 0.05) == (row["loss_diff_low"] * row["loss_diff_high"] > 0)
    assert len(found.claims)


@pytest.mark.parametrize(
    ("tests", "question"),
    [
        ("test A tp 9 fn 1 fp 0 tn 10; test B tp 8 fn 2 fp 1 tn 9", "bounds A+ B+"),
        ("test A sens .9 spec 1 cases 10 controls 10; test B sens .8 spec .9", "bounds A+ B+"),
        ("joint A B present c(7, 2, 1, 0) absent c(0, 0, 1, 9)", "bounds A+ B+"),
    ],
)
def test_bounds_from_twenty_people_are_not_certain(tests, question):
    # No false positive of ten leaves a specificity of 72% open (Wilson), and so a posterior of under a half.
    assert run(f"base_rate .1; {tests}; {question}").table["low"][0] < 0.6


def test_summaries_follow_the_sampling_weights():
    script, people = Script(FAULTS), pd.read_csv(FAULTS / "mean_sampling.csv")
    script.run('load "mean_sampling.csv" sampling w')
    population = people.loc[people.index.repeat(people.w)]
    found = [script.run(text).table["value"][0] for text in ("mean(ill)", "median(x)", "quantile(x, .9)", "mean(x)")]
    expected = [0.05, 5.01, np.quantile(population.x, 0.9, method="inverted_cdf"), population.x.mean()]
    assert found == pytest.approx(expected)
    assert script.run("table(ill)").table["n"].tolist() == [1900, 100]


@pytest.mark.parametrize("question", ["evaluate", "roc x", "increment B over A", "formula logistic x", "compare A B"])
@pytest.mark.parametrize(
    ("design", "title"),
    [
        ("sampling w; outcome ill", "Sampling weights"),
        ("cluster who; outcome ill", "Clusters"),
        ("; outcome checked checked_after A", "Selective checking"),
    ],
)
def test_the_methods_say_what_was_done(saved, design, title, question):
    rng = np.random.default_rng(5)
    ill = rng.random(300) < 0.4
    a, b, x = (rng.normal(1.2 * ill) for _ in range(3))
    checked = np.where(rng.random(300) < np.where(a > 0.5, 0.9, 0.4), ill, np.nan)
    file = saved(ill=ill, checked=checked, A=a > 0.5, B=b > 0.5, x=x, w=1 + 2 * ~ill, who=np.arange(300) // 3)
    design = design.replace("outcome checked", "test A; outcome checked")
    titles = {each.title for each in run(f"load {file} {design}; test A B; {question}").methods}
    assert titles & {"Sampling weights", "Clusters", "Selective checking"} == {title}


@pytest.mark.parametrize(
    "tests",
    [
        "test T sens .82 spec .93 cases 38 controls 82; test D sens .7 spec .88 cases 20 controls 57",
        "test T sens .82 spec .93; test D sens .7 spec .88",
    ],
)
def test_leaving_cases_undecided_is_not_called_more_sensitive(tests):
    rule = "rule slick = if (T + D + R >= 2) positive else if (T + D + R == 0) negative else inconclusive"
    found = run(f"base_rate .3; {tests}; test R sens .28 spec .9; {rule}; compare at_least(2) slick")
    assert "more s" not in said(found) and set(found.claims["figure"]) == {"loss"}


@pytest.mark.parametrize("resamples", [10001, 200])
def test_any_allowed_number_of_resamples_gives_an_answer(resamples):
    script = f'load "selective_gaps.csv"; outcome ill; test A = a > 0; test B = b > 0; set resamples {resamples}'
    assert "no clear difference" in said(ask(f"{script}; compare ttb vote"))


def test_claims_are_data_and_the_verdict_quotes_them(capsys):
    script = f'load "{FAULTS / "rate_by_age.csv"}"; outcome ill; test A; test X = x > 0; r <- compare A X'
    main(["-e", f"{script}; r", "--format", "json"])
    (claim,) = json.loads(capsys.readouterr().out)["results"][-1]["claims"][:1]
    assert list(claim) == ["figure", "rule", "against", "estimate", "low", "high", "p_value", "clear"]
    people = pd.read_csv(FAULTS / "rate_by_age.csv")
    wrong, wrong_too = ((people.x > 0) != people.ill), (people.ill != people.A)
    assert claim["estimate"] == pytest.approx(wrong.mean() - wrong_too.mean())
    gained, lost = int((wrong & ~wrong_too).sum()), int((~wrong & wrong_too).sum())
    assert claim["p_value"] == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert f"{-1000 * claim['high']:.0f} to {-1000 * claim['low']:.0f}" in said(run(f"{script}; r"))
    assert run(f"{script}; r$claims").table.rows()[0] == pytest.approx(claim)


def test_identical_markers_of_a_rare_outcome_are_seldom_said_to_differ():
    rng, session, ill = np.random.default_rng(6), decidelang.Session(installed_plugins=False), np.arange(600) < 18
    studies = (pd.DataFrame({"ill": ill, "a": rng.normal(ill), "b": rng.normal(ill)}) for _ in range(60))
    script = "set repeats 3; outcome ill; test a b cut best; compare a b"
    assert sum(session.run(script, data=each).claims.clear.any() for each in studies) <= 3


def test_rows_keep_their_weights():
    script, people = Script(FAULTS), pd.read_csv(FAULTS / "mean_sampling.csv").query("x > 5")
    script.run('load "mean_sampling.csv" sampling w; kept <- x; ill_before <- ill')
    found = script.run("load subset(data, x > 5); mean(c(ill))")
    assert found.table["value"] == pytest.approx([np.average(people.ill, weights=people.w)])
    assert script.run("mean(ill_before[kept > 5])").table["value"] == pytest.approx(found.table["value"])


def test_no_figure_that_selective_checking_biases_is_shown():
    rows_ = pd.DataFrame({"t": [1, 1, 0, 0, 1, 0], "ill": [1, 0, 1, 0, None, None], "n": [231, 32, 27, 54, 166, 640]})
    session = decidelang.Session(installed_plugins=False)
    shown = session.run("load data weights n; outcome ill; test t; show", data=rows_).table
    assert shown[["sens", "spec", "lr_pos"]].isna().all(axis=None)
    assert session.run("posterior t-").table["naive"].isna().all()


def test_a_rule_does_not_differ_from_itself():
    table = ask('load "rate_by_age.csv"; outcome ill; test A; test X = x > 0; compare A X').table
    assert (table["sens_diff_low"][0], table["loss_diff_high"][0]) == (0, 0)


def test_an_odds_ratio_with_an_empty_cell_has_haldanes_correction():
    odds_ratio, error = 40.5 * 50.5 / (0.5 * 10.5), np.sqrt(1 / 40.5 + 1 / 0.5 + 1 / 10.5 + 1 / 50.5)
    found = run("test A tp 40 fn 0 fp 10 tn 50; evaluate A").table
    assert found["dor_low"] == pytest.approx([odds_ratio * np.exp(-stats.norm.ppf(0.975) * error)])


def test_at_the_ends_of_break_even_the_difference_in_loss_is_just_clear():
    tests = "base_rate .1; test A tp 90 fn 10 fp 30 tn 70; test B tp 60 fn 40 fp 5 tn 95"
    tie = rows(run(f"{tests}; compare A B"))["B"]
    for end, limit in (("low", "high"), ("high", "low")):
        at_end = rows(run(f"{tests}; costs miss {tie[f'break_even_{end}']} false_alarm 1; compare A B"))["B"]
        assert at_end[f"loss_diff_{limit}"] == pytest.approx(0, abs=1e-9)
