"""Panels as people keep them: long and wide, shuffled, with gaps, text and awkward judges."""

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.judges import loops
from tests.judges.loops import ask, figures, random_panel
from tests.support import Script, error_of, noted, rows, run, said

QUESTIONS = ["fit linear communal scatter", "policy", "lens", "variance", "explain quadratic"]
FIT = 'set split "odd-even"; fit linear communal'


def same_figures(first, second, but=()):
    numeric = [name for name, column in first.table.columns.items() if column.kind == "number" and name not in but]
    return all(first.table[name] == pytest.approx(second.table[name], nan_ok=True) for name in numeric)


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("text", [False, True])
def test_reordering_rows_changes_no_figure(tmp_path, question, text):
    frame = random_panel(1, cases=70, kept=0.9, replicates=3)
    if text:
        frame = frame.assign(judge="J" + frame.judge.astype(str), case="p" + frame.case.astype(str))
        frame["c"] = np.where(frame.c > 5.05, "high", np.where(frame.c > 4.95, "mid", "low"))
    first, second = (ask(tmp_path, rows, question) for rows in (frame, frame.sample(frac=1, random_state=0)))
    assert first.table.rows() == second.table.rows()
    assert first.sentences == second.sentences


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_wide_file_with_gaps_gives_what_the_long_one_does(tmp_path, question):
    frame = random_panel(2, kept=0.8)
    wide = frame.pivot(index=["case", "truth", *loops.CUES], columns="judge", values="rating").add_prefix("J")
    declared = "judges J1 to J4 J5; cues a to c; criterion truth\n"
    assert same_figures(ask(tmp_path, wide.reset_index(), question, declared), ask(tmp_path, frame, question))


def test_text_ids_are_in_natural_order_and_forgive_capitals(tmp_path):
    frame = random_panel(3)
    named = frame.assign(case="case " + frame.case.astype(str), judge="Dr " + frame.judge.astype(str))
    named.loc[::3, "judge"] = named.judge[::3].str.upper()
    named.loc[::7, "case"] = named.case[::7].str.title()
    assert same_figures(ask(tmp_path, named, FIT), ask(tmp_path, frame, FIT))


@pytest.mark.parametrize("question", ["fit linear", "lens", "policy"])
def test_a_judge_may_be_called_average_or_composite(tmp_path, question):
    frame = random_panel(5, judges=3)
    result = ask(tmp_path, frame.assign(judge=frame.judge.map({1: "average", 2: "composite", 3: "z"})), question)
    assert same_figures(result, ask(tmp_path, frame, question))
    assert list(rows(result, "judge")) == ["average (judge)", "composite (judge)", "z", "average", "composite"]


def test_a_text_cue_is_its_indicators_and_yes_no_is_one_and_zero(tmp_path):
    frame = random_panel(6, cases=60)
    kind, ill = frame.case % 3, frame.truth > 0
    coded = frame.assign(b=1 * (kind == 1), c=1 * (kind == 2), truth=1 * ill)
    worded = frame.assign(b=kind.map({0: "red", 1: "green", 2: "Blue"}), truth=ill.map({True: "Yes", False: "no"}))
    worded.loc[worded.judge == 2, "b"] = worded.b.str.upper()
    for question in (f"{FIT} interactions quadratic", "lens"):
        assert same_figures(ask(tmp_path, worded, f"cues a b; {question}"), ask(tmp_path, coded, question))


def test_a_cue_given_once_serves_its_case_and_a_case_without_one_is_left_out(tmp_path):
    frame = random_panel(7)
    gappy = frame.copy()
    gappy.loc[(gappy.judge > 1) | (gappy.case == 9), "a"] = np.nan
    result = ask(tmp_path, gappy, FIT)
    assert same_figures(result, ask(tmp_path, frame[frame.case != 9], FIT))
    assert "no a: 1 case" in said(result)


def test_constant_raters_and_judges_of_few_cases_are_left_out_of_that_models_average(tmp_path):
    frame = random_panel(8)
    frame.loc[frame.judge == 1, "rating"] = 0.1
    frame = frame[(frame.judge != 2) | (frame.case < 10)]
    result = ask(tmp_path, frame, FIT)
    linear = figures(result, model="linear")
    assert linear["1"] is None
    assert linear["2"] is not None
    assert figures(result, model="communal")["2"] is None
    assert linear["average"] == pytest.approx(np.mean([linear[judge] for judge in "2345"]))
    assert "too few cases: 1 judge (2)" in said(result)
    assert "do not vary: 1 judge (1)" in said(result)


def test_two_judges_and_a_case_that_only_one_saw(tmp_path):
    frame = random_panel(9, judges=2).drop(index=3)
    result = ask(tmp_path, frame, FIT)
    for judge, own in loops.judges_of(frame).items():
        expected = loops.cross_validated("communal", own, "odd-even")
        assert figures(result, model="communal")[judge] == pytest.approx(expected)
    assert "is 0 for 1 case (4)" in said(result)


@pytest.mark.parametrize("question", ["fit linear scatter", *QUESTIONS[1:]])
def test_one_judge_gets_every_answer_that_needs_no_other(tmp_path, question):
    result = ask(tmp_path, random_panel(10, judges=1), question)
    assert result.verdict
    assert "judges share" not in said(result)


@pytest.mark.parametrize("question", [FIT, "lens", "variance"])
def test_collinear_and_constant_cues_change_nothing(tmp_path, question):
    frame = random_panel(11, kept=0.8)
    result = ask(tmp_path, frame, f"derive total = a + b / 3; derive one = .1; cues one a b total c; {question}")
    assert same_figures(result, ask(tmp_path, frame, question))
    assert "fixed by the cues before it: total" in said(result)


@pytest.mark.parametrize("question", QUESTIONS)
def test_units_change_no_correlation_or_share(tmp_path, question):
    frame = random_panel(12)
    moved = ask(tmp_path, frame.assign(a=frame.a * 1e-7, b=frame.b + 1e7, rating=frame.rating + 1e6), question)
    assert same_figures(
        moved, ask(tmp_path, frame, question), ("raw_weight", "raw_weight_low", "raw_weight_high", "se")
    )


@pytest.mark.parametrize("question", QUESTIONS)
def test_more_cues_than_cases_is_refused(tmp_path, question):
    with pytest.raises(DecideError, match="No judge has enough cases"):
        ask(tmp_path, random_panel(13, cases=3), question)


def test_exactly_linear_judges_gain_nothing_from_rounding_error():
    result = run("simulate judges judges 4 cases 120 cues 3 linear 1 communal 0 idiosyncratic 0; fit linear communal")
    assert result.extra["gain"]["mean_cv_r"] == pytest.approx([1, 1])
    assert result.extra["gain"]["gain"][1] == 0


def test_by_and_where_answer_as_the_rows_alone_would(tmp_path):
    frame = random_panel(14, judges=6)
    expected = ask(tmp_path, frame[frame.judge > 3], FIT)
    assert same_figures(ask(tmp_path, frame, f"{FIT} where (judge > 3)"), expected)
    grouped = ask(tmp_path, frame, f"derive senior = judge > 3; {FIT} by senior").table
    assert grouped["cv_r"][grouped["senior"] == 1] == pytest.approx(expected.table["cv_r"], nan_ok=True)


def test_load_forgets_the_panel_and_its_label():
    script = Script()
    assert "Judges: rating by judge of case." in said(script.run("simulate judges cases 20; show"))
    with pytest.raises(DecideError, match="No judges"):
        script.run('load "data/ratings.csv"; fit linear')


def test_a_simulated_panel_follows_the_seed_and_is_labelled():
    first, again, other = (run(f"set seed {seed}; simulate judges cases 60 cues 3; lens") for seed in (1, 1, 2))
    assert first.table.rows() == again.table.rows() != other.table.rows()
    assert "These data are simulated." in first.sentences
    assert "limit" in error_of("simulate judges judges 1e6 cases 1e6").message


PLUGIN = """
import numpy as np
from decidelang import hookimpl, model

@model
def own(train, cue):
    "A model."
    return lambda cases: {}

@hookimpl
def decidelang_models():
    return [own]
"""


def test_a_strangers_model_is_fitted_like_a_built_in_one(tmp_path):
    (plugin := tmp_path / "own.py").write_text(PLUGIN.format("cases.cues[:, cases.columns(cue)]"))
    frame = random_panel(15, kept=0.9)
    theirs = ask(tmp_path, frame, 'set split "random"; fit own(b)', plugins=[plugin])
    assert same_figures(theirs, ask(tmp_path, frame, 'set split "random"; cues b; fit linear'))


@pytest.mark.parametrize(
    ("features", "fault"),
    [("np.log(cases.cues)", "missing or infinite"), ("cases.cues.T", "wrong shape"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_faulty_model_is_named(tmp_path, features, fault):
    (plugin := tmp_path / "own.py").write_text(PLUGIN.format(features))
    with pytest.raises(DecideError, match=f"The model `own`.*{fault}"):
        ask(tmp_path, random_panel(16), "fit own(b)", plugins=[plugin])


def test_wide_rows_of_one_case_are_replicates(tmp_path):
    frame = random_panel(17, replicates=2)
    frame["time"] = frame.groupby(["judge", "case"]).cumcount()
    wide = pd.pivot(frame, index=["time", "case", *loops.CUES], columns="judge", values="rating").add_prefix("J")
    result = ask(tmp_path, wide.reset_index(), "variance", "judges J1 to J5 of case; cues a b c\n")
    assert same_figures(result, ask(tmp_path, frame, "variance"))


def wide_panel(seed):
    return (
        random_panel(seed)
        .pivot(index=["case", "a", "b", "c", "truth"], columns="judge", values="rating")
        .add_prefix("J")
        .reset_index()
    )


WIDE = "judges J1 to J5; cues a b c; criterion truth\n"


@pytest.mark.parametrize(("question", "figure"), [("fit linear scatter", "cv_r"), ("compare judges", "validity")])
def test_the_order_of_a_wide_file_changes_no_random_split(tmp_path, question, figure):
    wide, script = wide_panel(20), f'set split "random"; {question}'
    first, second = (
        ask(tmp_path, rows, script, WIDE).table[figure] for rows in (wide, wide.sample(frac=1, random_state=1))
    )
    assert first == pytest.approx(second)


def test_several_cases_a_patient_are_refused_and_a_cluster_of_judges_is_harmless(tmp_path):
    wide = wide_panel(21).assign(patient=np.arange(40) // 2, eye=np.arange(40) % 2)
    with pytest.raises(DecideError, match="same `patient`"):
        ask(tmp_path, wide, "policy", WIDE)
    assert "20 cases" in noted(ask(tmp_path, wide, "policy where (eye == 1)", WIDE))["panel"]
    assert "clusters" in noted(ask(tmp_path, wide, "agree", WIDE))
    for question in ("policy", "agree"):
        declared = 'load "panel.csv" cluster judge; judges rating by judge of case; cues a b c\n'
        assert "clusters" not in noted(ask(tmp_path, random_panel(21), question, declared))
