import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from decidelang import DecideError, Session
from decidelang.testing import check_plugin

PLUGIN = Path(__file__).parents[1] / "decidelang_einhorn.py"
CUES = np.vstack([[1, 1], [10, 10], np.random.default_rng(0).uniform(1, 10, (58, 2))])
FORMS = {
    "conjunctive": (np.log, True),
    "disjunctive": (lambda x: -np.log(11 - x), True),
    "logarithmic": (np.log, False),
    "exponential": (lambda x: x, True),
}


def cv_r(ratings, models, cues=CUES, split="odd-even"):
    data = pd.DataFrame({"a": cues[:, 0], "b": cues[:, 1], **{f"J{j}": r for j, r in enumerate(ratings)}})
    script = f'judges J0 to J{len(ratings) - 1}; cues a b; set split "{split}"; fit {models}'
    table = Session(plugins=[PLUGIN], installed_plugins=False).run(script, data=data).table
    return table.set_index(["model", "judge"]).cv_r


def noisy(seed):
    return CUES.sum(1) + np.random.default_rng(seed).normal(0, 2, len(CUES))


def held_out(name, ratings, train):
    """The README's recipe with numpy's least squares, for cues that already run from 1 to 10."""
    of_cue, log_rating = FORMS[name]
    terms = np.column_stack([np.ones(len(CUES)), of_cue(CUES)])
    low, high = ratings[train].min(), ratings[train].max()
    target = np.log(1 + 9 * (ratings[train] - low) / (high - low)) if log_rating else ratings[train]
    predicted = terms[~train] @ np.linalg.lstsq(terms[train], target)[0]
    return low + (np.exp(predicted) - 1) * (high - low) / 9 if log_rating else predicted


def test_the_plugin_keeps_the_contract():
    check_plugin(SimpleNamespace(decidelang_models=runpy.run_path(str(PLUGIN))["decidelang_models"]))


@pytest.mark.parametrize("name", FORMS)
def test_halves_are_scored_on_the_ratings_own_scale(name):
    judges, odd = [noisy(1), 100 - 7 * noisy(2)], np.arange(len(CUES)) % 2 == 0
    expected = [np.mean([np.corrcoef(held_out(name, y, t), y[~t])[0, 1] for t in (odd, ~odd)]) for y in judges]
    assert list(cv_r(judges, name)[name][:2]) == pytest.approx(expected)


@pytest.mark.parametrize("name", FORMS)
def test_leave_one_out_rescales_without_the_case_left_out(name):
    ratings, cases = noisy(3), np.arange(len(CUES))
    predicted = np.concatenate([held_out(name, ratings, cases != case) for case in cases])
    assert cv_r([ratings], name, split="leave-one-out")[name, "J0"] == pytest.approx(
        np.corrcoef(predicted, ratings)[0, 1]
    )


@pytest.mark.parametrize(("rule", "best"), [(np.min, "conjunctive"), (np.max, "disjunctive")])
def test_a_judge_of_the_worst_or_the_best_cue_is_recognised(rule, best):
    found = cv_r([rule(CUES, axis=1)], "linear conjunctive disjunctive")[:, "J0"]
    assert found[best] > found[({"conjunctive", "disjunctive"} - {best}).pop()]


def test_units_change_nothing():
    models = " ".join(FORMS)
    assert list(cv_r([noisy(4) / 50 - 3], models, CUES * 1000 - 5000)) == pytest.approx(list(cv_r([noisy(4)], models)))


def test_a_constant_rater_gets_no_figure():
    assert np.isnan(cv_r([noisy(5), np.full(len(CUES), 4.0)], "conjunctive")["conjunctive", "J1"])


def test_a_span_of_one_is_refused():
    with pytest.raises(DecideError, match="above 1"):
        cv_r([noisy(6)], "conjunctive(span = 1)")


@pytest.mark.parametrize("model", ["conjunctive", "disjunctive"])
def test_a_formula_with_this_form_scores_cases_beyond_the_range_it_learned_from(model):
    x = np.append(np.linspace(1, 10, 58), [-30, 40])
    session = Session(plugins=[PLUGIN], installed_plugins=False)
    answer = session.run(f"outcome x > 5; formula equal x form {model}", data=pd.DataFrame({"x": x}))
    assert answer.table["auc"][0] == 1
