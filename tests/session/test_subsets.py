import numpy as np
import pandas as pd
import pytest

from tests.support import error_of, noted, run

RNG = np.random.default_rng(3)
STUDY = pd.DataFrame(
    {
        "ill": RNG.integers(0, 2, 240),
        "rapid": RNG.integers(0, 2, 240),
        "site": RNG.choice(["north", "east", None], 240, p=[0.5, 0.45, 0.05]),
        "sex": RNG.choice(["m", "f"], 240),
        "age": RNG.integers(20, 80, 240),
    }
)


@pytest.fixture
def study(saved):
    return f"load {saved(**STUDY)}; outcome ill; test rapid\n"


def true_positives(result, *keys):
    return {tuple(row[key] for key in keys): row["tp"] for row in result.table.rows() if row["rule"] == "rapid"}


@pytest.mark.parametrize("by", ["site sex", "site to sex", "c(site, sex)"])
def test_several_columns_agree_with_pandas(study, by):
    result = run(f"{study}combine any by {by} where (age > 25)")
    expected = STUDY[STUDY.age > 25].assign(tp=STUDY.ill * STUDY.rapid).groupby(["site", "sex"]).tp.sum()
    assert list(true_positives(result, "site", "sex").items()) == list(expected.items())
    assert result.axes == ("site", "sex") and "no_group" in noted(result)


def test_an_expression_groups_the_validation_file_by_the_first_files_median(study, saved):
    older = STUDY.assign(age=STUDY.age + 10, ill=STUDY.ill[::-1].to_numpy(), site="west")
    result = run(f"{study}validate {saved(**older)}; combine any by (age > median(age))")
    expected = (older.ill * older.rapid).groupby(older.age > STUDY.age.median()).sum()
    assert list(true_positives(result, "age > median(age)").values()) == expected.tolist()


def test_numbers_that_the_language_calls_equal_are_one_group(study):
    assert len(true_positives(run(f'{study}derive g = ifelse(sex == "m", .1 + .2, .3); combine any by g'), "g")) == 1


def test_too_many_groups_are_refused(study):
    assert "limit of 100" in error_of(f"{study}combine any by age sex site").message


def test_table_agrees_with_pandas_and_counts_gaps_and_empty_cells(study):
    counts = run(f"{study}table(site, age > 78)")
    expected = pd.crosstab(STUDY.site.fillna("~"), STUDY.age > 78)
    assert counts.table["n"].tolist() == expected.to_numpy().ravel().tolist()
    assert counts.shown[0].table.columns["site"].cells() == ["east", "north", None]
    assert counts.shown[0].table["TRUE"].tolist() == expected[True].tolist()


def test_table_counts_cases_where_rows_have_weights():
    # The file's counts: 22 + 46 + 44 + 151 without disease, and 473 + 29 + 81 + 25 with it.
    assert sorted(run('load "data/weiner.csv" weights n; table(data$disease)').table["n"]) == [263, 608]


def test_infinities_are_values_like_any_other():
    assert run("table(c(Inf, 1.5, -Inf, Inf))").table["n"].tolist() == [1, 1, 2]
