"""Judges who stop early, use another scale or know more than the rest must not pass for the panel."""

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.judges.loops import ask, figures, random_panel
from tests.support import noted, said


@pytest.mark.parametrize(("question", "column"), [("policy", "weight"), ("lens", "residual_accuracy")])
def test_a_judge_who_stopped_early_is_left_out_of_the_average(tmp_path, question, column):
    frame = random_panel(1, cases=80)
    result = ask(tmp_path, frame[(frame.judge > 1) | (frame.case <= 5)], question)
    assert figures(result, column)["1"] is None
    assert figures(result, column)["average"] == pytest.approx(
        figures(ask(tmp_path, frame[frame.judge > 1], question), column)["average"]
    )


def test_judges_who_all_saw_few_cases_still_have_policies(tmp_path):
    assert np.isfinite(ask(tmp_path, random_panel(2, cases=6), "policy").table["weight"]).all()


def test_what_one_judge_knows_is_not_called_shared(tmp_path):
    frame = random_panel(3, cases=200)
    frame["rating"] = frame.a + 3 * frame.truth * (frame.judge == 1) + np.random.default_rng(0).normal(size=len(frame))
    for question in ("lens", "explain truth"):
        answer = ask(tmp_path, frame, question)
        assert "not_shared" in noted(answer)
        assert "What the judges share" not in said(answer)
    assert "What the judges share beyond" in said(ask(tmp_path, random_panel(3, cases=200), "lens"))


def test_a_criterion_that_runs_the_other_way_is_pointed_out(tmp_path):
    frame = random_panel(4, cases=200)
    assert "Ratings fall as the criterion rises" in said(ask(tmp_path, frame, "criterion -truth; lens"))
    assert "model of the judge" not in said(ask(tmp_path, frame, "criterion -truth; lens"))


def test_a_constant_rater_is_left_out_of_the_variance(tmp_path):
    frame = random_panel(6)
    with_one = ask(tmp_path, pd.concat([frame, frame[frame.judge == 1].assign(judge=9, rating=4)]), "variance")
    assert with_one.table["variance"] == pytest.approx(ask(tmp_path, frame, "variance").table["variance"])
    assert "do not vary: 1 judge (9)" in said(with_one)


def test_one_copied_row_gives_no_estimate_of_error(tmp_path):
    frame = random_panel(7)
    copied, clean = (ask(tmp_path, rows, "variance").table for rows in (pd.concat([frame, frame[:1]]), frame))
    assert list(copied["component"]) == list(clean["component"])
    assert copied["variance"] == pytest.approx(clean["variance"])


def test_ids_that_are_one_number_are_not_taken_for_one_judge(tmp_path):
    frame = random_panel(8, judges=10)
    with pytest.raises(DecideError, match=r"1\.1 and 1\.10 are the same"):
        ask(tmp_path, frame.assign(judge="1." + frame.judge.astype(str)), "policy")


@pytest.mark.parametrize("values", [["normal", "equivocal", "abnormal"], ["no", "equivocal", "yes"]])
def test_equivocal_is_a_value_of_a_cue(tmp_path, values):
    frame = random_panel(9, cases=60)
    worded, lettered = (frame.assign(c=np.array(names)[frame.case % 3]) for names in (values, ["p", "q", "r"]))
    assert figures(ask(tmp_path, worded, "fit linear")) == pytest.approx(figures(ask(tmp_path, lettered, "fit linear")))


def test_a_constant_cue_takes_no_part_in_the_scatter(tmp_path):
    frame = random_panel(10)
    with_it = ask(tmp_path, frame, "derive one = 1; cues a one b c; fit scatter")
    assert figures(with_it) == pytest.approx(figures(ask(tmp_path, frame, "fit scatter")))


def test_under_by_a_note_says_which_group_it_is_about(tmp_path):
    notes = ask(tmp_path, random_panel(11), "derive late = case > 15; fit linear by late").sentences
    assert "late = FALSE: 5 judges, 15 cases and 3 cues." in notes
    assert "late = TRUE: 5 judges, 25 cases and 3 cues." in notes
