"""Tests that keep their grades."""

from types import ModuleType

import numpy as np
import pytest

from decidelang import rule
from decidelang.plugin.hooks import hookimpl
from tests.support import Script, noted, rows, run

WELLS = (
    'base_rate .15; test wells levels c("low", "mid", "high") present c(12, 55, 83) absent c(480, 310, 60)\n'
    "test dimer sens .95 spec .5\n"
)
WORDS = np.array(["neg", "trace", "+", "++"], dtype=object)
FIGURES = ["sens", "spec", "loss", "cost"]


def cases(seed, size=300):
    """Simulated: a dipstick, a marker and a yes/no test."""
    rng = np.random.default_rng(seed)
    ill = rng.random(size) < 0.4
    dip = np.digitize(rng.normal(1.6 * ill), [-0.3, 0.7, 1.6])
    return {"ill": ill, "dip": WORDS[dip], "x": rng.normal(1.2 * ill).round(2), "A": rng.normal(1.5 * ill) > 0.7}


def graded(file, then):
    return f"set repeats 2; load {file}; outcome ill; test dip cut each cost .01; test x cut c(0, 1); test A; {then}"


def figures(result, name):
    return [rows(result)[name][figure] for figure in FIGURES]


def test_the_grades_of_wfns_have_the_published_likelihood_ratios(real_file):
    table = run(f'load "{real_file("data/graded_asah.csv")}"; outcome poor_outcome; test wfns cut each; patterns').table
    assert list(table["pattern"]) == list("54321")
    # epiR's, on pROC's aSAH data
    assert table["present"] / table["absent"] == pytest.approx([7.90244, 1.7561, 0.585366, 1.05366, 0.094924], 1e-5)


@pytest.mark.parametrize("threshold", [0.06, 0.3, 0.36, 0.5, 0.75])
def test_logistic_weighs_each_grade_as_r_does_a_factor(real_file, threshold):
    # R 4.2: predict(glm(poor_outcome ~ factor(wfns) + (s100b >= .2), binomial), type = "response")
    risks = {
        "-": [0.049373, 0.352206, 0.220034, 0.388653, 0.724457],
        "+": [0.086591, 0.498089, 0.339897, 0.537116, 0.827554],
    }
    found = run(
        f'load "{real_file("data/graded_asah.csv")}"; outcome poor_outcome; test wfns cut each; test s = s100b >= .2\n'
        f"set repeats 1; combine logistic(threshold = {threshold}) as fitted; patterns"
    )
    for pattern, row in rows(found, "pattern").items():
        assert (row["fitted"] == "positive") == (risks[pattern[-1]][int(pattern[0]) - 1] > threshold)


def test_a_published_table_follows_bayes_theorem():
    found = run(WELLS + 'posterior wells = "high" dimer-').table
    odds = 0.15 / 0.85 * (83 / 150) / (60 / 850) * np.array([1, 0.05 / 0.5])
    assert found["posterior"] == pytest.approx(odds / (1 + odds))
    assert found["naive"] == pytest.approx(found["posterior"])
    assert (found["posterior_low"] < found["posterior"]).all()


def test_independent_graded_tests_give_bayes_logistic_and_optimal_the_same_calls():
    found = run(WELLS + "costs miss 4 false_alarm 1; combine bayes; combine logistic; combine optimal; patterns").table
    expected = np.where(found["posterior"] > 0.2, "positive", "negative").tolist()
    assert [list(found[name]) for name in ("bayes", "logistic", "optimal")] == [expected] * 3


def test_the_best_cut_of_a_published_table_follows_the_costs():
    declared = "base_rate .2; test W levels (1:3) present c(.1, .3, .6) absent c(.6, .3, .1); sweep m in c(2, 20)\n"
    found = run(declared + "costs miss m false_alarm 1; combine all").table
    assert found["sens"][found["rule"] == "all"] == pytest.approx([0.6, 0.9])


def test_posterior_counts_the_cases_with_a_grade_and_in_a_band(saved):
    study = cases(1)
    found = run(graded(saved(**study), 'posterior dip = "trace" x = .5')).table
    some = (study["dip"] == "trace") & (study["x"] >= 0) & (study["x"] < 1)
    assert list(found["given"]) == ["dip = trace", "dip = trace, x 0 to <1"]
    assert (found["n"][1], found["posterior"][1]) == pytest.approx((some.sum(), study["ill"][some].mean()))


def test_a_yes_no_rule_gets_what_cut_best_gives_and_a_plugin_sees_only_0_and_1(saved):
    seen = set()

    @rule
    def first(train, costs):
        seen.update(train.patterns.ravel().tolist(), train.grades)
        return lambda patterns: seen.update(patterns.ravel().tolist()) or patterns[:, 0]

    plugin = ModuleType("released")
    plugin.decidelang_rules = hookimpl(lambda: [first])
    script = f"set repeats 2; load {saved(**cases(2))}; outcome ill; test dip cut {{}}; test A; compare vote first"
    each, best = (run(script.format(cut), plugins=[plugin]) for cut in ("each", "best"))
    assert each.table.rows() == best.table.rows()
    assert noted(each)["cutoffs"] == noted(best)["cutoffs"]
    run(WELLS + "set resamples 200; combine first; patterns", plugins=[plugin])
    assert seen == {0, 1}


def test_a_falling_marker_is_cut_at_the_edge_of_a_band(saved):
    study, session = cases(3), Script()
    found = session.run(
        f"load {saved(ill=study['ill'], x=-study['x'])}; outcome ill; test x cut c(-2, -.6, 1); combine all"
    )
    assert list(found.extra["cutoffs"]["positive_when"]) == ["x < -0.6"]
    assert list(session.run("patterns").table["all"]) == ["negative", "negative", "positive", "positive"]


def test_a_design_pastes_back_and_pays_for_a_graded_test_once(saved):
    unseen, session = cases(5), Script()
    designed = session.run(
        graded(
            saved(**cases(4)),
            f"validate {saved(**unseen)}; test A cost .07; costs miss 1.5 false_alarm 1; design dip A",
        )
    )
    positive, *_, negative = designed.extra["exits"]["path"]
    assert (positive, negative) == ("dip = ++", "dip = neg")
    assert "cutoffs" not in noted(designed)
    assert designed.table["cost"][0] == pytest.approx(0.01 + 0.07 * np.isin(unseen["dip"], WORDS[1:3]).mean())
    pasted = session.run(f"{designed.blocks[-1]}\ncombine design_rule")
    assert figures(pasted, "design_rule") == pytest.approx(figures(designed, "design"))


def test_a_rule_of_ones_own_answers_where_no_grade_could_change_it(saved):
    study = cases(6)
    gap = np.arange(300) % 5 == 0
    file = saved(**study | {"dip": np.where(gap, "", study["dip"])})
    found = rows(run(graded(file, 'rule own = dip >= "++" | (dip == "+" & x >= 0) | A; combine own')))["own"]
    positive = study["A"] | (~gap & ((study["dip"] == "++") | ((study["dip"] == "+") & (study["x"] >= 0))))
    assert (found["tp"], found["inconclusive"]) == pytest.approx(
        ((positive & study["ill"]).sum(), (gap & ~study["A"]).mean())
    )
    assert found["scored"] == "observed"


@pytest.mark.parametrize("others", ["", "test y = x cut c(-1, 0, .5, 1, 2); test z = x cut c(-1, 0, .5, 1, 2)"])
def test_gaps_in_grades_neither_help_nor_hurt(saved, others):
    """With the further tests the whole table is too large to fit, and a mixture stands in for it."""
    study = cases(7, 4000)
    gap = np.random.default_rng(0).random(4000) < np.where(study["A"], 0.1, 0.4)
    asked = f'{others}; rule own = dip >= "+" & x >= 0{" & y >= -1 & z >= -1" * bool(others)}; combine own'
    found = rows(run(graded(saved(**study | {"dip": np.where(gap, "", study["dip"])}), asked)))["own"]
    positive = np.isin(study["dip"], WORDS[2:]) & (study["x"] >= 0)
    assert found["sens_complete"] == pytest.approx(positive[study["ill"]].mean(), abs=0.02)
    assert found["spec_complete"] == pytest.approx(1 - positive[~study["ill"]].mean(), abs=0.02)


def test_a_grade_seen_only_in_the_second_file_keeps_its_name(saved):
    first, second = saved(ill=[0, 0, 1, 1] * 5, g=[1, 2, 2, 4] * 5), saved(ill=[1, 0, 1], g=[3, 1, 4])
    found = run(f"load {first}; outcome ill; test g cut each; validate {second}; combine bayes; patterns")
    assert list(found.table["pattern"]) == ["4", "3", "1"]


def test_intervals_reach_chance_where_noise_could_fit_the_grades_as_well(saved):
    """Every fold finds the same split, whose Youden index of .24 is within the reach of 20 patterns of noise."""
    a, n = [0, 1, 2, 3, 4] * 2, [10, 14, 14, 31, 31, 21, 21, 20, 19, 19]
    file = saved(ill=np.repeat([1, 0], 5).tolist() * 2, a=a * 2, b=np.repeat([0, 3], 10), n=[-(-k // 2) for k in n] * 2)
    found = run(f"load {file} weights n; outcome ill; test a cut each; test b cut c(1, 2, 3); design").table
    assert found["youden"][0] > 0.2
    assert found["youden_low"][0] <= 0


def test_grades_of_noise_find_nothing_on_unseen_cases(saved):
    rng, gains = np.random.default_rng(8), []
    for _ in range(30):
        file = saved(ill=np.arange(200) % 2, a=rng.integers(0, 5, 200), b=rng.integers(0, 4, 200))
        script = f"set repeats 1 resamples 200; load {file}; outcome ill; test a b cut each; r <- design"
        gains.append(run(f"{script}; compare design bayes logistic optimal").table["youden"])
    assert np.abs(np.mean(gains, axis=0)).max() < 0.07


def test_a_published_table_has_the_figures_of_its_printed_cut():
    """Its two cuts have nearly the same Youden index. Counted from the table at `wells >= "mid"`."""
    found = rows(run(WELLS + "combine all"))
    assert (found["wells"]["sens"], found["wells"]["spec"]) == pytest.approx((138 / 150, 480 / 850))
    assert found["all"]["sens"] == pytest.approx(138 / 150 * 0.95)
