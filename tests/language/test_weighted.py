"""Summaries of rows that stand for several cases. The expected values come from the rows repeated, or from numpy."""

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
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
        ("mean(w > 4)", lambda cases: (cases.w > 4).mean()),
        ("mean(w * y > 1)", lambda cases: (cases.w * cases.y > 1).mean()),
        ("mean((w > 4) * y)", lambda cases: ((cases.w > 4) * cases.y).mean()),
        ("mean(y / w) + mean(y - w)", lambda cases: (cases.y / cases.w + cases.y - cases.w).mean()),
        ("mean(pmin(k, w))", lambda cases: np.minimum(cases.k, cases.w).mean()),
        ("sum(w / k) + sum(w^2)", lambda cases: (1 / cases.k + cases.w).sum()),
        ("mean(rep(y, w) > 0)", lambda cases: (cases.y > 0).mean()),
        ("derive wy = w * y; mean(wy)", lambda cases: (cases.w * cases.y).mean()),
        ("derive wy = w * y; r <- describe wy; r$mean", lambda cases: (cases.w * cases.y).mean()),
        ("derive v = w * y; derive v = y; mean(v)", lambda cases: cases.y.mean()),
        ("t <- data.frame(a = y); load t; mean(a)", lambda cases: cases.y.mean()),
        ("load data.frame(w = d$k, weights = 1, sampling = 1, y = d$y); mean(y)", lambda cases: cases.y.mean()),
        ("load data.frame(k = 1:2, y = c(0, 8), w = c(1, 9)); load subset(data, k %in% d$k); mean(y)", lambda cases: 4),
        ("load d weights k sampling NA; load subset(data, y %in% d$y); length(y)", lambda cases: ROWS.k.sum()),
        ("y[1] - y[2] + 0 * mean(y[1] - y[2])", lambda cases: ROWS.y[0] - ROWS.y[1]),
        ("e <- subset(d, k > 1); load data.frame(b = 1:2); load e; mean(y)", lambda cases: cases.y[cases.k > 1].mean()),
        ("load data.frame(y = d$y, wy = d$w * d$y); mean(y)", lambda cases: cases.y.mean()),
        ("load d weights NA sampling NA; mean(y)", lambda cases: ROWS.y.mean()),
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


@pytest.mark.parametrize("gap", ["0", "NA"])
def test_a_case_without_a_sampling_weight_is_still_in_the_sample(gap):
    load = f"load data.frame(x = c(1, 2, 6, 9), s = c({gap}, 1, 3, {gap})) sampling s"
    assert values(f"{load}; c(sum(x), length(x), min(x), max(x), any(x > 8), length(unique(x)))") == [18, 4, 1, 9, 1, 4]
    assert values(f"{load}; r <- summary(x); c(mean(x), r$mean, r$n, r$min, r$max)") == [5, 5, 4, 1, 9]


def test_counts_and_sampling_weights_are_kept_apart(load):
    both = f"d <- {load} weights w sampling k"
    assert values(f"{both}; sum(k > 1)") == [ROWS.w[ROWS.k > 1].sum()]
    assert run(f"{both}; table(k)").table["n"].tolist() == ROWS.groupby("k").w.sum().tolist()
    assert values(f"{both}; load d sampling NA; mean(y)") == pytest.approx([np.average(ROWS.y, weights=ROWS.w)])
    assert values(f"{both}; load d weights NA; mean(y)") == pytest.approx([np.average(ROWS.y, weights=ROWS.k)])
    assert values(f"d <- {load} weights w; load d sampling w; length(y)") == [len(ROWS)]


@pytest.mark.parametrize("option", ["weights", "sampling"])
@pytest.mark.parametrize(
    ("rows", "least"),
    [
        ("data", 1),
        ("data by k", 1),
        ("data by (w > 4)", 1),
        ("data where (k > 1)", 2),
        ("subset(data, k > 1)", 2),
        ("data.frame(y = y, k = k)", 1),
        ("FILE", 1),
    ],
)
def test_predictions_have_the_weights_of_their_own_rows(rows, least, option, load):
    script = f"{load} {option} w; criterion y; formula regression k as f; p <- predict f on {rows}"
    cases = ROWS.loc[ROWS.index.repeat(ROWS.w)]
    line, chosen = np.polyfit(cases.k, cases.y, 1), cases.k[cases.k >= least]
    found = values(f"{script.replace('FILE', load.removeprefix('load '))}; c(mean(p$expected), mean(p$k))")
    assert found == pytest.approx([np.polyval(line, chosen).mean(), chosen.mean()])


@pytest.mark.parametrize("summary", ["summary(x)", "median(y)", "length(y)", "table(k)", "any(y > 0)", "cor(y, k)"])
@pytest.mark.parametrize("counts", ["w / 2000", "w / 0", "-w", "w + x * 0"])
def test_summaries_refuse_weights_that_are_not_counts(summary, counts, load):
    with pytest.raises(DecideError, match="The `weights` column holds"):
        run(f"{load} weights w; derive w = {counts}; {summary}")


@pytest.mark.parametrize("weights", ["-w", "w / 2 - 1", "w / 0"])
def test_summaries_refuse_impossible_sampling_weights(weights, load):
    with pytest.raises(DecideError, match="The `sampling` column holds"):
        run(f"{load} sampling w; derive w = {weights}; mean(y)")


@pytest.mark.parametrize("option", ["weights", "sampling"])
@pytest.mark.parametrize("use", ["mean(v * k)", "mean(k * v)", "cor(y, sort(y))", "load data.frame(a = v, b = k)"])
def test_values_whose_weights_differ_are_not_summarised_together(use, option, load):
    with pytest.raises(DecideError, match="different weights"):
        run(f"{load} {option} w; v <- y; derive w = k; {use}")


def test_new_cases_are_not_weighted_by_a_column_that_only_shares_a_name(load):
    script = f"{load} weights w; criterion y; formula regression k as f"
    assert values(f"{script}; p <- predict f on data.frame(k = c(1, 3), w = c(1, 90)); mean(p$k)") == [2]


def test_a_kept_table_is_validated_on_with_its_weights():
    kept = "load data.frame(t = c(1, 0, 1, 0), ill = c(1, 1, 0, 0), w = c(9, 1, 2, 8)) sampling w; v <- data"
    first = "load data.frame(t = c(1, 0, 0), ill = c(1, 0, 1), q = 1:3); outcome ill; test t"
    assert values(f"{kept}; {first}; validate v; r <- evaluate t; r$sens") == pytest.approx([9 / 10])
