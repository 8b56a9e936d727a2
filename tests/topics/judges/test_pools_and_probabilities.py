"""`compare judges pools` and `calibrate judges`."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from decidelang.core.errors import DecideError
from tests.judges.loops import ask, cor, random_panel
from tests.support import rows, said

STATED = "judges rating by judge of case; criterion truth\n"


def forecasts(seed, stated=lambda risk: risk, cases=400, judges=4):
    rng = np.random.default_rng(seed)
    seen = rng.normal(size=(judges, cases))
    truth = rng.random(cases) < expit(seen.sum(0))
    # The chance of the outcome given one judge's part, by quadrature over the others'.
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    risk = expit(seen[..., None] + (judges - 1) ** 0.5 * nodes) @ weights / weights.sum()
    judge, case = np.indices(seen.shape).reshape(2, -1)
    cues = dict(zip("abc", rng.normal(size=(3, cases))[:, case]))
    return pd.DataFrame(
        {"judge": judge, "case": case, "rating": stated(risk).ravel(), "truth": truth[case] * 1, **cues}
    )


def test_the_median_and_the_crowds_agree_with_a_loop(tmp_path):
    frame = random_panel(1, cases=80)
    result, wide = (
        ask(tmp_path, frame, "compare judges pools"),
        frame.pivot(index="case", columns="judge", values="rating"),
    )
    truth = frame.groupby("case").truth.first()
    assert rows(result)["median"]["validity"] == pytest.approx(cor(wide.median(axis=1), truth))
    assert "log_odds" not in rows(result)
    every = [
        np.mean([cor(wide[list(some)].mean(axis=1), truth) for some in combinations(wide, k)]) for k in range(1, 6)
    ]
    assert result.extra["crowd"]["validity"] == pytest.approx(every, abs=0.005)
    assert result.extra["crowd"]["validity"][[0, -1]] == pytest.approx([every[0], every[-1]])


@pytest.mark.parametrize("kept", [1, 0.7])
def test_learned_pools_find_the_good_judges_and_nothing_in_noise(tmp_path, kept):
    frame, rng = random_panel(2, judges=10, cases=300, kept=kept), np.random.default_rng(2)
    noise = rng.normal(size=len(frame))
    result = ask(tmp_path, frame.assign(rating=noise + frame.truth * (frame.judge < 3) / 2), "compare judges pools")
    found = rows(result)
    assert "The best pool is weighted" in said(result)
    assert found["weighted"]["validity"] > found["best few"]["validity"] > found["composite"]["validity"] + 0.05
    found = rows(ask(tmp_path, frame.assign(rating=noise), "compare judges pools"))
    assert all(found[name]["validity_low"] < 0 < found[name]["validity_high"] for name in ("weighted", "best few"))


def test_probabilities_are_pooled_by_their_log_odds(tmp_path):
    frame = forecasts(3).assign(truth=lambda each: each.truth + each.a / 9)
    expected = cor(logit(frame.rating).groupby(frame.case).mean(), frame.groupby("case").truth.first())
    percentages = ask(
        tmp_path,
        frame.assign(rating=100 * frame.rating),
        "judges rating by judge of case out_of 100; compare judges pools",
    )
    for result in (ask(tmp_path, frame, "compare judges pools"), percentages):
        assert rows(result)["log_odds"]["validity"] == pytest.approx(expected)


def test_the_parts_of_the_brier_score_are_murphys(tmp_path):
    frame = forecasts(4, lambda risk: risk.round(1))
    found = rows(ask(tmp_path, frame, "calibrate judges", STATED), "judge")
    for judge, own in frame.groupby("judge"):
        seen, rate = own.groupby("rating").truth.transform("mean"), own.truth.mean()
        parts = own.rating - own.truth, own.rating - seen, seen - rate, own.truth - rate
        names = "brier", "reliability", "resolution", "uncertainty"
        assert [found[str(judge)][name] for name in names] == pytest.approx([np.mean(each**2) for each in parts])


def test_they_add_up_for_any_probabilities_and_true_ones_are_not_called_off(tmp_path):
    result = ask(tmp_path, forecasts(5), "calibrate judges", STATED)
    table = result.table
    assert table["brier"] == pytest.approx(table["reliability"] - table["resolution"] + table["uncertainty"])
    assert table["reliability_low"][:-1] == pytest.approx(0, abs=1e-9)
    assert "better than always" in said(result) and "not clearly off" in said(result)


@pytest.mark.parametrize(
    ("stated", "finding"),
    [(lambda risk: expit(3 * logit(risk)), "are too extreme:"), (lambda risk: expit(logit(risk) + 1), "are too high")],
)
def test_probabilities_that_are_off_are_named(tmp_path, stated, finding):
    assert finding in said(ask(tmp_path, forecasts(6, stated), "calibrate judges", STATED))


def test_percentages_are_taken_only_when_told(tmp_path):
    frame = forecasts(7, cases=60)
    percentages = frame.assign(rating=100 * frame.rating)
    with pytest.raises(DecideError, match="run from") as caught:
        ask(tmp_path, percentages, "calibrate judges", STATED)
    told = ask(tmp_path, percentages, f"{caught.value.remedy.split('`')[1]}; calibrate judges", STATED)
    with pytest.raises(DecideError, match="No rating is above 1"):
        ask(tmp_path, frame, "judges rating by judge of case out_of 100; calibrate judges", STATED)
    assert told.table["brier"] == pytest.approx(ask(tmp_path, frame, "calibrate judges", STATED).table["brier"])


def test_two_rivals_that_learn_nothing_are_compared_in_a_large_study(tmp_path):
    frame = random_panel(1, judges=3, cases=5200)
    result = ask(tmp_path, frame, "set repeats 1; compare judges pools")
    by_case = frame.groupby("case")
    median, mean = (cor(pooled, by_case.truth.first()) for pooled in (by_case.rating.median(), by_case.rating.mean()))
    assert rows(result.extra["pools"], "rule")["median"]["validity_diff"] == pytest.approx(median - mean)
