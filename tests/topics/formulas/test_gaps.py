"""Gaps in predictors. The files in tests/faults are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from decidelang.accuracy.formulas.imputation import Imputer
from tests.plugin.test_method import session_with
from tests.support import ROOT, Script, error_of, noted, rows, run

FAULTS = ROOT / "tests" / "faults"
QUICK = "set repeats 1; set folds 5; "
HEART = "age sex factor(cp) trestbps chol fbs thalach exang oldpeak"


def weights(result):
    return rows(result.extra["weights"], "term")


@pytest.fixture
def study():
    """Simulated: `x` has log odds of 1 a unit, and `gappy` lacks it more often in the ill."""
    rng = np.random.default_rng(3)
    x, z = rng.normal(size=(2, 400)).round(3)
    ill = rng.random(400) < expit(x + 0.5 * z - 0.5)
    return {"ill": ill * 1, "z": z, "gappy": np.where(rng.random(400) < 0.2 + 0.4 * ill, np.nan, x)}


def test_gaps_that_follow_the_outcome_do_not_move_the_risk():
    script = Script(FAULTS)
    fitted = script.run(f'{QUICK}load "gaps_outcome.csv"; outcome ill; formula logistic x')
    assert fitted.extra["gaps"].rows() == [{"predictor": "x", "n": 557, "missing": 443, "share": 0.443}]
    # The fit without gaps gives .193, and the complete cases .354.
    new = script.run("predict logistic on data.frame(x = c(0, NA))").table["probability"]
    assert new[0] == pytest.approx(0.193, abs=0.015) and np.isnan(new[1])
    complete = script.run("formula logistic x impute 0 as few")
    assert expit(weights(complete)["(intercept)"]["weight"]) == pytest.approx(0.354, abs=5e-4)
    assert "443" in noted(complete)["complete_cases"] and "557" in noted(complete)["rows"]
    assert script.run("evaluate few").table["n"][0] == 557


def test_of_equal_markers_the_one_with_gaps_does_not_win():
    made = "formula logistic a as fa; formula logistic b as fb"
    result = run(f'{QUICK}load "gaps_formula_wins.csv"; outcome ill; {made}; compare fa fb', folder=FAULTS)
    assert rows(result)["fb"]["loss"] == pytest.approx(0.251, abs=0.025)
    assert not result.claims["clear"].any() and "sens_complete" not in result.table


def test_the_calculator_tells_of_everyone(tmp_path):
    script = Script(FAULTS)
    script.run(f'{QUICK}load "calculator_sample.csv"; outcome ill; formula logistic marker as m')
    assert script.run("predict m on data.frame(marker = 0)").table["probability"][0] == pytest.approx(0.39, abs=0.01)
    script.run(f'write m "{tmp_path / "m.html"}"')
    assert "imputed" in (tmp_path / "m.html").read_text(encoding="utf-8")


def test_weights_are_those_of_glm_and_mice(real_file):
    script = Script()
    script.run(f'{QUICK}load "{real_file("data/model_three_centres.csv")}"; outcome num > 0')
    script.run("derive chol = ifelse(chol == 0, NA, chol); derive trestbps = ifelse(trestbps == 0, NA, trestbps)")
    complete, imputed = (weights(script.run(f"formula logistic {HEART} {end}")) for end in ("impute 0", "as m"))
    found = [
        [each[term][name] for term in ("oldpeak", "sex") for name in ("weight", "se")] for each in (complete, imputed)
    ]
    assert found[0] == pytest.approx([0.858911, 0.214617, 1.351226, 0.414303], rel=1e-4)
    assert found[1] == pytest.approx([0.52, 0.149, 1.18, 0.336], rel=0.08)


def test_noise_with_gaps_scores_a_half(saved):
    rng, areas = np.random.default_rng(1), []
    for _ in range(4):
        ill, names = rng.random(400) < 0.4, "abc"
        noise = {name: np.where(rng.random(400) < 0.2 + 0.5 * ill, np.nan, rng.normal(size=400)) for name in names}
        asked = f"{QUICK}load {saved(ill=ill, **noise)}; outcome ill; formula logistic a b c impute 2"
        areas.append(run(asked).table["auc"][0])
    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_a_column_outside_the_formula_explains_the_gaps(saved):
    rng = np.random.default_rng(2)
    ill = rng.random(3000) < 0.5
    x = rng.normal(ill)
    why = x + rng.normal(size=3000) / 2
    gappy = np.where(ill & (rng.random(3000) < expit(3 * why - 3)), np.nan, x)
    result = run(f"{QUICK}load {saved(ill=ill, x=gappy, why=why)}; outcome ill; formula logistic x impute 5")
    assert weights(result)["x"]["weight"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("words", [("no", "yes"), ("neg", "+", "++"), ("north", "east", "west")])
def test_words_are_imputed(saved, words):
    rng = np.random.default_rng(4)
    ill = rng.random(1500) < 0.4
    whole = np.array(words)[rng.binomial(len(words) - 1, 0.3 + 0.3 * ill)]
    gappy = np.where(rng.random(1500) < 0.1 + 0.5 * ill, "", whole)
    full, filled = (
        run(f"{QUICK}load {saved(ill=ill, x=x)}; outcome ill; formula logistic x impute 5") for x in (whole, gappy)
    )
    assert filled.extra["weights"]["weight"] == pytest.approx(full.extra["weights"]["weight"], abs=0.25)
    assert filled.table["auc"] == pytest.approx(full.table["auc"], abs=0.03)


def test_copies_of_a_person_add_no_precision(saved, study):
    copies = {name: values.repeat(4) for name, values in {**study, "person": np.arange(400)}.items()}
    once, four = (
        weights(run(f"{QUICK}load {file}; outcome ill; formula logistic gappy z"))["gappy"]
        for file in (saved(**study), f"{saved(**copies)} cluster person")
    )
    assert four["weight"] == pytest.approx(once["weight"], abs=0.1)
    assert 0.8 < four["se"] / once["se"] < 1.4


def test_counts_are_as_rows_written_out(saved):
    table = {"ill": [0, 0, 0, 1, 1, 1], "x": [0, 1, None] * 2}
    counts = [300, 100, 50, 60, 140, 200]
    found = weights(run(f"{QUICK}load {saved(**table, n=counts)} weights n; outcome ill; formula logistic x"))
    # Gaps follow the outcome alone, so the odds ratio and Woolf's error are those of the complete cases.
    assert found["x"]["weight"] == pytest.approx(np.log(7), abs=0.1)
    assert found["x"]["se"] == pytest.approx(np.sqrt(1 / 300 + 1 / 100 + 1 / 60 + 1 / 140), rel=0.2)
    assert found["(intercept)"]["weight"] == pytest.approx(np.log(120 / 337.5), abs=0.08)


def test_sampling_weights_move_only_the_intercept(saved, study):
    file = saved(**study, w=np.where(study["ill"], 1, 5))
    plain, weighted = (
        weights(run(f"{QUICK}load {file} {said}; outcome ill; formula logistic gappy z")) for said in ("", "sampling w")
    )
    assert weighted["(intercept)"]["weight"] == pytest.approx(plain["(intercept)"]["weight"] - np.log(5), abs=0.12)
    assert weighted["gappy"]["weight"] == pytest.approx(plain["gappy"]["weight"], abs=0.2)


def test_the_design_is_never_imputed_from(saved, study, monkeypatch):
    seen, start = set(), Imputer.__init__
    monkeypatch.setattr(
        Imputer, "__init__", lambda self, cases, *rest: seen.update(cases.columns) or start(self, cases, *rest)
    )
    design = {"who": np.arange(400) // 2 * 7, "eyes": np.arange(400) % 2, "w": 1 + study["ill"]}
    years = np.where(study["ill"], 2, 3 + np.arange(400) % 7)
    loaded = f"load {saved(**study, **design, years=years)} cluster who readers eyes sampling w"
    run(f"{QUICK}{loaded}; outcome ill time years at 5; formula logistic gappy impute 2")
    assert seen == {"gappy", ("further", "gappy"), ("further", "z")}


def test_stacked_imputations_follow_rubins_rules(saved, study):
    rng, gaps = np.random.default_rng(6), np.isnan(study["gappy"])
    draws = [np.where(gaps, rng.normal(study["ill"] * rng.normal(0.8, 0.3) - 0.3), study["gappy"]) for _ in range(5)]
    each = [
        weights(run(f"{QUICK}load {saved(ill=study['ill'], x=x)}; outcome ill; formula logistic x"))["x"] for x in draws
    ]
    slopes, errors = (np.array([one[name] for one in each]) for name in ("weight", "se"))
    stack = {name: np.tile(values, 5) for name, values in study.items()}
    start = f"{QUICK}load {saved(**stack, x=np.concatenate(draws), copy=np.arange(1, 6).repeat(400))} imputations copy"
    found = weights(run(f"{start}; outcome ill; formula logistic x"))["x"]
    assert found["se"] == pytest.approx(np.sqrt(np.mean(errors**2) + 1.2 * slopes.var(ddof=1)), rel=0.08)
    assert "imputed elsewhere" in error_of(f"{start}; outcome ill; formula logistic gappy").message


def test_a_group_is_imputed_from_itself(saved, study):
    site = np.arange(400) % 2
    script = Script()
    script.run(f"{QUICK}load {saved(**study, site=site)}; outcome ill")
    chosen = weights(script.run("formula logistic gappy where (site == 1) as one"))["gappy"]
    groups = script.run("formula logistic gappy by site as each").extra["weights"].rows()
    alone = weights(script.run("load subset(data, site == 1); outcome ill; formula logistic gappy"))["gappy"]
    assert [chosen["weight"], groups[-1]["weight"]] == pytest.approx([alone["weight"]] * 2, abs=0.1)


def test_a_second_file_is_imputed_from_itself(saved, study):
    rng = np.random.default_rng(8)
    ill = rng.random(2000) < 0.4
    whole = {"ill": ill * 1, "gappy": rng.normal(ill), "z": rng.normal(size=2000)}
    gaps = whole | {"gappy": np.where(rng.random(2000) < 0.1 + 0.5 * ill, np.nan, whole["gappy"])}
    script = Script()
    script.run(f"{QUICK}load {saved(**study)}; outcome ill; formula logistic gappy z")
    full, filled = (
        script.run(f"validate {saved(**each)}; calibrate logistic").table.rows()[0] for each in (whole, gaps)
    )
    for name in ("auc", "observed_expected", "brier"):
        assert filled[name] == pytest.approx(full[name], abs=0.025)
    assert filled["auc_high"] - filled["auc_low"] > full["auc_high"] - full["auc_low"]


def test_a_plugins_method_sees_no_gaps(study):
    seen = []

    def first(train):
        seen.append(train.values)
        return lambda values: values[:, 0]

    result = session_with(first).run(f"{QUICK}outcome ill; formula mine gappy z impute 3", data=pd.DataFrame(study))
    assert max(map(len, seen)) == 400 and not any(np.isnan(values).any() for values in seen)
    assert result.table["auc"][0] == pytest.approx(0.73, abs=0.06)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("derive few = ifelse(z > 1.8, z, NA); formula logistic few gappy", "too few to impute"),
        ("derive well = ifelse(ill, NA, z); formula logistic well", "0 cases with the outcome"),
        ("formula logistic gappy impute 1", "One imputation"),
        ("formula logistic gappy impute 2.5", "impute"),
    ],
)
def test_what_cannot_be_imputed_is_refused(saved, study, asked, message):
    assert message in error_of(f"load {saved(**study)}; outcome ill; {asked}").message


def test_a_predictor_that_most_folds_lack_is_refused(saved):
    # In 12 such studies this noise had a mean area of .62, and 4 of its intervals lay above a half.
    noise = np.random.default_rng(0).normal(size=200)
    noise[3:60] = np.nan
    loaded = f"set repeats 1; load {saved(ill=np.arange(200) < 60, x=noise)}; outcome ill; "
    assert "even noise would seem to predict" in str(error_of(loaded + "formula logistic x impute 2"))
    assert run(loaded + "formula logistic x impute 0").table["n"][0] == 143


def test_a_few_gaps_in_a_small_group_get_a_warning(saved):
    noise = np.append(np.nan, np.random.default_rng(0).normal(size=59))
    loaded = f"set repeats 1; load {saved(ill=np.arange(60) < 8, x=noise)}; outcome ill; "
    assert "on_trust:x" in noted(run(loaded + "formula logistic x impute 2"))
