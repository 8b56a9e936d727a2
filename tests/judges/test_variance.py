import numpy as np
import pytest

from decidelang.judges import variance
from decidelang.judges.variance import components, sharing_p
from tests.judges import loops
from tests.judges.loops import ask, panel_of, random_panel
from tests.support import rows, run, said


def by_component(result, column="share"):
    return {name: row[column] for name, row in rows(result, "component").items()}


@pytest.mark.parametrize("where", ["", "where (round(judge * case / 7.3) > judge * case / 7.3 - .2)"])
def test_planted_shares_are_recovered(where):
    planted = {"level": 0, "linear": 0.4, "communal": 0.25, "idiosyncratic": 0.15, "error": 0.2}
    result = run(f"simulate judges replicates 2 linear .4 communal .25 idiosyncratic .15; variance {where}")
    assert by_component(result) == pytest.approx(planted, abs=0.015)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_with_nothing_planted_nothing_is_found(seed):
    panel = f"set seed {seed}; simulate judges communal 0 cases 400 cues 5;"
    parts, fits = run(f"{panel} variance"), run(f"{panel} fit linear communal")
    assert by_component(parts)["communal"] < 0.003
    assert "no clear sign" in said(parts)
    assert -0.005 < fits.extra["gain"]["gain"][1] < 0
    assert "does no better" in said(fits)


@pytest.mark.parametrize("kept", [1, 0.6])
def test_communal_variance_is_the_corrected_mean_covariance(tmp_path, kept):
    frame, makers, residuals = random_panel(1, kept=kept), [], []
    for own in loops.judges_of(frame).values():
        design, places = np.column_stack([np.ones(len(own)), own[loops.CUES]]), np.eye(40)[own.case - 1]
        makers.append(places.T @ (np.eye(len(own)) - design @ np.linalg.pinv(design)) @ places)
        residuals.append(places.T @ own.residual)
    pairs = [(j, k) for j in range(5) for k in range(j)]
    covariance = sum(residuals[j] @ residuals[k] for j, k in pairs)
    expected = covariance / sum(np.trace(makers[j] @ makers[k]) for j, k in pairs)
    assert by_component(ask(tmp_path, frame, "variance"), "variance")["communal"] == pytest.approx(expected)


def test_the_correction_for_many_cases_is_close_to_the_exact_one(monkeypatch):
    rng = np.random.default_rng(2)
    kept = (rng.random((300, 20)) < 0.2) | (np.arange(300)[:, None] % 20 == np.arange(20))
    judged = panel_of(rng.normal(size=(300, 5)), rng.normal(size=(300, 1)) + rng.normal(size=(300, 20)), kept)
    quick = components(judged).communal
    monkeypatch.setattr(variance, "EXACT_UP_TO", 300)
    assert quick == pytest.approx(components(judged).communal, rel=0.003)


def test_level_and_error_are_those_of_the_analysis_of_variance(tmp_path):
    frame = random_panel(3, replicates=3)
    found = by_component(ask(tmp_path, frame, "variance"), "variance")
    assert found["error"] == pytest.approx(frame.groupby(["judge", "case"]).rating.var().mean())
    noise = (found["idiosyncratic"] + found["error"] / 3) / 40
    assert found["level"] == pytest.approx(frame.groupby("judge").rating.mean().var() - noise)


def test_judges_who_saw_different_cases_do_not_seem_to_differ_in_level():
    rng = np.random.default_rng(4)
    cue = np.sort(rng.normal(size=400))[:, None]
    kept = np.abs(np.arange(400)[:, None] - np.linspace(50, 350, 10)) <= 60
    assert abs(components(panel_of(cue, 3 * cue + rng.normal(size=(400, 10)), kept)).level) < 0.05


def test_a_communal_part_is_seldom_claimed_by_chance():
    rng = np.random.default_rng(5)
    p_values = [sharing_p(panel_of(rng.normal(size=(14, 3)), rng.normal(size=(14, 20)))) for _ in range(300)]
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.09
