import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import Script, error_of, noted, rows, run

PIMA = "npreg glu bp skin bmi ped age"
CLINIC = 'load "data/clinic.csv"; outcome ill; set repeats 2; '
METHODS = ("logistic", "regression", "equal", "points", "best")


def only(result):
    (row,) = result.table.rows()
    return row


def area(scores, ill):
    return stats.mannwhitneyu(scores[ill], scores[~ill])[0] / ill.sum() / (~ill).sum()


@pytest.fixture
def pima(real_file):
    first, second = (real_file(f"data/model_pima_{name}.csv") for name in ("train", "test"))
    return f'load "{first}"; outcome diabetes; validate "{second}"; '


@pytest.fixture
def columns():
    """Simulated: numbers, one far from 0; text; yes and no; grades; titres; and a numeric aim."""
    rng = np.random.default_rng(5)
    ill = rng.random(240) < 0.4
    return {
        "ill": ill * 1,
        "a": rng.normal(ill).round(2),
        "far": 1e5 - rng.normal(0.6 * ill).round(2),
        "kind": np.array(["x", "y z", "w"])[(rng.integers(3, size=240) * (rng.random(240) < 0.9 - 0.4 * ill))],
        "rapid": np.where(rng.random(240) < 0.2 + 0.5 * ill, "positive", "negative"),
        "dip": np.array(["neg", "trace", "+", "++"])[rng.binomial(3, 0.3 + 0.3 * ill)],
        "titre": np.array(["neg", "1:40", "1:80", "1:320"])[rng.binomial(3, 0.4 + 0.2 * ill)],
        "days": rng.normal(3.0 * ill).round(1),
    }


def test_logistic_is_glm(pima):
    # R 4.2: glm, pROC::ci.auc, and glm of the outcome on the log odds, as an offset and as a term.
    result = run(f"{pima}formula logistic {PIMA}")
    weights, row = result.extra["weights"], only(result)
    assert weights["term"].tolist() == ["(intercept)", *PIMA.split()]
    expected = [-9.77306, 0.103183, 0.0321168, -0.0047675, -0.0019166, 0.0836239, 1.82041, 0.0411835]
    assert weights["weight"] == pytest.approx(expected, rel=2e-5)
    errors = [1.77039, 0.0646942, 0.0067873, 0.0185407, 0.0224995, 0.0428269, 0.665514, 0.022091]
    assert weights["se"] == pytest.approx(errors, rel=2e-5)
    names = ("auc", "auc_low", "auc_high", "brier", "calibration_intercept", "calibration_slope")
    figures = [0.865882, 0.826355, 0.905409, 0.139311, -0.064608, 0.953382]
    assert [row[name] for name in names] == pytest.approx(figures, abs=1e-6)
    for name, error in (("calibration_intercept", 0.147927), ("calibration_slope", 0.110089)):
        assert row[f"{name}_high"] - row[name] == pytest.approx(1.959964 * error, abs=1e-5)


def test_equal_weights_and_the_best_predictor(pima, real_file):
    # R 4.2: pROC::auc of the summed standard scores.
    assert only(run(f"{pima}formula equal {PIMA}"))["auc"] == pytest.approx(0.818324, abs=1e-6)
    second = pd.read_csv(real_file("data/model_pima_test.csv"))
    best = only(run(f"{pima}formula best {PIMA}"))
    assert (best["auc"], best["tests_used"]) == pytest.approx((area(second["glu"], second["diabetes"] == 1), 1))


def test_separation_gets_firths_weights(real_file):
    # R 4.2: logistf and brglm2.
    result = run(f'load "{real_file("data/firth_endometrial.csv")}"; outcome hg; formula logistic nv pi eh')
    assert result.extra["weights"]["weight"] == pytest.approx([3.77456, 2.92927, -0.0347518, -2.60416], rel=2e-6)
    assert "firth" in noted(result)


def test_regression_on_a_number_is_least_squares(saved, columns):
    load = f"load {saved(**columns)}; criterion days; set folds 240; set repeats 1; "
    result = run(f"{load}formula regression a ill")
    design, aim = np.column_stack([np.ones(240), columns["a"], columns["ill"]]), columns["days"]
    weights, (squares,), *_ = np.linalg.lstsq(design, aim)
    inverse = np.linalg.inv(design.T @ design)
    left_out = (aim - design @ weights) / (1 - np.einsum("ij,jk,ik->i", design, inverse, design))
    assert result.extra["weights"]["weight"] == pytest.approx(weights)
    assert result.extra["weights"]["se"] == pytest.approx(np.sqrt(np.diag(inverse) * squares / 237))
    assert only(result)["rmse"] == pytest.approx(np.sqrt(np.mean(left_out**2)))
    assert only(result)["r"] == pytest.approx(np.corrcoef(aim - left_out, aim)[0, 1], abs=0.005)


@pytest.mark.parametrize("setting", ["", "base_rate .05; "])
@pytest.mark.parametrize(
    "method", [*METHODS, "logistic form spline", "logistic form interactions", "points form quadratic"]
)
def test_the_derive_lines_give_the_same_figures(saved, columns, method, setting):
    new = {name: values[:100] for name, values in columns.items()} | {"a": columns["a"][:100] + 0.005}
    first, second = saved(**{name: values[100:] for name, values in columns.items()}), saved(**new)
    name, _, form = method.partition(" ")
    result = run(
        f"load {first}; outcome ill; {setting}validate {second}; formula {name} a far kind rapid dip titre {form}"
    )
    table = run("\n".join([f"load {second}", *result.extra["derive"]["line"], "data"])).table
    ill, risk = new["ill"] == 1, table[f"{name}_risk"]
    brier = np.mean((risk - ill) ** 2)
    assert only(result)["brier"] == pytest.approx(brier, abs=2e-5)
    assert only(result)["auc"] == pytest.approx(area(table[f"{name}_score"], ill), abs=1e-3)
    assert only(result)["tp"] == np.sum(risk[ill] > 0.5)


def test_the_table_of_points_adds_up_by_hand(saved, columns):
    result = run(f"load {saved(**columns)}; outcome ill; set repeats 1; formula points a kind rapid")
    total = np.zeros(240)
    for predictor, band, points in (row.values() for row in result.extra["points"].rows()):
        values, edges = columns[predictor], [float(word) for word in band.split() if word[-1].isdigit()]
        if predictor != "a":
            total += points * (values == {"no": "negative", "yes": "positive"}.get(band, band))
        else:
            low, high = [-np.inf] * band.startswith("under") + edges + [np.inf] * band.endswith("more")
            total += points * ((values >= low) & (values < high))
    risks = dict(row.values() for row in result.extra["totals"].rows())
    residual = columns["ill"] - np.array([risks[each] for each in total])
    # The equations that a logistic regression on the total solves.
    assert (residual.sum(), residual @ total) == pytest.approx((0, 0), abs=1e-6)
    assert max(result.extra["points"]["points"]) == 5


def test_a_stated_base_rate_shifts_the_intercept_alone():
    plain, shifted = (run(f"{CLINIC}{rate}formula logistic marker score") for rate in ("", "base_rate .02; "))
    change = shifted.extra["weights"]["weight"] - plain.extra["weights"]["weight"]
    assert change == pytest.approx([np.log(0.02 / 0.98 * 271 / 129), 0, 0])
    for name in ("auc", "calibration_slope"):
        assert only(shifted)[name] == pytest.approx(only(plain)[name])


def test_counts_and_the_order_of_rows_change_nothing(saved, columns):
    counts = np.arange(240) % 3
    rows_written_out = {name: np.repeat(values, counts)[::-1] for name, values in columns.items()}
    for method in ("logistic", "points"):
        question = f"; outcome ill; set repeats 1; formula {method} a kind dip"
        counted = only(run(f"load {saved(**columns, n=counts)} weights n{question}"))
        assert counted == pytest.approx(only(run(f"load {saved(**rows_written_out)}{question}")))


def test_sampling_weights_weigh_the_fit(saved, columns):
    weight = 1 + np.arange(240) % 3
    question = "; outcome ill; set repeats 1; formula logistic a far"
    counted, sampled = (run(f"load {saved(**columns, w=weight)} {how} w{question}") for how in ("weights", "sampling"))
    assert sampled.extra["weights"]["weight"] == pytest.approx(counted.extra["weights"]["weight"])
    assert (sampled.extra["weights"]["se"] > 1.4 * counted.extra["weights"]["se"]).all()


def test_copies_within_a_cluster_do_not_flatter(saved):
    rng = np.random.default_rng(0)
    noise = {"ill": np.arange(40) % 2, "patient": np.arange(40), **{f"x{n}": rng.normal(size=40) for n in range(12)}}
    copies = saved(**{name: np.repeat(values, 8) for name, values in noise.items()})
    question = "; outcome ill; set repeats 2; formula regression x0 to x11"
    honest, leaky = (only(run(f"load {copies} {cluster}{question}")) for cluster in ("", "cluster none"))
    assert honest["auc_low"] < 0.5 < 0.65 < leaky["auc_low"]


def test_noise_scores_a_half(saved):
    rng = np.random.default_rng(1)
    noise = {"ill": np.arange(2400) % 3 == 0, "site": np.arange(2400) // 120, "a": rng.random(2400) < 0.5}
    load = f"load {saved(**noise, b=rng.random(2400) < 0.3, c=rng.normal(size=2400))}; outcome ill; set repeats 1; "
    for method in ("logistic", "best"):
        assert run(f"{load}formula {method} a b c by site").table["auc"].mean() == pytest.approx(0.5, abs=0.04)


def test_figures_are_those_had_there_been_no_gaps(saved):
    rng = np.random.default_rng(2)
    ill = rng.random(6000) < 0.4
    a, b = rng.normal(ill), rng.normal(ill)
    gappy = np.where(rng.random(6000) < 1 / (1 + np.exp(1 - 1.5 * a)), np.nan, b)
    question = "; outcome ill; base_rate .4; set repeats 1; formula logistic a b"
    result = run(f"load {saved(ill=ill, a=a, b=gappy)}{question}")
    row, weights = only(result), result.extra["weights"]["weight"]
    assert row["n_fitted"] == 6000
    assert "imputed" in noted(result)
    true_sens = np.mean((weights[0] + weights[1] * a + weights[2] * b > 0)[ill])
    assert row["sens"] == pytest.approx(true_sens, abs=0.03)


def test_compare_scores_formulas_and_rules_on_the_same_cases():
    script = Script()
    script.run(f"{CLINIC}test marker score cut best; combine vote")
    vote, formula = rows(script.results[-1])["vote"], only(script.run("formula logistic marker score"))
    compared = rows(script.run("formula equal marker score; compare logistic equal vote"))
    assert compared["logistic"]["auc"] == formula["auc"]
    assert compared["vote"]["loss_diff"] == pytest.approx(vote["loss"] - formula["loss"])
    assert compared["equal"]["auc_diff"] == pytest.approx(compared["equal"]["auc"] - formula["auc"])
    assert {"ttb", "logistic", "equal", "bayes"} <= set(rows(script.run("compare")))
    assert "logistic" not in script.run("patterns").table


def test_a_formula_and_the_rule_of_its_name_stand_side_by_side():
    found = rows(run(f"{CLINIC}formula logistic marker score; test marker score cut best; combine logistic; compare"))
    assert found["logistic"]["auc"] > 0.5
    assert found["logistic(marker,score)"]["auc"] is None


def test_no_cut_off_is_given_for_a_formulas_predictors():
    result = run(f"{CLINIC}formula equal marker score")
    assert "cutoffs" not in {*noted(result), *result.extra}


def test_compare_says_when_one_formula_ranks_worse(pima):
    # R 4.2: pROC::roc.test of these two on the second file gives p = 3.2e-9.
    result = run(f"{pima}formula logistic {PIMA}; formula best bp skin; compare logistic best")
    assert "best ranks cases worse" in result.verdict[-1]


def test_a_column_is_taken_as_measured_beside_a_test_that_cuts_it():
    measured = run(f"{CLINIC}formula logistic marker").extra["weights"]
    beside = run(f"{CLINIC}test marker = marker > 5; formula logistic marker")
    assert beside.extra["weights"].rows() == measured.rows()
    assert "uncut" in noted(beside)


def test_roc_takes_formulas_and_markers(pima, real_file):
    second = pd.read_csv(real_file("data/model_pima_test.csv"))
    found = rows(run(f"{pima}formula logistic {PIMA} as full; roc glu full"), "test")
    assert found["full"]["auc_diff"] == pytest.approx(0.865882 - area(second["glu"], second["diabetes"] == 1), abs=1e-6)
    script = Script()
    own = only(script.run(f"{CLINIC}formula logistic marker score"))
    assert rows(script.run("roc logistic marker"), "test")["logistic"]["auc_low"] == own["auc_low"]


def test_formulas_for_a_number_are_compared_by_their_correlations(saved, columns):
    script = (
        f"load {saved(**columns)}; criterion days; formula regression ill a; formula equal far a; compare regression"
    )
    result = run(script)
    equal, regression = rows(result)["equal"], rows(result)["regression"]
    assert equal["r_diff"] == pytest.approx(equal["r"] - regression["r"])
    assert equal["r_diff_high"] < 0
    assert "worse" in result.verdict[0]


def test_a_panels_cues_are_the_predictors_with_a_row_a_case():
    result = run("simulate judges judges 4 cases 90 cues 3; formula regression")
    assert result.extra["weights"]["term"].tolist() == ["(intercept)", "X1", "X2", "X3"]
    assert only(result)["n"] == 90


def test_a_sweep_is_each_point_alone():
    swept = run(f"{CLINIC}sweep m in c(1, 6); costs miss m false_alarm 1; formula equal marker score").table.rows()
    alone = only(run(f"{CLINIC}costs miss 6 false_alarm 1; formula equal marker score"))
    assert swept[1] == pytest.approx({"m": 6, **alone})
    by_argument = run(f"{CLINIC}sweep k in c(1, 9); formula points(most = k) marker score").extra["points"]
    assert [by_argument["points"][by_argument["k"] == most].max() for most in (1, 9)] == [1, 9]


def test_a_spline_finds_a_curve_that_a_line_misses(saved):
    rng = np.random.default_rng(3)
    x = rng.normal(size=400)
    load = f"load {saved(x=x, ill=x**2 + 0.3 * rng.normal(size=400) > 1)}; outcome ill; set repeats 1; "
    straight, curved = (only(run(f"{load}formula logistic x {form}"))["auc"] for form in ("", "form spline"))
    assert straight < 0.65 < 0.9 < curved


def test_too_few_cases_are_named(saved):
    rng = np.random.default_rng(4)

    def verdict(cases):
        ill = np.arange(cases) % 2
        load = saved(ill=ill, **{f"x{n}": rng.normal(0.5 * ill) for n in range(8)})
        return " ".join(run(f"load {load}; outcome ill; set repeats 2; formula logistic x0 to x7").verdict)

    assert ["too few" in verdict(cases) for cases in (70, 2000)] == [True, False]


def test_the_latest_formula_has_the_name_and_none_is_lost():
    found = rows(run(f"{CLINIC}formula equal marker; formula equal marker score; compare"))
    assert list(found) == ["equal(marker)", "equal"]


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_or_a_copy_is_handled(saved, columns, method):
    load = f"load {saved(**columns, same=np.ones(240), twice=2 * columns['a'])}; outcome ill; set repeats 1; "
    result = run(f"{load}formula {method} a same twice")
    assert "same" in noted(result)["redundant"]
    assert only(result)["auc"] == pytest.approx(only(run(f"{load}formula {method} a"))["auc"], abs=0.02)


def test_a_category_that_was_never_seen_gets_no_answer(saved, columns):
    second = saved(
        **columns
        | {
            "kind": np.where(np.arange(240) < 24, "new", columns["kind"]),
            "a": columns["a"] + 0.001,
            "far": columns["far"] + 0.001,
            "days": columns["days"] + 0.01,
        }
    )
    result = run(f"load {saved(**columns)}; outcome ill; validate {second}; formula logistic a kind")
    assert only(result)["inconclusive"] == pytest.approx(0.1)
    assert '"new"' in noted(result)["unseen_category"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("outcome ill; formula logistic a far dip titre days", "would fit exactly"),
        ("outcome ill; formula a far", "not a method"),
        ("outcome ill; formula logistic", "needs predictors"),
        ("outcome ill; formula logistic b", "no column"),
        ("outcome ill; formula logistic a form communal", "other judges"),
        ("outcome ill; formula points(most = 0) a", "whole number"),
        ("outcome ill; test T sens .8 spec .8; formula equal T", "learns from cases"),
        ("formula equal a", "No outcome"),
        ("criterion days; formula logistic a", "yes or no"),
        ("criterion days; formula equal a; roc equal", "is a number"),
        ("outcome ill; derive b = ifelse(a > 99, a, NA); formula equal a b", "no values"),
        ("outcome ill; formula equal a; compare", "nothing to set against"),
        ("outcome ill; derive b = a / 0; formula equal b", "infinite"),
    ],
)
def test_what_cannot_be_done_is_refused(saved, columns, script, cause):
    few = {name: values[:6] if "exactly" in cause else values for name, values in columns.items()}
    few["ill"] = np.arange(len(few["a"])) % 2
    assert cause in error_of(f"load {saved(**few)}; {script}").message


def test_an_outcome_checked_mostly_after_one_result_is_refused(saved, columns):
    checked = (columns["rapid"] == "positive") | (np.arange(240) % 4 == 0)
    load = f"load {saved(**columns | {'ill': np.where(checked, columns['ill'], np.nan)})}; outcome ill; test rapid; "
    assert "would bias" in error_of(f"{load}formula logistic a").message


def test_a_number_may_be_predicted_from_weighted_rows(saved, columns):
    weight = 1 + np.arange(240) % 3
    expected = np.polyfit(columns["a"], columns["days"], 1, w=np.sqrt(weight))[::-1]
    for how in ("weights", "sampling"):
        result = run(f"load {saved(**columns, w=weight)} {how} w; criterion days; formula regression a")
        assert result.extra["weights"]["weight"] == pytest.approx(expected)


def test_a_validation_file_needs_every_predictor(saved, columns):
    second = saved(ill=columns["ill"], a=columns["a"] + 0.001)
    assert (
        "no column `far`"
        in error_of(f"load {saved(**columns)}; outcome ill; validate {second}; formula equal a far").message
    )


def test_a_predictor_that_is_part_of_the_outcome_gets_no_verdict():
    result = run(f"{CLINIC}outcome marker + score > 14; formula equal marker sex")
    assert (result.verdict, "incorporation" in noted(result)) == ([], True)


def test_case_control_weights_get_the_errors_of_a_survey_model(saved):
    """survey 4.1: svyglm(ill ~ x, family = quasibinomial) and its predict. It scales variances by n / (n - 1)."""
    ill = (np.arange(200) % 5 < 2) * 1
    table = saved(ill=ill, x=np.arange(200) * 37 % 23 + 6 * ill, w=np.where(ill, 1, 20))
    script = Script()
    result = script.run(f"load {table} sampling w; outcome ill; set repeats 1; formula logistic x as f")
    assert result.extra["weights"]["se"] == pytest.approx([0.463104, 0.028617], rel=0.005)
    width = only(result)["calibration_slope_high"] - only(result)["calibration_slope_low"]
    assert width / 2 < 1.96 * 0.028617 / 0.131278 * 1.5
    risks = script.run("predict f on data.frame(x = c(5, 20))").table
    high, risk = (np.log(risks[name] / (1 - risks[name])) for name in ("probability_high", "probability"))
    assert (high - risk) / 2 == pytest.approx([0.3321, 0.2084], rel=0.05)


def test_a_predictors_origin_does_not_move_the_interval_of_a_risk(saved):
    rng = np.random.default_rng(3)
    ill, found = (rng.random(200) < 0.4) * 1, []
    x, person = rng.normal(size=200) + ill, np.arange(200) // 2
    for origin in (0, 50):
        for weight in ("cluster person", "sampling w"):
            load = f"load {saved(ill=ill, x=x + origin, person=person, w=1 + 9 * (1 - ill))} {weight}; outcome ill"
            asked = f"set repeats 1; formula logistic x as f; predict f on data.frame(x = {origin + 1})"
            found.append(only(run(f"{load}; {asked}"))["probability_high"])
    assert found[:2] == pytest.approx(found[2:], rel=1e-6)


def test_a_formula_that_never_errs_has_an_area_of_exactly_one(saved):
    ill = (np.random.default_rng(1).random(300) < 0.3) * 1
    table = saved(ill=ill, same=ill, x=np.random.default_rng(2).normal(size=300).round(2))
    assert only(run(f"load {table}; outcome ill; formula logistic same x"))["auc"] == 1


def test_a_titre_past_a_limit_is_one_doubling_past_it(saved):
    rng = np.random.default_rng(4)
    ill = (rng.random(200) < 0.4) * 1
    grade = rng.binomial(3, 0.3 + 0.3 * ill)
    titre, doublings = np.array(["<1:10", "1:10", "1:40", ">1:40"])[grade], np.array([0, 1, 3, 4])[grade]
    script = Script()
    script.run(f"load {saved(ill=ill, titre=titre, doublings=doublings)}; outcome ill; set repeats 1")
    plain, found = (script.run(f"formula logistic {name} as f").extra["weights"] for name in ("doublings", "titre"))
    assert found["weight"] == pytest.approx(plain["weight"])
    risks = script.run('predict f on data.frame(titre = c("<1:10", ">1:40"))').table["probability"]
    assert np.log(risks / (1 - risks)) == pytest.approx(plain["weight"][0] + plain["weight"][1] * np.array([0, 4]))


def test_a_column_whose_name_is_also_a_published_test_is_still_a_predictor(saved):
    ill = [n % 3 == 0 for n in range(90)]
    rapid = [has != (n % 7 == 0) for n, has in enumerate(ill)]
    loaded = f"load {saved(ill=ill, rapid=rapid, age=[n % 11 for n in range(90)])}; outcome ill; "
    script, published = Script(), "test rapid sens .9 spec .8; "
    plain, found = (script.run(f"{loaded}{also}formula logistic rapid age as f").table for also in ("", published))
    assert found["auc"] == pytest.approx(plain["auc"])
    assert "published figures" in error_of(f"{loaded}{published}formula logistic rapid as f; compare f rapid").message


def test_a_swept_predictor_is_limited_by_the_work_of_its_fits():
    swept = 'load "data/clinic.csv"; outcome ill; sweep s in seq(1, 2000); test high = marker > s; '
    assert "2,000 sweep points are past the limit" in error_of(swept + "formula logistic score high").message
