"""Figures on the simulated data in scripts/data, against R's. `values.R` printed `values.json`, under the same keys.

Each kind of check that needs a real file, and so skips in a fresh clone, has a twin here.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import decidelang
from tests.support import ROOT, Script, noted, rows, run

R = json.loads((Path(__file__).parent / "values.json").read_text(encoding="utf-8"))
CLINIC = 'set repeats 1; load "data/clinic.csv"; outcome ill\n'
VALIDATED = CLINIC + 'validate "data/second_clinic.csv"\n'
THREE = "test rapid; test high = marker >= 4; test many = score >= 9\n"
BANDS = "derive band = 1 + (score >= 6) + (score >= 8) + (score >= 10) + (score >= 12); test band cut each\n"
FULL = "formula logistic marker score rapid as f\n"
HOSPITALS = 'set repeats 1 folds 2; load "data/hospitals.csv"; outcome died\n'
PANEL = (
    'load "data/ratings.csv"; join "data/applicants.csv" by applicant\n'
    "judges rating by rater of applicant; cues grades essay interview\n"
)
VILLAGES = 'set resamples 200; load "data/villages.csv" weights n\n'


def bundled(name):
    return pd.read_csv(ROOT / "scripts" / "data" / f"{name}.csv")


def agrees(found, expected, **within):
    """Each of R's figures, or columns of them, is in a row or table under the same name."""
    for name, value in expected.items():
        assert found[name] == approx(value, **within or {"abs": 1e-6}), name


def only(result):
    (row,) = result.table.rows()
    return row


def measures(result, column="estimate"):
    return {name: row[column] for name, row in rows(result, "measure").items()}


# Tests and markers


def test_counts_and_wilson_intervals():
    found = rows(run(CLINIC + THREE + "combine vote"))
    for name, expected in R["vote"].items():
        agrees(found[name], expected)
    validated = rows(run(VALIDATED + THREE + "combine vote"))["vote"]
    agrees(validated, R["vote_validated"])
    assert (found["vote"]["scored"], validated["scored"]) == ("observed", "validation")


def test_mcnemar():
    agrees(rows(run(CLINIC + THREE + "combine vote; compare rapid"))["vote"], R["mcnemar"], rel=1e-6)


def test_a_design_does_as_well_as_rpart():
    assert run(VALIDATED + THREE + "design").table["accuracy"][0] >= R["tree_accuracy"] - 1e-9


def test_areas_and_delong():
    found = rows(run(CLINIC + "roc marker score"), "test")
    for name, expected in R["roc"].items():
        agrees(found[name], expected)


def test_the_points_of_a_curve():
    points = rows(run(CLINIC + "roc marker").extra["points"], "cutoff")
    assert len(points) == len(R["points"]["cutoff"]) + 1
    for side in ("sens", "spec"):
        assert [points[cutoff][side] for cutoff in R["points"]["cutoff"]] == approx(R["points"][side])


def test_the_cut_off_at_a_specificity():
    result = run(CLINIC + "test marker cut best spec .9; evaluate")
    assert result.extra["cutoffs"]["cutoff"].tolist() == [R["cut_at_spec"]]
    assert only(result)["scored"] == "cross-validated" and "target_not_reached" not in noted(result)


def test_a_target_that_no_cut_off_reaches():
    assert R["grades"]["absent"][-1] / sum(R["grades"]["absent"]) > 0.01
    result = run(CLINIC + BANDS + "test band cut best spec .99; evaluate")
    assert "target_not_reached" in noted(result) and result.extra["cutoffs"]["cutoff"].tolist() == [5]


def test_the_levels_of_a_graded_test():
    agrees(run(CLINIC + BANDS + "evaluate").extra["levels"], R["grades"])
    table = run(CLINIC + BANDS + "patterns").table
    assert (table["present"] / table["absent"])[::-1] == approx(R["grades"]["lr"])


@pytest.mark.parametrize("threshold", [0.06, 0.3, 0.5, 0.75])
def test_logistic_weighs_each_grade_as_a_factor(threshold):
    found = run(CLINIC + BANDS + f"test rapid; combine logistic(threshold = {threshold}) as fitted; patterns")
    for pattern, row in rows(found, "pattern").items():
        assert (row["fitted"] == "positive") == (R["graded_risks"][pattern[-1]][int(pattern[0]) - 1] > threshold)


def test_describe():
    agrees(run(CLINIC + "describe marker by ill").table, R["describe"])


def test_begg_and_greenes():
    result = run('load "data/screening.csv" weights n; test smear; outcome cancer checked_after smear; evaluate')
    row = only(result)
    for name in ("sens", "spec"):
        share, end = row[name], row[f"{name}_low"]
        implied_by_wilson = np.sqrt(share * (1 - share) / (end * (1 - end))) * (share - end) / 1.959964
        assert [share, implied_by_wilson] == approx(R["checked_after"][name], abs=1e-6)
    assert result.extra["per_1000"]["base_rate"] == approx([R["checked_after"]["base_rate"]])


def test_the_warning_gives_the_line_that_corrects_for_checking():
    script = Script()
    warned = noted(script.run('load "data/screening.csv" weights n; test smear; outcome cancer; evaluate'))
    corrected = script.run(warned["selective_checking"].split("`")[1] + "; evaluate")
    assert only(corrected)["sens"] == approx(R["checked_after"]["sens"][0])


@pytest.mark.parametrize(
    "tests", [THREE + "test scan", "test rapid scan cost 5; test marker score cut best; costs miss 100 false_alarm 20"]
)
def test_a_bare_compare_fits_a_screen_and_is_ranked(tests):
    answers = decidelang.Session(folder=ROOT / "scripts", installed_plugins=False).run(f"{CLINIC}{tests}\ncompare")
    lines, table = repr(answers).splitlines(), answers.table
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    first = next(n for n, line in enumerate(lines) if line.startswith("---")) + 1
    printed = [line.split()[0] for line in lines[first : first + len(table)]]
    assert table.set_index("rule")["adjusted_diff"][printed].round(9).is_monotonic_increasing


# Formulas


def test_logistic_is_glm():
    result = run(VALIDATED + FULL)
    agrees(result.extra["weights"], R["weights"])
    agrees(only(result), R["validated"] | R["calibration"])


def test_calibration_and_net_benefit():
    script = Script()
    row = only(script.run(VALIDATED + FULL + "calibrate f"))
    agrees(row, R["calibration"] | {"observed_expected": R["observed_expected"]})
    table = script.run("decision_curve f thresholds c(.1, .2, .3, .5)").table
    agrees({name: table["net_benefit"][table["rule"] == name] for name in table["rule"]}, R["net_benefit"])


def test_predictions_and_their_intervals():
    table = run(CLINIC + FULL + 'predict f on "data/second_clinic.csv"').table
    agrees({name: table[name][:5] for name in R["predicted"]}, R["predicted"])


@pytest.mark.parametrize("method", ["equal", "best"])
def test_equal_weights_and_the_best_predictor(method):
    assert only(run(f"{VALIDATED}formula {method} marker score rapid"))["auc"] == approx(R[f"{method}_auc"])


def test_a_formula_against_one_of_its_predictors():
    script = Script()
    agrees(rows(script.run(VALIDATED + FULL + "roc score f"), "test")["f"], R["against_score"], rel=1e-5)
    assert "best ranks cases worse" in script.run("formula best score sex; compare f best").verdict[-1]


def test_increments():
    agrees(only(run(CLINIC + THREE + "increment high many over rapid")), R["increment"])
    agrees(only(run(CLINIC + "increment score over marker rapid")), R["likelihood_ratio"], rel=1e-5)
    found = only(run(VALIDATED + "increment score over marker rapid"))
    agrees(found, {name.replace("auc", "auc_full"): value for name, value in R["validated"].items()})


def test_separation_gets_firths_weights():
    result = run(
        VALIDATED + f"derive extreme = marker > {R['firth']['separated_above']}; formula logistic extreme score"
    )
    assert result.extra["weights"]["weight"] == approx(R["firth"]["weight"], rel=1e-5) and "firth" in noted(result)


def test_gaps_are_left_out_as_by_glm_or_imputed_as_by_mice():
    script = Script()
    agrees(script.run(HOSPITALS + "formula logistic age urea confused impute 0").extra["weights"], R["complete_cases"])
    imputed = script.run("formula logistic age urea confused").extra["weights"]
    # Twenty imputations leave a weight about an eighth of a standard error from that of very many.
    assert np.abs((imputed["weight"] - R["imputed"]["weight"]) / R["imputed"]["se"]).max() < 0.4
    assert imputed["se"] == approx(R["imputed"]["se"], rel=0.15)


def test_each_centre_is_scored_by_the_others():
    centres = run(HOSPITALS + "validate across hospital; formula logistic age confused factor(smoking)").extra[
        "centres"
    ]
    agrees({name: centres[name][:6] for name in R["centres"]}, R["centres"])


def test_a_published_model_is_checked_and_updated():
    script = Script()
    given = "formula given (plogis(-7 + .05 * age + .1 * breathing + .9 * confused)) as old"
    agrees(only(script.run(HOSPITALS + given)), R["given"], abs=1e-4)  # Rounding can break a few ties.
    for method, key in (("shift", "shifted"), ("logistic", "recalibrated")):
        assert script.run(f"formula {method} old").extra["weights"]["weight"] == approx(R[key], abs=1e-6)
        found = script.run(f'predict {method} on data.frame(age = 70, breathing = 20, confused = "yes")').table
        assert found["probability"] == approx([expit(R[key][0] + R[key][1] * -0.6)], abs=1e-6)


def test_two_items_of_points_do_nearly_as_well_as_the_best_pair_in_glm():
    result = run(VALIDATED + "formula points(items = 2) marker score rapid sex")
    assert set(result.extra["points"]["predictor"]) == set(R["best_pair"]["items"])
    assert only(result)["auc"] > R["best_pair"]["auc"] - 0.02


# Study designs


def test_readers_by_obuchowski_and_rockette(saved):
    long = bundled("reader_study").melt(["reader", "case", "ill"], var_name="way", value_name="rating")
    long["way"] = long["way"].map({"unaided": 1, "aided": 2})
    groups = run(f"load {saved(**long)}; outcome ill; roc rating by way").extra["groups"]
    agrees(groups.rows()[0], R["readers"], abs=1e-5)


def test_clusters_as_in_survey():
    start = 'load "data/reader_study.csv" cluster case readers none; outcome ill\n'
    found, expected = rows(run(start + "test a = unaided >= 6; test b = aided >= 6; compare a b")), R["clustered_spec"]
    assert (found["a"]["spec"], found["a"]["clusters"]) == approx((expected["spec"], expected["clusters"]))
    margin = (found["a"]["spec_high"] - found["a"]["spec_low"]) / 2
    assert margin == approx(stats.t.ppf(0.975, expected["clusters"] - 1) * expected["se"], rel=0.03)
    assert found["b"]["p_value"] == approx(R["clustered_p_value"], abs=0.02)


def test_clustered_areas_by_obuchowski():
    found = rows(run('load "data/reader_study.csv" cluster case readers none; outcome ill; roc aided unaided'), "test")
    area, _, difference, error = R["clustered_areas"]
    assert (found["aided"]["auc"], found["unaided"]["auc_diff"]) == approx((area, difference))
    margin = found["unaided"]["auc_diff_high"] - difference
    assert margin == approx(stats.t.ppf(0.975, R["clustered_spec"]["clusters"] - 1) * error, rel=0.02)


def test_follow_up():
    script = Script()
    row = only(script.run('load "data/cohort.csv"; outcome died time years at 5; calibrate risk'))
    agrees(row, R["follow_up"], abs=1e-5)
    found = script.run("decision_curve risk thresholds .3").table["net_benefit"][0]
    assert found == approx(R["follow_up_benefit"], abs=1e-5)


# Judges


def test_the_lens_model():
    agrees(rows(run(PANEL + "criterion final_mark; lens"), "judge")["average"], R["lens"])


def test_odd_and_even_halves():
    table = run(PANEL + 'set split "odd-even"; fit linear communal').table
    agrees({name: table["cv_r"][table["model"] == name][:6] for name in R["cv_r"]}, R["cv_r"])


def test_the_composite_and_a_formula_against_leaving_one_out():
    result = run(
        'load "data/survey.csv"; pivot_longer Q1 to Q120 names vignette values rating\n'
        'join "data/vignettes.csv" by vignette; judges rating by clinician of vignette\n'
        "cues pain temperature white_cells; criterion appendicitis; set repeats 2; compare judges"
    )
    composite, formula = result.table["validity"][[2, 4]]
    agrees({"composite": composite, "formula": formula}, R["judges_against_formula"], abs=0.015)


def test_intraclass_correlations():
    result = run(PANEL + "agree")
    agrees(measures(result), R["icc"])
    assert [measures(result, f"estimate_{end}")["icc3"] for end in ("low", "high")] == approx(R["icc3_ends"], abs=1e-6)
    assert result.extra["noise"]["variance"] == approx(R["noise"])
    assert result.extra["needed"]["reliability"][[0, 5]] == approx([R["icc"]["icc2"], R["icc"]["icc2k"]])


@pytest.mark.parametrize("kind", ["complete", "gaps"])
def test_kappas(kind, saved):
    ratings, expected = (
        bundled("ratings").pivot(index="applicant", columns="rater", values="rating"),
        R["categories"][kind],
    )
    banded = 1 + sum(ratings >= edge for edge in (45, 55, 65))
    script = Script()
    script.run(f"load {saved(**banded.mask(ratings % 7 == 0) if kind == 'gaps' else banded)}")
    panel = script.run('agree A to F scale "categories"')
    agrees(measures(panel), expected["panel"])
    agrees(measures(panel, "se"), expected["se"])
    agrees(
        measures(script.run('agree A B scale "grades"')), {key: expected[key] for key in ("kappa", "weighted_kappa")}
    )


# Reviews, and no reference standard


def test_the_bivariate_model_whatever_the_seed_and_order(saved):
    row = only(run('load "data/dimer_studies.csv"; pool'))
    agrees(row, R["pool"], abs=1e-4)
    assert only(run(f"set seed 9; load {saved(**bundled('dimer_studies')[::-1])}; pool")) == approx(row)


def test_tests_are_compared_as_by_glmer():
    script = Script()
    groups = script.run('load "data/ct_mri_studies.csv"; pool by test').extra["groups"]
    for evidence, expected in R["pool_by"].items():
        own = groups["evidence"] == evidence
        assert groups["logit_diff"][own] == approx(expected["estimate"], abs=2e-3)
        assert groups["se"][own] == approx(expected["se"], abs=2e-3)
        assert groups["lr_p_value"][own] == approx(expected["lr_p_value"], rel=0.02)
    slopes = script.run('pool over year where (test == "CT")').extra["slopes"]
    agrees(slopes, {"slope": R["pool_over"]["estimate"], "se": R["pool_over"]["se"]}, abs=1e-3)


@pytest.mark.parametrize("model", ["independent", "correlated"])
def test_latent_classes(model):
    result, expected = run(f"{VILLAGES}latent smear antigen pcr serology model {model}"), R["latent"][model]
    agrees(result.table, {side: expected[side] for side in ("sens", "spec")}, abs=1e-4)
    assert result.extra["base_rates"]["base_rate"] == approx(expected["base_rate"], abs=1e-4)
    agrees(rows(result.extra["fit"], "model")[model], expected["fit"], abs=1e-3)


def test_hui_and_walter():
    script, expected = Script(), R["hui_walter"]
    result = script.run(VILLAGES + "latent smear antigen across village")
    agrees(result.table, {side: expected[side] for side in ("sens", "spec")}, abs=1e-5)
    rates = np.array(expected["base_rate"])
    assert result.extra["base_rates"]["base_rate"] == approx(rates, abs=1e-5)
    hits, alarms = rates * expected["sens"][0], (1 - rates) * (1 - expected["spec"][0])
    assert script.run("posterior smear+ by village").table["posterior"] == approx(hits / (hits + alarms), abs=1e-4)


# Batteries and hiring


def test_the_base_rates_of_low_scores():
    table = run('test words story figure digits coding trails spec .95; correlate "data/battery.csv"; positives').table
    assert table["absent"][1:4] == approx(R["positives"], abs=5e-4)


def test_ways_of_selecting():
    tests = "test words validity .45 gap .8; test story validity .25 gap .1; test figure validity .4 gap .2"
    found = rows(run(f'base_rate .5; {tests}; correlate "data/battery.csv"; select 20% minority 25%'))
    for rule, expected in R["select"].items():
        agrees(found[rule], expected, abs=5e-4)
