"""Validation files, counts and gaps must reach every question, not only `combine`."""

import numpy as np
import pandas as pd
import pytest

import decidelang
from decidelang.core.errors import DecideError
from tests.support import THREE_TESTS, rows, run, said, values


def counts(saved, cells):
    """Test A in cases with the target (+, -, no result), then in those without."""
    return f"{saved(ill=[1, 1, 1, 0, 0, 0], A=['1', '0', ''] * 2, n=cells)} weights n"


def test_patterns_and_bounds_describe_the_validation_file(saved):
    first, second = counts(saved, [90, 10, 0, 10, 90, 0]), counts(saved, [30, 20, 0, 190, 760, 0])
    script = f"load {first}; outcome ill; test A; validate {second}\n"
    positive = rows(run(script + "patterns"), "pattern")["+"]
    assert (positive["posterior"], positive["n"]) == pytest.approx((30 / 220, 220))
    assert run(script + "bounds A+").table["assumed"][0] == pytest.approx(30 / 220)


def test_there_the_decisions_are_still_those_that_were_fitted(saved):
    y, rng = np.arange(200) % 2, np.random.default_rng(0)
    noise = rng.integers(0, 2, 200)
    script = f"load {saved(y=y, A=y, B=noise)}; outcome y; test A B; validate {saved(y=y, A=noise, B=y)}\n"
    script += "r <- combine ttb\n"
    assert [row["ttb"] == "positive" for row in run(script + "patterns").table.rows()] == [True, True, False, False]
    assert rows(run(script + "bounds"), "statistic")["sens"]["assumed"] == pytest.approx(noise[y == 1].mean())
    disagree = run(script + "compare ttb B").extra["disagree"]
    assert disagree["present"].sum() == pytest.approx(1 - noise[y == 1].mean())


@pytest.mark.parametrize(
    "summary",
    ["mean(ill)", "median(x)", "sd(x[ill == 1])", "sum(ill)", "quantile(x, .8)", "cor(x, ill)", "mean(data$x)"],
)
def test_a_summary_counts_a_row_as_often_as_its_weight(saved, summary):
    ill, x, n = np.array([[0, 0, 0, 1, 1, 1], [1, 2, 3, 2, 4, 5], [50, 20, 5, 4, 6, 5]])
    long = values(f"load {saved(ill=ill.repeat(n), x=x.repeat(n))}; {summary}")
    weighted = f"load {saved(ill=ill, x=x, n=n)} weights n; "
    assert values(weighted + summary) == pytest.approx(long)
    assert values(weighted + "c(sum(n), sum(n * ill), max(n))") == [90, 15, 50]


def test_a_weighted_median_of_the_first_file_cuts_the_second(saved):
    first, second = saved(ill=[0, 0, 1, 1], x=[1, 2, 3, 4], n=[60, 10, 10, 10]), saved(ill=[0, 1], x=[1, 2])
    result = run(f"load {first} weights n; outcome ill; test high = x > median(x); validate {second}; combine any")
    assert result.table["accuracy"][0] == 1


def test_gaps_in_one_group_are_pointed_out_and_not_blamed_on_dependence(saved):
    script = f"load {counts(saved, [90, 10, 100, 10, 90, 0])}; outcome ill; test A; base_rate .1\n"
    answer = said(run(script + "posterior A+"))
    assert "no result in 50% of cases with ill but 0% of those without" in answer
    assert "independent" not in answer
    by_formula = 0.1 * 0.9 / (0.1 * 0.9 + 0.9 * 0.1)
    assert run(script + "posterior A+ where (!is.na(A))").table["posterior"][0] == pytest.approx(by_formula)
    assert run(script + "bounds A+").table["assumed"][0] == pytest.approx(by_formula)
    assert "but" not in said(run(f"load {counts(saved, [90, 10, 10, 10, 90, 12])}; outcome ill; test A; combine any"))


def test_a_sweep_on_data_claims_only_a_win_over_the_reference(saved):
    y = np.arange(200) % 2
    script = f"load {saved(y=y, A=np.arange(200) // 2 % 2, x=y)}; outcome y; test A\n"
    answer = said(run(script + "sweep k in c(.2, .4); test B = x > k; compare A B"))
    assert "B wins over A at every point" in answer
    assert "wins" not in said(run(script + "sweep k in c(2, 4); test B = x > k; compare A B"))


def test_a_test_is_described_by_the_values_it_was_declared_with(saved):
    script = f"load {saved(y=[0, 0, 1, 1], x=[1, 2, 3, 4])}; outcome y; k <- 1; test A = x > k; k <- 3; combine any"
    assert "A when x > k (k = 1)" in said(run(script))


def test_a_series_goes_with_the_rows_that_bear_its_labels():
    frame = pd.DataFrame({"ill": [0, 1, 0, 1, 1, 0], "age": [5, 3, 1, 6, 2, 4]})
    script = "outcome ill; test x = v > 0; combine any"
    assert decidelang.run(script, v=frame.ill, data=frame.sort_values("age")).table["accuracy"][0] == 1
    with pytest.raises(DecideError, match="other row labels"):
        decidelang.run(script, data=frame, v=frame.ill.set_axis(list("abcdef")))


POINTS = """
from decidelang import hookimpl, rule

@rule(learns=False)
def points(train, costs):
    "A points score."
    print("fitting")
    return lambda p: 100 * p[:, 0] + 60 * p[:, 1] + 40 * p[:, 2] >= 100

@hookimpl
def decidelang_rules():
    return [points]
"""


def test_a_plugins_points_do_not_overflow_and_its_chatter_stays_out_of_the_results(tmp_path, capsys):
    (plugin := tmp_path / "points.py").write_text(POINTS)
    result = run(THREE_TESTS + "combine points", plugins=[plugin])
    assert rows(result)["points"]["sens"] == pytest.approx(0.7 + 0.3 * 0.7**2)
    assert capsys.readouterr() == ("", "fitting\n")
