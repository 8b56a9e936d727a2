import re

import numpy as np
import pytest
from scipy import stats

from tests.support import ROOT, rows, run


def test_totals_that_are_equal_are_tied():
    # The area of the totals rounded to one decimal, by counting pairs.
    assert run('source "near_ties.dcs"', folder=ROOT / "tests" / "faults").table["auc"][0] == pytest.approx(0.575)


def test_a_cut_off_never_parts_equal_numbers(saved):
    before, after = np.tile([0.1, 0.7, 0.4, 0.1], 10), np.tile([0.4, 1.0, 0.5, 0.6], 10)
    load = f"load {saved(ill=np.tile([1, 0, 0, 1], 10), before=before, after=after)}; outcome ill;"
    row = rows(run(f"{load} test rise = after - before cut best; combine any"))["rise"]
    assert row["youden"] <= 0.5


def test_tiny_numbers_are_not_tied(saved):
    file = saved(ill=[0, 0, 1, 1], x=[1e-14, 2e-14, 3e-14, 4e-14])
    assert run(f"load {file}; outcome ill; roc x").table["auc"][0] == 1


@pytest.fixture
def markers(saved):
    rng, ill = np.random.default_rng(8), np.arange(600) % 3 == 0
    columns = {
        name: apart * ill + rng.normal(size=600)
        for name, apart in zip("abc", (1.0, np.tile([2.5, 1.5, 1.0, 1.0], 150), 1.1))
    }
    return f"load {saved(ill=ill, site=np.arange(600) % 4, **columns)}; outcome ill;"


def test_each_groups_verdict_quotes_the_interval_that_allows_for_all_groups(markers):
    result = run(f"{markers} roc a b by site")
    pairs, claims = result.extra["differences"].rows(), []
    for pair, verdict in zip(pairs, result.verdict, strict=True):
        error = (pair["auc_diff_high"] - pair["auc_diff"]) / stats.norm.ppf(0.975)
        low = float(re.search(r"interval (\S+) to", verdict)[1])
        assert low == pytest.approx(abs(pair["auc_diff"]) - stats.norm.ppf(1 - 0.025 / 4) * error, abs=6e-4)
        assert pair["p_adjusted"] == pytest.approx(min(1, 4 * pair["p_value"]))
        claims.append("separates" in verdict)
        assert claims[-1] == (low > 0) == (pair["p_adjusted"] < 0.05)
    assert len(set(claims)) == 2


def test_only_points_at_which_markers_differ_count_as_looks(markers):
    swept = run(f"{markers} sweep k in 1:3; test m = a + c / k cut best; roc m b").extra["differences"]
    assert swept["p_adjusted"] == pytest.approx(np.minimum(1, 3 * swept["p_value"]))
    priced = run(f"{markers} sweep k in 1:3; costs miss k false_alarm 1; roc a b").extra["differences"]
    assert priced["p_adjusted"] == pytest.approx(priced["p_value"])
