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


@pytest.mark.parametrize("option", ["weights", "sampling"])
@pytest.mark.parametrize(
    ("script", "of_cases"),
    [
        ("mean(sort(x))", lambda cases: cases.x.mean()),
        ("summary(sort(x))$mean", lambda cases: cases.x.mean()),
        ("mean(c(y, k))", lambda cases: (cases.y.mean() + cases.k.mean()) / 2),
        ("mean(rep(y, 2))", lambda cases: cases.y.mean()),
        ("mean(unique(k))", lambda cases: 2),
        ("mean(y[1:3])", lambda cases: cases.y.loc[:2].mean()),
        ("v <- y[k > 1]; mean(-v)", lambda cases: -cases.y[cases.k > 1].mean()),
        ("criterion y; formula regression k as f; p <- predict f on data; mean(p$y)", lambda cases: cases.y.mean()),
        ("mean(d$y)", lambda cases: cases.y.mean()),
        ("t <- data.frame(a = y); load data.frame(b = 1:2); mean(t$a)", lambda cases: cases.y.mean()),
        ("mean(subset(data, y > mean(y))$k)", lambda cases: cases.k[cases.y > cases.y.mean()].mean()),
        ("derive z = y - mean(sort(y)); mean(z)", lambda cases: 0),
        ("mean(y > 0 & w > 4)", lambda cases: ((cases.y > 0) & (cases.w > 4)).mean()),
        ("sum(w * y * k) / sum(w)", lambda cases: (cases.y * cases.k).mean()),
        ("sum(ifelse(k > 1, w, 0))", lambda cases: (cases.k > 1).sum()),
        ("mean(rep(y, w))", lambda cases: cases.y.mean()),
        ("sum(w > 4)", lambda cases: (ROWS.w > 4).sum()),
        ("e <- subset(d, k > 1); load data.frame(b = 1:2); load e; mean(y)", lambda cases: cases.y[cases.k > 1].mean()),
        ("load data.frame(y = d$y, wy = d$w * d$y); mean(y)", lambda cases: ROWS.y.mean()),
        ("load d weights NA; mean(y)", lambda cases: ROWS.y.mean()),
    ],
)
def test_values_keep_the_weights_of_their_rows(script, of_cases, option, load):
    expected = of_cases(ROWS.loc[ROWS.index.repeat(ROWS.w)])
    assert values(f"d <- {load} {option} w; {script}") == pytest.approx([expected])


@pytest.mark.parametrize(("option", "cases"), [("weights", ROWS.loc[ROWS.index.repeat(ROWS.w)]), ("sampling", ROWS)])
def test_a_sum_is_of_the_cases_in_the_sample(option, cases, load):
    expected = [cases.y.sum(), (cases.x > 0).sum() + cases.k.sum()]
    assert values(f"{load} {option} w; c(sum(sort(y)), sum(x > 0, k, na.rm = TRUE))") == pytest.approx(expected)


def test_totals_and_variances_of_a_sample_are_surveys():
    """svytotal and svyvar, of svydesign(~1, weights = ~w) on the known rows."""
    load = "load data.frame(x = c(3, 1, 2, NA, 5), y = c(1, 0, 1, 1, 0), w = c(2, 5, 1, 4, 3)) sampling w"
    assert values(f"{load}; c(sum(w * x, na.rm = TRUE), sum(w * y))") == [28, 7]
    assert values(f"{load}; c(sum(y), sum(is.na(x)), length(y))") == [3, 1, 5]
    assert values(f"{load}; var(x, na.rm = TRUE)") == pytest.approx([3.7245179])


def test_a_row_that_stands_for_nobody_is_in_no_summary():
    load = "load data.frame(x = c(1, 2, 9, NA), n = c(2e8, 3e8, 0, 0)) weights n"
    assert values(f"{load}; c(max(x), median(x), any(x > 5), length(unique(x)), length(x))") == [2, 2, 0, 2, 5e8]
    assert values(f"{load}; length(which(x > 1))") == [3e8]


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


@pytest.fixture
def stacked(saved):
    """Seven imputed copies of ROWS, which differ only in the gaps of x."""
    copies = pd.concat([ROWS.assign(copy=n, x=ROWS.x.fillna(n - 3)) for n in range(1, 8)])
    return f"load {saved(**copies.reset_index(drop=True))} imputations copy"


@pytest.mark.parametrize("option", ["", " weights k", " sampling w"])
@pytest.mark.parametrize(
    "summary", ["sum(y > 0)", "sum(y, 5)", "length(y)", "sd(y)", "quantile(y)", "table(y > 0)$n", "summary(y)$n"]
)
def test_a_case_counts_once_among_its_imputed_copies(load, stacked, option, summary):
    assert values(f"{stacked}{option}; {summary}") == pytest.approx(values(f"{load}{option}; {summary}"), rel=1e-11)


def test_imputed_values_are_averaged_over_the_copies_unless_one_is_chosen(stacked):
    assert values(f"{stacked}; sum(x)") == pytest.approx([KNOWN.x.sum() + 2 * 1])
    assert values(f"{stacked}; c(length(x), max(x), quantile(x, 1), mean(x[x > 3.5]))") == [40, 4, 4, 4]
    of_one = "c(sum(x[copy == 7]), sum(x * (copy == 7)), sum(d$x))"
    assert values(f"{stacked}; d <- subset(data, copy == 7); {of_one}") == pytest.approx([KNOWN.x.sum() + 2 * 4] * 3)
    assert values(f"{stacked}; table(y > -9, copy)$n") == [40] * 7
