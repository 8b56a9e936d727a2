"""Data as they come from the field: selective checking, selective testing, and loose codings."""

import numpy as np
import pandas as pd
import pytest

from tests.support import THREE_TESTS, Script, error_of, rows, run, said

EVERY_PATTERN = {"A": [1, 1, 0, 0] * 3, "B": [1, 0] * 6, "y": [1] * 4 + [0] * 4 + [None] * 4}


@pytest.mark.parametrize("rule", ["logistic", "optimal", "tally", "regression"])
def test_rules_learn_rightly_when_a_test_is_run_mostly_after_another(saved, rule):
    # Of 10,000 people 10% are ill; both tests have sens .8 and spec .9; B is run on a tenth of the A- people.
    file = saved(
        A=[1, 1, 0, 0, 0] * 2,
        B=[1, 0, 1, 0, None] * 2,
        y=[1] * 5 + [0] * 5,
        n=[640, 160, 16, 4, 180, 90, 810, 81, 729, 7290],
    )
    found = rows(run(f"load {file} weights n; outcome y; test A B; combine {rule}"))
    assert [found[rule][name] for name in ("sens", "spec")] == pytest.approx([0.64, 0.99])
    assert "B mostly among A+" in found
    script = f"load {file} weights n; outcome y; test A B; posterior "
    assert run(script + "A- B+").table["posterior"][-1] == pytest.approx(16 / 97)
    assert "mostly after A+" in error_of(script + "B+").message


def test_a_test_run_only_after_another_is_not_read_or_compared_alone(saved):
    file = saved(A=[1, 1, 1, 1, 0, 0], B=[1, 0, 1, 0, None, None], y=[1, 1, 0, 0, 1, 0], n=[45, 5, 4, 36, 10, 200])
    script = f"load {file} weights n; outcome y; test A B\n"
    assert run(script + "posterior A+ B-").table["posterior"][-1] == pytest.approx(5 / 41)
    assert "only after A+" in error_of(script + "posterior B-").message
    assert "only after A+" in error_of(script + "compare A B").message


def test_a_sparsely_measured_test_cannot_overrule_the_rest_in_bayes(saved):
    file = saved(A=[1, 0, 1, 0, 1, 0], C=[None] * 4 + [1, 0], y=[1, 1, 0, 0, 1, 0], n=[158, 40, 20, 178, 2, 2])
    assert "C+ 5, C- 0.2" in said(run(f"load {file} weights n; outcome y; test A C; combine bayes"))  # 2.5/3 over .5/3


def test_checking_after_either_of_two_tests_leaves_only_the_fully_checked_figures(saved):
    file = saved(**EVERY_PATTERN, n=[640, 160, 160, 4, 90, 810, 810, 729, 0, 0, 0, 6597])
    script = f"load {file} weights n; outcome y; test A B\n"
    assert [row["posterior"] for row in run(script + "patterns A").table.rows()] == [pytest.approx(800 / 1700), None]
    assert "of y is 87.7%" in run(script + "posterior A+ B+").verdict[0]


def test_checking_mainly_when_tests_disagree_is_recognised(saved):
    file = saved(**EVERY_PATTERN, n=[32, 80, 80, 2, 2, 80, 80, 32, 306, 0, 0, 306])
    assert rows(run(f"load {file} weights n; outcome y; test A B; combine all"))["A"]["sens"] is None


def test_checking_by_a_column_that_is_not_a_test_leaves_no_predictive_value(saved):
    rng = np.random.default_rng(1)
    ill = rng.random(4000) < 0.2
    psa, mri = rng.normal(size=4000) + 2 * ill, (rng.random(4000) < 0.85) == ill
    checked = (psa > 1) | (rng.random(4000) < 0.1)
    file = saved(psa=psa, mri=mri.astype(int), y=np.where(checked, ill, np.nan))
    row = rows(run(f"load {file}; outcome y; test mri; combine any"))["mri"]
    assert (row["ppv"], row["npv"]) == (None, None)


def test_a_small_subgroup_inherits_what_the_whole_file_shows(saved):
    site = {"A": [1, 1, 0, 0, 0] * 2, "y": [1, 0, 1, 0, None] * 2, "site": list("aaaaabbbbb")}
    file = saved(**site, n=[7, 3, 2, 13, 15, 700, 300, 200, 1300, 1500])
    assert rows(run(f'load {file} weights n; outcome y; test A; combine any where (site == "a")'))["A"]["sens"] is None


def test_a_coin_that_seldom_answers_does_not_win(saved):
    file = saved(
        good=[1, 0, 1, 0] * 3,
        coin=[None] * 4 + [1] * 4 + [0] * 4,
        y=[1, 1, 0, 0] * 3,
        n=[240, 60, 70, 630] + [4, 1, 1, 14] * 2,
    )
    verdict = run(f"load {file} weights n; outcome y; test good coin; costs miss 50; compare good coin").verdict[0]
    assert verdict.startswith("Had every test given a result, good wins over coin")
    assert "96.2% unanswered" in verdict


def test_words_for_unknown_are_never_the_other_side(saved):
    file = saved(
        dx=["cancer"] * 3 + ["benign", "normal", "unknown"], us=["pos", "not done", "Positive", "neg", "neg", "pos"]
    )
    result = run(f'load {file}; outcome dx == "cancer"; test us %in% c("pos", "positive"); combine any')
    assert [rows(result)["us"][name] for name in ("sens", "spec", "n")] == [1, 1, 5]
    assert 'against "benign" and "normal"' in said(result)


def test_a_code_labelled_indeterminate_is_no_result(tmp_path):
    import pyreadstat

    frame = pd.DataFrame({"y": [1, 1, 0, 0], "xray": [1, 9, 2, 2]})
    labels = {"xray": {1: "abnormal", 2: "normal", 9: "Indeterminate"}}
    pyreadstat.write_sav(frame, tmp_path / "x.sav", variable_value_labels=labels)
    row = rows(run('load "x.sav"; outcome y; test xray == 1; combine any', folder=tmp_path))["xray"]
    assert (row["sens"], row["inconclusive"]) == (1, 0.25)


def test_a_validation_file_that_spells_its_values_otherwise(saved):
    first = saved(y=[1, 0], yes_no=["pos", "neg"], kind=["reactive", "clear"])
    second = saved(y=[1, 0], yes_no=["Positive", "Negative"], kind=["R", "clear"])
    script = f"load {first}; outcome y; validate {second}\n"
    assert rows(run(script + 'test yes_no == "pos"; combine any'))["yes_no"]["sens"] == 1
    assert "never occurs" in error_of(script + 'test kind == "reactive"').message


def test_a_validation_file_whose_counts_have_another_name(saved):
    first, second = saved(y=[1, 0], A=[1, 0], n=[5, 5]), saved(y=[1, 1, 0], A=[1, 0, 0], count=[8, 2, 9])
    script = f"load {first} weights n; outcome y; test A; validate {second}"
    assert "weights count" in error_of(script).remedy
    assert [run(f"{script} weights {name}; combine any").table["sens"][0] for name in ("count", "NA")] == [0.8, 0.5]


def test_a_marker_that_falls_with_the_target_is_not_called_worse_for_it(saved):
    rng = np.random.default_rng(4)
    y, called = np.repeat([1, 0], [15, 25]), 0
    for _ in range(40):
        file = saved(y=y, up=rng.normal(size=40) + 0.74 * y, down=rng.normal(size=40) - 0.74 * y)
        called += "better than" in run(f"load {file}; outcome y; roc up down").verdict[0].replace("clearly better", "")
    assert called <= 4


def test_the_area_of_a_small_study_has_a_wide_enough_interval(saved):
    rng = np.random.default_rng(5)
    y, held = np.repeat([1, 0], [4, 80]), 0
    for _ in range(60):
        (row,) = run(f"load {saved(y=y, x=rng.normal(size=84) + 1.812 * y)}; outcome y; roc x").table.rows()
        held += row["auc_low"] <= 0.9 <= row["auc_high"]  # a shift of 1.812 gives a true area of .9
    assert held >= 55


def test_ttb_as_the_reference_is_the_best_of_all_the_tests_compared():
    result = run(
        THREE_TESTS + "combine ttb A B; test C sens .9 spec .9; combine vote; test D sens 1 spec 1; compare ttb"
    )
    assert result.verdict[0].count("ttb(A,B,C) wins") == 1
    assert "Not included" in said(result)


def test_new_data_end_the_combinations_of_published_tests():
    script = THREE_TESTS + 'combine vote; load "data/clinic.csv"; outcome ill; test rapid scan; compare ttb vote'
    assert "cannot be combined" in error_of(script).message


def test_write_keeps_other_data_and_never_replaces_a_file_that_failed_to_load(tmp_path):
    (tmp_path / "patients.csv").write_text("id,age\n1,40\n")
    (tmp_path / "odd.csv").write_text("a,a\n1,2\n")
    script = Script(tmp_path)
    script.run(THREE_TESTS + 'combine vote; write "patients.csv"; write "patients.csv"')
    assert [path.read_text() for path in tmp_path.glob("*.bak*")] == ["id,age\n1,40\n"]
    for statement in ('load "odd.csv"', 'write "odd.csv"'):
        with pytest.raises(Exception, match=r"odd\.csv"):
            script.run(statement)


def test_a_range_of_judges_takes_in_no_stray_column(saved):
    file = saved(J1=[1, 2, 3], notes=[0, 5, 1], J2=[2, 2, 4])
    assert "`notes` lies between" in error_of(f"load {file}; judges J1 to J2").message
