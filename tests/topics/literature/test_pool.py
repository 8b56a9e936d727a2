import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom, norm

from decidelang.render.pictures import picture_text
from tests.support import Script, error_of, noted, rows, run

SCAN = 'load "data/ultrasound_studies.csv"\n'
BOTH = f'load "data/dimer_studies.csv"; pool as dimer\n{SCAN}pool as scan; base_rate .2\n'
THREE = {"tp": [20, 45, 9], "fn": [0, 15, 3], "tn": [80, 50, 190], "fp": [20, 40, 10]}


def only(result):
    (row,) = result.table.rows()
    return row


def test_the_audit_c_review_whatever_the_seed_order_and_case(real_file, saved):
    path = real_file("data/pool_auditc.csv")
    row = only(run(f'load "{path}"; pool'))
    # GLMMadaptive
    expected = {"sens": 0.92493, "spec": 0.78182, "sens_sd": 1.6164, "spec_sd": 0.6177, "correlation": -0.8154}
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=6e-5)
    assert row["loglik"] == pytest.approx(-122.7467, abs=1e-4)
    assert row["sens_low"] <= 0.83266 and row["sens_high"] >= 0.96826
    shuffled = pd.read_csv(path).sample(frac=1, random_state=1).rename(columns={"tp": "hits", "fn": "FN"})
    assert only(run(f"set seed 9; load {saved(**shuffled)}; pool tp hits")) == row


@pytest.mark.parametrize(
    "right, total",
    [([20, 45, 9, 30, 61], [20, 60, 12, 41, 70]), ([18] * 6, [20] * 6), ([700, 400, 950, 820] * 5, [1000] * 20)],
)
def test_a_new_study_has_the_posterior_predictive_interval(saved, right, total):
    # Brute force: the posterior on a grid of the mean and sd, with Jeffreys' prior from the studies' rough variances.
    right, total = np.array(right), np.array(total)
    logits, means, sds = np.arange(-15, 20, 0.04), np.arange(-2, 6, 0.1), np.arange(0.04, 5, 0.08)
    each = binom.pmf(right[:, None], total[:, None], expit(logits))
    within, new = 1 / (right + 0.5) + 1 / (total - right + 0.5), 0
    for sd in sds:
        density = norm.pdf(logits[:, None], means, sd)
        new += density @ (each @ density).prod(0) * np.linalg.norm(sd / (within + sd**2))
    expected = expit(np.interp([0.025, 0.975], new.cumsum() / new.sum(), logits + 0.02))
    row = only(run(f"load {saved(tp=right, fn=total - right, tn=[50] * len(right), fp=[9] * len(right))}; pool"))
    assert [row["sens_next_low"], row["sens_next_high"]] == pytest.approx(expected, abs=0.015)


def test_three_studies_with_a_zero_get_a_model_for_each_side(saved):
    result = run(f"load {saved(**THREE)}; pool")
    row = only(result)
    assert row["model"] == "univariate" and row["correlation"] is None and "simpler_model" in noted(result)
    # lme4: glmer(cbind(right, wrong) ~ 1 + (1 | study), family = binomial, nAGQ = 25)
    assert [row[name] for name in ("sens", "sens_sd", "spec", "spec_sd")] == pytest.approx(
        [0.86355, 0.94589, 0.82024, 1.09357], abs=1e-3
    )


@pytest.mark.parametrize(
    "counts, model, sens",
    [
        ({"tp": [18] * 5, "fn": [2] * 5, "tn": [70] * 5, "fp": [30] * 5}, "fixed effect", 0.9),
        ({"tp": [18], "fn": [2], "tn": [70], "fp": [30]}, "one study", 0.9),
        ({"tp": [9, 12, 7, 30], "fn": [0] * 4, "tn": [70, 20, 55, 80], "fp": [3, 20, 9, 40]}, "univariate", 1),
        ({"tp": [9, 12], "fn": [0, 0], "tn": [70, 20], "fp": [0, 0]}, "counts added up", 1),
    ],
)
def test_an_awkward_review_names_its_model_and_still_combines(saved, counts, model, sens):
    script = Script()
    result = script.run(f"load {saved(**counts)}; pool as A")
    row = only(result)
    assert (row["model"], row["sens"]) == (model, pytest.approx(sens))
    assert 0 < row["sens_low"] < sens <= row["sens_high"] and "simpler_model" in noted(result)
    assert "Pooled" in picture_text(result) and script.run("plot roc").blocks
    combined = rows(script.run("base_rate .1; test B sens .8 spec .8; combine all"))
    assert combined["A"]["sens_low"] == pytest.approx(row["sens_low"], abs=1e-3)


def test_a_correlation_of_minus_one_is_an_answer(saved):
    tp, tn = np.array([50, 60, 70, 80, 90]), np.array([90, 80, 70, 60, 50])
    result = run(f"load {saved(tp=tp, fn=100 - tp, tn=tn, fp=100 - tn)}; pool")
    assert only(result)["correlation"] == -1 and "correlation_at_limit" in noted(result)
    assert only(result)["sens"] == pytest.approx(only(result)["spec"], abs=1e-5)


def test_a_group_is_its_where_and_a_real_difference_is_found(saved):
    tp = np.array([60, 63, 58, 66, 61, 92, 95, 90, 93, 96])
    review = f"load {saved(tp=tp, fn=100 - tp, tn=[80, 85] * 5, fp=[20, 15] * 5, kit=['old'] * 5 + ['new'] * 5)}\n"
    result = run(f"{review}pool by kit")
    assert rows(result, "kit")["old"] == {"kit": "old", **only(run(f'{review}pool where (kit == "old")'))}
    found = rows(result.extra["groups"], "figure")
    assert found["sens"]["p_adjusted"] < 0.01 < 0.5 < found["spec"]["p_adjusted"]


def test_two_rows_of_one_study_are_not_two_studies(saved):
    path = saved(study=["Ames", "Boyd", "Ames"], **THREE)
    assert "Ames has 2 rows" in error_of(f"load {path}; pool").message
    assert only(run(f"load {path} cluster none; pool"))["studies"] == 3


def test_pooled_tests_outlive_a_load_and_bring_their_intervals():
    script = Script()
    script.run(BOTH)
    dimer, scan = map(only, script.results)
    both = rows(script.run("combine all"))
    assert both["all"]["sens"] == pytest.approx(dimer["sens"] * scan["sens"])
    for name in ("sens_low", "spec_high", "sens_next_low", "spec_next_high"):
        assert both["dimer"][name] == pytest.approx(dimer[name], abs=1e-3)
    limits = rows(script.run("bounds"), "statistic")["sens"]
    assert limits["low"] < dimer["sens"] + scan["sens"] - 1
    assert limits["high"] == pytest.approx(scan["sens_high"], abs=0.01)
    linked = rows(script.run("correlate dimer scan within .1; combine all"))["all"]
    assert both["all"]["spec"] > linked["spec"] > linked["spec_low"] > linked["spec_next_low"]
    after = script.run("posterior dimer+ scan-").table.rows()[-1]
    assert after["posterior_next_low"] < after["posterior_low"] < after["posterior_high"] < after["posterior_next_high"]


def test_a_choice_holds_less_often_in_a_new_setting():
    row = rows(run(f"{BOTH}combine all; compare scan all"))["all"]
    assert 0.5 < row["share_best_next"] < row["share_best"]


def test_show_gives_a_pooled_tests_figures_with_no_base_rate(saved):
    row = run(f"load {saved(tp=[45], fp=[20], fn=[5], tn=[80])}; pool as u; show").table.rows()[0]
    assert (row["sens"], row["spec"]) == pytest.approx((45 / 50, 80 / 100))


def test_a_figure_whose_sd_reaches_its_bound_has_no_average_and_the_other_is_fitted_alone(saved):
    # Six studies have no false positive and one has 14 in 110, so the likelihood still rises at the bound.
    ill = {"tp": [50, 30, 60, 20, 40, 45, 45], "fn": [5, 8, 10, 10, 7, 3, 9]}
    load = f"load {saved(**ill, fp=[0, 0, 0, 14, 0, 0, 0], tn=[950, 920, 880, 96, 910, 800, 300])}; "
    row = only(result := run(load + "pool"))
    assert pd.isna([row[name] for name in ("spec", "spec_low", "spec_sd", "spec_next", "lr_pos", "dor_high")]).all()
    assert np.isnan(result.extra["findings"]["fp"]).all() and "no_average" in noted(result)
    # lme4: glmer(cbind(tp, fn) ~ (1 | study), family = binomial, nAGQ = 25)
    assert [row["sens"], row["sens_sd"]] == pytest.approx([0.84855, 0.35702], abs=1e-4)
    assert "no average" in error_of(load + "pool as scan").message
