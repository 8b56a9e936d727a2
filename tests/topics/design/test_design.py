import numpy as np
import pytest

from decidelang.accuracy.design import listing, solver
from decidelang.core.words import figure
from tests.support import Script, error_of, noted, rows, run, said

THREE = (
    "base_rate .1; test A sens .9 spec .7 cost 1; test B sens .8 spec .85 cost 5; test C sens .95 spec .98 cost 60\n"
    "costs miss 1000 false_alarm 200\n"
)
FIGURES = ("sens", "spec", "loss", "inconclusive", "tests_used", "cost")
HEART = "outcome diagnosis; test age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal cut best\n"


def figures(result):
    return [result.table[name][-1] for name in FIGURES]


def total(result):
    return result.table["loss"][-1] + result.table["cost"][-1]


@pytest.fixture
def folder(tmp_path):
    """Simulated cases with gaps, in two files."""
    rng = np.random.default_rng(0)
    for name in ("one", "two"):
        ill = rng.random(300) < 0.4
        tests = [np.where(rng.random(300) < 0.03, "", (ill ^ (rng.random(300) < 0.2)).astype(str)) for _ in "ABC"]
        lines = map(",".join, zip(ill.astype(str), *tests, rng.normal(ill).round(1).astype(str)))
        (tmp_path / f"{name}.csv").write_text("\n".join(["ill,A,B,C,x", *lines]))
    return tmp_path


def test_the_least_total():
    result = run(THREE + "design")
    assert total(result) == pytest.approx(37.568)  # by enumeration of every design
    exits = rows(result.extra["exits"], "path")
    assert list(exits) == ["A+ B+", "A+ B- C+", "A+ B- C-", "A-"]
    assert (exits["A-"]["share"], exits["A-"]["posterior"]) == pytest.approx((0.01 + 0.63, 0.01 / 0.64))
    assert "B-: give C" in result.blocks[0]


@pytest.mark.parametrize(
    "script",
    [
        THREE + "design",
        THREE + "design sens .9 spec .95",
        THREE + "costs miss 1000 false_alarm 900 inconclusive 40; design",
        THREE + "base_rate .0001; design",
        THREE + "rule design_rule = A; correlate A B within .3; design",
        "base_rate .4; test `positive` `PHQ-9` `if` sens .8 spec .8; design as `my plan`",
        "base_rate .3; test A B C D E F G sens .75 spec .8; design",
        'load "one.csv"; outcome ill; test A B C; test x cut best; validate "two.csv"; design',
    ],
)
def test_the_rule_line_pastes_back_to_the_same_figures(script, folder):
    session = Script(folder)
    designed = session.run(script)
    line = designed.blocks[-1]
    pasted = session.run(f"{line}\ncombine {line.removeprefix('rule ').partition(' = ')[0]}")
    assert figures(pasted) == pytest.approx(figures(designed), nan_ok=True)
    assert designed.extra["exits"]["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("depth", [2, 3])
def test_worth_is_what_leaving_a_test_out_loses(depth):
    whole = run(f"{THREE}design depth {depth}")
    for test, others in {"A": "B C", "B": "A C", "C": "A B"}.items():
        worth = rows(whole.extra["worth"], "test")[test]["worth"]
        assert worth == pytest.approx(total(run(f"{THREE}design {others}")) - total(whole))


def test_a_perfectly_correlated_test_is_never_given():
    result = run("base_rate .3; test A B sens .8 spec .8; correlate A B within 1; design")
    assert result.blocks[-1] == "rule design_rule = A"


def test_each_point_of_a_sweep_has_its_own_design():
    swept = run(THREE + "sweep s in c(.6, .9, .999); design sens s spec .95")
    for point, least in enumerate((0.6, 0.9, 0.999)):
        assert swept.table["cost"][point] == run(f"{THREE}design sens {least} spec .95").table["cost"][0]
    assert [row["meets_targets"] for row in swept.table.rows()] == [True, True, False]
    assert swept.extra["changes"].rows()[0] == {"axis": "s", "from": 1, "to": 2, "after": 0.6, "before": 0.9}


def test_impossible_points_have_no_design():
    result = run("base_rate .5; sweep s in c(.9, 1.2, .6); test A sens s spec .8; test B sens .8 spec .8; design")
    assert [row["design"] for row in result.extra["designs"].rows()] == ["A", None, "B"]


def test_it_is_a_combination_like_any_other():
    session = Script()
    designed = session.run(THREE + "design")
    assert rows(session.run("compare ttb"))["design"]["loss"] == designed.table["loss"][0]
    assert rows(session.run("bounds"), "statistic")["sens"]["assumed"] == pytest.approx(designed.table["sens"][0])


def test_on_data_it_is_cross_validated_and_no_exit_rests_on_a_handful(folder):
    result = run('set repeats 1; load "one.csv"; outcome ill; test A B C; design min_cases 25', folder=folder)
    assert result.table["scored"][0] == result.extra["worth"]["scored"][0] == "cross-validated"
    assert min(row["n"] for row in result.extra["exits"].rows() if row["decision"] != "no result") >= 25


def test_a_kept_design_does_not_weigh_test_costs_against_errors_that_have_none():
    script = "base_rate .1; test A B C sens .9 spec .9; design; test A B C cost 5; compare ttb"
    assert "errors have none" in error_of(script).message


def test_heavily_weighted_cases_are_still_few(tmp_path):
    (tmp_path / "d.csv").write_text("ill,A,w\n" + "1,1,50\n" * 4 + "1,0,1\n" * 20 + "0,0,5\n" * 60)
    script = 'load "d.csv" sampling w; outcome ill; test A; design'
    assert noted(run(script, folder=tmp_path))["design_rule"] == "rule design_rule = negative"
    assert noted(run(script + " min_cases 4", folder=tmp_path))["design_rule"] == "rule design_rule = A"


def test_selective_checking_is_refused(tmp_path):
    (tmp_path / "d.csv").write_text("ill,A\n" + "1,1\n0,1\n" * 40 + "0,0\n1,0\n" * 3 + ",0\n" * 200)
    assert "checked mainly after" in error_of('load "d.csv"; outcome ill; test A; design', folder=tmp_path).message


def test_many_tests_under_a_depth():
    result = run(f"base_rate .5; test {' '.join(f'T{n}' for n in range(14))} sens .8 spec .8; design depth 3")
    assert result.table["accuracy"][0] == pytest.approx(0.8**3 + 3 * 0.8**2 * 0.2)  # the best of three
    assert "up to 3 tests a person" in said(result)


def test_heart_disease_matches_fftrees(real_file):
    train, test = real_file("data/heart_train.csv"), real_file("data/heart_test.csv")
    result = run(f'load "{train}"; {HEART}validate "{test}"; design')
    assert result.table["accuracy"][0] >= 0.817  # FFTrees 2.0.0 with its defaults


def test_an_unproven_design_is_not_called_the_cheapest(monkeypatch):
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0)
    monkeypatch.setattr(solver, "MAX_NODES", 0)
    result = run(THREE + "test D sens .85 spec .9 cost 9; design sens .91 spec .96")
    assert result.table.rows()[0]["proven"] is False
    assert "not proven" in said(result)
    assert "cheapest" not in said(result)


def test_a_sweep_of_searches_that_would_take_too_long_is_refused():
    tests = " ".join(f"T{n}" for n in range(12))
    script = f"base_rate .3; sweep s in seq(.6, .9, by = .0001); test {tests} sens s spec .8; design"
    assert "3,001 searches" in error_of(script).message


def test_sixty_tests_on_many_cases_are_refused_with_a_way_out(saved):
    rng, names = np.random.default_rng(0), [f"x{n}" for n in range(60)]
    file = saved(ill=rng.random(5000) < 0.4, **{name: rng.integers(0, 9, 5000) for name in names})
    script = f"load {file}; outcome ill; test {' '.join(names)} cut best; costs miss 2 false_alarm 1; design"
    assert "`depth 2`" in error_of(script).remedy


def test_a_large_design_is_searched_again_in_fewer_draws():
    result = run("base_rate .3; test A B C D E F sens .8 spec .8 cases 50; design sens .8 spec .8 inconclusive .1")
    assert "of 10 draws" in said(result)


def test_inconclusive_exits_halve_the_states_that_targets_allow():
    graded = "test F G H levels (1:5) present c(.1, .1, .2, .3, .3) absent c(.3, .3, .2, .1, .1)"
    script = f"base_rate .3; test A B sens .8 spec .8; {graded}; design sens .9 spec .9 inconclusive .1"
    assert "`depth 3`" in error_of(script).remedy


def test_a_frontier_too_long_to_list_keeps_its_corners(monkeypatch):
    whole = run(THREE + "design").extra["frontier"]["cost"].round(9)
    monkeypatch.setattr(listing, "MOST_DESIGNS", 0)
    assert {0, 17.65} < set(run(THREE + "design").extra["frontier"]["cost"].round(9)) < set(whole)


def test_a_target_that_is_met_only_before_optimism_is_taken_out_is_pointed_out():
    tests = "base_rate .3; test A B C sens .8 spec .8"
    uncertain = run(f"{tests} cases 30; design sens .8 spec .8")
    assert uncertain.table["sens"][0] < 0.75
    assert f"sens is {figure(uncertain.table['sens'][0])}" in said(uncertain)
    assert "optimism" not in said(run(f"{tests}; design sens .8 spec .8"))
