"""A judge's policy, or the composite's, applied to new cases."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decidelang.core.errors import DecideError
from tests.judges import loops
from tests.judges.loops import CUES, ask, random_panel
from tests.support import noted, rows

NEW = pd.DataFrame({"a": [0.3, -1, np.nan], "b": [90, 120, 100], "c": [5, 5.1, 5], "kind": ["q", "z", "p"]})


@pytest.fixture
def folder(tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("who", ["composite", "2"])
def test_it_is_least_squares_with_the_usual_interval(folder, who):
    frame = random_panel(1, kept=0.8, replicates=2)
    own = loops.composite_of(frame) if who == "composite" else loops.judges_of(frame)[who]
    known, new = (np.column_stack([np.ones(len(cases)), cases[CUES]]) for cases in (own, NEW))
    weights, (squares,), *_ = np.linalg.lstsq(known, own.rating)
    errors = np.sqrt(np.diag(new[:2] @ np.linalg.inv(known.T @ known) @ new[:2].T) * squares / (len(own) - 4))
    result = ask(folder, frame, f'predict {who} on "new.csv"')
    assert result.table["expected"] == pytest.approx(new @ weights, nan_ok=True)
    assert result.table["expected_high"][:2] == pytest.approx(
        new[:2] @ weights + stats.t.ppf(0.975, len(own) - 4) * errors
    )
    assert "no_value" in noted(result)


def test_it_gives_the_communal_share_that_was_planted(folder):
    result = ask(folder, NEW, "simulate judges judges 10 cases 300 cues 3 communal .2; predict composite on data", "")
    assert rows(result.extra["variance"], "component")["communal"]["share"] == pytest.approx(0.2, abs=0.03)
    assert "It misses" in result.verdict[0]


def test_a_category_that_the_judge_never_saw_gets_no_rating(folder):
    frame = random_panel(2).assign(kind=lambda frame: np.array([*"pqr"])[frame.case % 3])
    frame = frame[(frame.judge > 1) | (frame.kind != "p")]
    first, every = (ask(folder, frame, f'cues b kind; predict {who} on "new.csv"') for who in ("1", "composite"))
    assert list(np.isnan(first.table["expected"])) == [False, True, True]
    assert list(np.isnan(every.table["expected"])) == [False, True, False]


def test_a_group_of_judges_is_its_where_and_a_constant_judge_has_no_policy(folder):
    frame = random_panel(3, judges=6).assign(role=lambda frame: frame.judge % 2)
    grouped, one = (
        ask(folder, frame, f'predict composite on "new.csv" {rest}') for rest in ("by role", "where (role == 1)")
    )
    assert grouped.table["expected"][3:] == pytest.approx(one.table["expected"], nan_ok=True)
    with pytest.raises(DecideError, match="no policy"):
        ask(folder, frame.assign(rating=frame.rating * (frame.judge > 1)), 'predict 1 on "new.csv"')


def test_new_rows_that_where_cannot_sort_are_refused_and_not_all_kept(folder):
    frame = random_panel(1)
    NEW.assign(site=["north", "south", "north"]).to_csv(folder / "new.csv", index=False)
    with pytest.raises(DecideError, match="`site` holds numbers"):
        ask(folder, frame.assign(site=frame.case % 3 + 1), 'predict composite on "new.csv" where (site == 1)')
