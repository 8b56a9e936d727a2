"""Summaries of rows that stand for several cases. The expected values come from the rows repeated, or from numpy."""

import numpy as np
import pandas as pd
import pytest

from tests.support import run, values

RNG = np.random.default_rng(4)
ROWS = pd.DataFrame({"x": RNG.normal(size=40).round(2), "y": RNG.normal(size=40), "k": RNG.integers(1, 4, 40)})
ROWS["w"] = RNG.integers(1, 9, 40)
ROWS.loc[[3, 8], "x"] = np.nan
KNOWN = ROWS.dropna()


@pytest.fixture
def load(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    return f'load "{(tmp_path / "rows.csv").as_posix()}"'


@pytest.mark.parametrize("of", ["x", "data", "subset(data, y < 9)"])
def test_a_summary_counts_each_row_as_often_as_its_weight(of, load):
    result, cases = run(f"{load} weights w; summary({of})"), ROWS.x.repeat(ROWS.w)
    expected = [cases.count(), cases.isna().sum(), cases.mean(), *cases.quantile([0.25, 0.5, 0.75])]
    assert [result.table[name][0] for name in ("n", "missing", "mean", "q1", "median", "q3")] == pytest.approx(expected)
    assert not result.notes


def test_a_summary_of_a_sample_is_that_of_its_population(load):
    table = run(f"{load} sampling w; summary(data)").table
    quartiles = np.quantile(KNOWN.x, [0.25, 0.5, 0.75], weights=KNOWN.w, method="inverted_cdf")
    expected = [len(KNOWN), np.average(KNOWN.x, weights=KNOWN.w), *quartiles]
    assert [table[name][0] for name in ("n", "mean", "q1", "median", "q3")] == pytest.approx(expected)
    assert table["mean"][-1] == pytest.approx(ROWS.w.mean())


def test_values_that_have_left_their_rows_are_said_to_be_unweighted(load):
    assert [note.key for note in run(f"{load} sampling w; summary(sort(x))").notes] == ["unweighted"]


def test_bars_and_categories_of_a_sample_have_its_weights(load):
    bars = run(f"{load} sampling w; hist(x)").table
    expected = [KNOWN.w[(KNOWN.x > low) & (KNOWN.x <= high)].sum() for low, high in zip(bars["above"], bars["up_to"])]
    assert bars["count"].tolist() == expected
    assert run(f"{load} sampling w; table(factor(k))").table["n"].tolist() == ROWS.groupby("k").w.sum().tolist()


def test_only_values_of_rows_are_weighted(load):
    assert values(f"{load} sampling w; mean(c(1, 7) %in% k)") == [0.5]
    assert values(f"{load} sampling w; mean(if (FALSE) y else c(1, 2))") == [1.5]
    assert values(f"{load} sampling w; mean(if (TRUE) y else 0)") == pytest.approx([np.average(ROWS.y, weights=ROWS.w)])


@pytest.mark.parametrize("option", ["weights", "sampling"])
def test_each_correlation_of_a_table_uses_its_own_complete_pairs(option, load):
    expected = ROWS.loc[ROWS.index.repeat(ROWS.w), ["x", "y", "k"]].corr()
    table = run(f"{load} {option} w; cor(data, na.rm = TRUE)").table
    assert np.array([table[name][:3] for name in expected]) == pytest.approx(expected.to_numpy())
    with_gaps = run(f"{load} {option} w; cor(data)").table["y"][:3]
    assert with_gaps == pytest.approx([np.nan, *expected.y[1:]], nan_ok=True)
