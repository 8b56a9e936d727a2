"""Centres, published models, short scores, categories and study size. The files in tests/faults are simulated."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from decidelang.render.pictures import picture_of
from tests.support import ROOT, Script, error_of, rows, run

FAULTS = ROOT / "tests" / "faults"
CLINIC = 'load "data/clinic.csv"; outcome ill; set repeats 1; '
HOSPITALS = 'load "data/hospitals.csv"; outcome died; set repeats 1; '
OLD = "formula given (plogis(-4.37 + .04 * age + 1.34 * sex + .64 * (cp == 2) + 1.91 * (cp == 1))) as old"


def weights(result):
    return {row["term"]: row["weight"] for row in result.extra["weights"].rows()}


def of_fault(file, asked):
    script = Script(FAULTS)
    return script, script.run(f'load "{file}"; outcome ill; set repeats 1; {asked}')


@pytest.fixture
def heart(real_file):
    return f'load "{real_file("data/model_three_centres.csv")}"; '


def test_each_centre_is_scored_by_the_others(heart):
    # R 4.2's glm, leaving out each.
    result = run(f"{heart}outcome num > 0; validate across centre; formula logistic age sex factor(cp)")
    centres = result.extra["centres"]
    assert centres["centre"].tolist() == ["hungarian", "switzerland", "va", "mean", "new centre"]
    assert centres["auc"][:3] == pytest.approx([0.82831, 0.74674, 0.70944], abs=1e-5)
    assert centres["observed_expected"][:3] == pytest.approx([0.58405, 1.3387, 0.99335], abs=1e-4)
    assert picture_of(result).title == "Performance in each centre"


def test_centres_are_pooled_by_restricted_likelihood():
    centres = run(f"{HOSPITALS}validate across hospital; formula logistic age confused").extra["centres"]
    slopes, low = centres["calibration_slope"], centres["calibration_slope_low"]
    values, variances = slopes[:-2], ((slopes - low)[:-2] / 1.959964) ** 2
    each = 1 / (variances + np.linspace(0, 1, 10001)[:, None])
    means = each @ values / each.sum(1)
    misfit = np.log(each.sum(1)) - np.log(each).sum(1) + (each * (values - means[:, None]) ** 2).sum(1)
    assert slopes[-2] == pytest.approx(means[misfit.argmin()], abs=2e-3)
    assert low[-1] < low[-2]


def test_a_cluster_that_is_the_centre_is_set_aside():
    asked = "outcome died; set repeats 1; validate across hospital; formula logistic age"
    script = Script()
    plain, clustered = (script.run(f'load "data/hospitals.csv" {said}; {asked}') for said in ("", "cluster hospital"))
    assert clustered.extra["centres"]["auc_low"] == pytest.approx(plain.extra["centres"]["auc_low"])
    assert script.run("validate across none; evaluate logistic").table["clusters"][0] == 6


def test_gaps_widen_a_centres_intervals_a_little():
    script = Script()
    script.run(f"{HOSPITALS}validate across hospital")
    centres = script.run("formula logistic age urea confused impute 3").extra["centres"].rows()[:-2]
    for row in centres:
        # Hanley and McNeil's standard error, which is rough and knows of no gaps.
        auc, ill, well = row["auc"], row["cases"], row["n"] - row["cases"]
        spread = (ill - 1) * (auc / (2 - auc) - auc**2) + (well - 1) * (2 * auc**2 / (1 + auc) - auc**2)
        assert 0.7 < (row["auc_high"] - row["auc_low"]) / 3.92 / np.sqrt((auc * (1 - auc) + spread) / ill / well) < 1.35


def test_a_given_model_is_told_when_it_is_off_or_on_another_scale():
    script = Script()
    result = script.run(f"{CLINIC}formula given (plogis(marker - 3))")
    assert "too high" in result.verdict[1] and "observed_expected" in result.claims["figure"]
    notes = script.run("formula given (100 * plogis(marker - 3)) as old; calibrate old").notes
    assert [note.kind for note in notes if note.key == "given_score:old"] == ["warning"]


def test_each_centre_has_its_own_censoring(saved):
    rng = np.random.default_rng(3)
    centre, x = np.arange(3000) % 3, rng.normal(size=3000)
    event, left = rng.exponential(10 * np.exp(-0.7 * x)), rng.exponential(np.array([4, 10, 1000])[centre])
    file = saved(centre=centre, x=x, died=event < left, years=np.minimum(event, left).round(2))
    result = run(f"load {file}; outcome died time years at 5; validate across centre; formula logistic x")
    assert result.extra["centres"]["observed_expected"][:3] == pytest.approx([1, 1, 1], abs=0.13)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("derive one = age > 0; validate across one", "from 2 centres"),
        ("validate across urea", "names no centre"),
        ('validate across hospital; formula logistic age where (hospital == "Ash")', "one centre"),
        ('outcome died == "yes" & hospital != "Ash"; validate across hospital; formula logistic age', "centre Ash"),
        ("validate across hospital; formula logistic age hospital", "names the centres"),
        ("formula points(items = 3) age confused", "cannot choose 3 items from 2"),
        ("formula short(items = 0) age confused", "whole number"),
        ("formula short hospital age", "cannot be added up"),
        ("formula shift age", "gives risks"),
        ("formula given age urea", "one expression"),
        ('formula logistic factor(hospital, reference = "Yew")', "not one of the categories"),
        ("recruit formula terms 5", "one of `auc` and `r2`"),
        ("recruit formula terms 5 auc .4", "cannot be"),
    ],
)
def test_bad_input(asked, message):
    assert message in error_of(HOSPITALS + asked).message


def test_a_published_model_is_checked_and_updated(heart, tmp_path):
    # R 4.2's glm, with its log odds as an offset and as a term. Log odds that differ only by rounding are tied.
    script = Script(tmp_path)
    (row,) = script.run(f"{heart}load subset(data, cp != 4); outcome num > 0; set repeats 1; {OLD}").table.rows()
    assert [row["auc"], row["observed_expected"]] == pytest.approx([0.675162, 0.983197], abs=1e-6)
    assert [*weights(script.run("formula shift old")).values()] == pytest.approx([-0.028401, 1], abs=1e-6)
    assert [*weights(script.run("formula logistic old")).values()] == pytest.approx([-0.170303, 0.795216], abs=1e-6)
    case = "on data.frame(age = 50, sex = 1, cp = 2)"
    found = [script.run(f"predict {name} {case}").table["probability"][0] for name in ("old", "logistic")]
    assert found == pytest.approx(expit([-0.39, -0.170303 - 0.795216 * 0.39]), abs=1e-6)
    script.run('write old "old.html"; write logistic "new.html"')
    assert "age" in (tmp_path / "new.html").read_text(encoding="utf-8")


def test_a_page_never_asks_for_log_odds(tmp_path):
    made = f"{CLINIC}formula given (plogis(qnorm(plogis(marker / 3 - 2)))) as old; formula shift old"
    assert "arithmetic" in error_of(f'{made}; write shift "{tmp_path / "page.html"}"').message


def test_number_codes_from_zero_are_not_taken_for_yes_and_no(tmp_path):
    script = Script()
    result = script.run(f"{HOSPITALS}derive smoking = smoking - 1; formula logistic factor(smoking) age")
    script.run("\n".join([f'write logistic "{tmp_path / "page.html"}"', *result.extra["derive"]["line"]]))
    assert "<legend>smoking" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_given_score_is_ranked_as_it_is():
    script = Script()
    area = script.run(f"{CLINIC}derive total = score + 2 * (marker > 3); roc total").table["auc"][0]
    assert script.run("formula given (score + 2 * (marker > 3)) as sum").table["auc"][0] == pytest.approx(area)


def test_a_formula_as_a_predictor_is_learned_in_each_fold(saved):
    rng = np.random.default_rng(1)
    noise = {f"x{n}": rng.normal(size=150) for n in range(25)}
    start = f"load {saved(ill=np.arange(150) % 2, **noise)}; outcome ill; set repeats 1; set folds 5"
    # Its apparent area is about .75.
    assert run(f"{start}; formula logistic x0 to x24 as inner; formula logistic inner").table["auc"][0] < 0.62


def test_short_finds_the_best_sum(saved):
    rng = np.random.default_rng(2)
    ill = rng.random(300) < 0.4
    items = pd.DataFrame({f"q{n}": rng.binomial(3, 0.3 + 0.04 * n * ill) for n in range(8)})
    best = max(combinations(items, 3), key=lambda own: np.corrcoef(items[list(own)].sum(axis=1), ill)[0, 1])
    script = Script()
    result = script.run(
        f"load {saved(ill=ill, **items)}; outcome ill; set repeats 1; formula short(items = 3) q0 to q7"
    )
    assert tuple(name for name in items if weights(result)[name]) == best
    lengths = result.extra["lengths"]
    assert lengths["items"].tolist() == [1, 2, 3, 8] and lengths["auc"][2] == result.table["auc"][0]
    assert "length" in picture_of(result).title
    named = script.run(f"""chosen <- c("{'", "'.join(best)}"); formula short chosen as three""")
    assert named.extra["totals"]["probability"] == pytest.approx(result.extra["totals"]["probability"])


@pytest.mark.parametrize(("name", "theirs"), [("mammo", 0.818), ("spambase", 0.933)])
def test_five_items_do_as_well_as_fasterrisk(real_file, name, theirs):
    train, test = (real_file(f"data/points_{name}_{part}.csv") for part in ("train", "test"))
    outcome, first, *_, last = pd.read_csv(train, nrows=1).columns
    result = run(
        f'load "{train}"; outcome `{outcome}` == 1; validate "{test}"; formula points(items = 5) `{first}` to `{last}`'
    )
    assert len(set(result.extra["points"]["predictor"])) == 5
    assert result.table["auc"][0] > theirs - 0.005


def test_study_size_is_rileys():
    # Riley et al. 2020.
    sizes = rows(run("base_rate .174; recruit formula terms 24 r2 .288"), "criterion")
    assert {name: row["n"] for name, row in sizes.items()} == {"shrinkage": 623, "optimism": 662, "overall risk": 221}


def test_an_area_gives_the_r2_of_simulated_cases():
    rng = np.random.default_rng(1)
    ill, apart = rng.random(400_000) < 0.2, 2**0.5 * 0.841621
    risk = expit(np.log(0.25) + apart * rng.normal(apart * ill) - apart**2 / 2)
    r2 = 1 - np.exp(2 * np.mean(np.log(np.where(ill, 0.2 / risk, 0.8 / (1 - risk)))))
    by_area, by_r2 = (
        run(f"base_rate .2; recruit formula terms 11 {said}").table["n"] for said in ("auc .8", f"r2 {r2}")
    )
    assert by_area == pytest.approx(by_r2, rel=0.02)


def test_firths_weights_have_profile_intervals():
    row = rows(of_fault("firth_wald.csv", "formula logistic sign")[1].extra["weights"], "term")["sign"]
    assert [row["odds_ratio_low"], row["odds_ratio_high"]] == pytest.approx([1.77, 2149], rel=3e-3)
    assert row["p_value"] == pytest.approx(0.009, abs=5e-4)


@pytest.mark.parametrize(
    ("file", "predictors", "expected"),
    [
        ("coded_categories.csv", "age factor(centre)", {"age": 0.0413, "centre: 2": 1.8074, "centre: 3": -0.3399}),
        ("coded_categories.csv", "age factor(centre, reference = 2)", {"centre: 1": -1.8074}),
        ("reference_level.sav", "smoking", {"smoking: Former": 0.2839, "smoking: Current": 1.0259}),
        ("reference_level.sav", 'factor(smoking, reference = "Former")', {"smoking: Never": -0.2839}),
        ("two_bands.csv", "age_group marker", {"marker": 0.2975, "age_group: >=65": 1.0378}),
    ],
)
def test_categories_are_glms(file, predictors, expected):
    found = weights(of_fault(file, f"formula logistic {predictors}")[1])
    assert {term: found[term] for term in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "predictor", "new"),
    [
        ("titre_derive", "titre", "titre_derive_new"),
        ("derive_line_quote", "needle", ""),
        ("calculator_quotes", "g", ""),
    ],
)
def test_the_derive_lines_give_what_predict_does(name, predictor, new, tmp_path):
    script, result = of_fault(f"{name}.csv", f"formula logistic {predictor}")
    predicted = script.run(f'write logistic "{tmp_path / "page.html"}"; predict logistic on "{new or name}.csv"')
    derived = script.run("\n".join([f'load "{new or name}.csv"', *result.extra["derive"]["line"], "data"]))
    assert derived.table["logistic_risk"] == pytest.approx(predicted.table["probability"], abs=1e-4)
    assert not new or derived.table["logistic_risk"][[1, 4]] == pytest.approx([0.511, 0.962], abs=5e-4)


@pytest.mark.parametrize("shape", [np.asarray, np.exp], ids=["normal", "near-certain risks"])
def test_a_large_study_has_the_same_figures_in_less_memory(saved, monkeypatch, shape):
    rng = np.random.default_rng(8)
    x, z = rng.normal(size=(2, 6000))
    ill = (shape(x) + rng.logistic(size=6000) > 1) & (rng.random(6000) < 0.999)
    text = f"set repeats 2; load {saved(ill=ill, x=shape(x), z=z)}; outcome ill"
    (usual,) = run(f"{text}; formula logistic x z").table.rows()
    monkeypatch.setattr("decidelang.core.progress._CELLS_A_CHUNK", 50_000)
    monkeypatch.setattr("decidelang.engine.plan._MOST_IN_DOUBLE_PRECISION", 0)
    monkeypatch.setattr("decidelang.accuracy.formulas.formula._FEWEST_FOR_NEAR_FOLDS", 10_000)
    assert run(f"{text}; formula logistic x z").table.rows() == [pytest.approx(usual, abs=1e-6)]
