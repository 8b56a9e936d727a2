import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT, error_of, noted, run

FIGURES = ["n", "mean", "sd", "median", "q1", "q3"]


def by_pandas(values):
    return [values.count(), values.mean(), values.std(), *values.quantile([0.5, 0.25, 0.75])]


def test_each_group_matches_pandas():
    frame = pd.read_csv(ROOT / "scripts/data/clinic.csv")
    found = run('load "data/clinic.csv"; describe marker sex by ill where (score > 3)').table.rows()
    for row in found:
        cases = frame[(frame.ill == row["ill"]) & (frame.score > 3)]
        if row["column"] == "marker":
            assert [row[name] for name in FIGURES] == pytest.approx(by_pandas(cases.marker))
        else:
            assert (row["count"], row["share"]) == ((same := cases.sex == row["level"]).sum(), same.mean())
    assert len(found) == 6


def test_the_pancreas_study(real_file):
    labels = "label diagnosis values c(healthy = 1, benign = 2, cancer = 3)"
    result = run(f'load "{real_file("data/study_pancreas.csv")}"; {labels}; describe age plasma_CA19_9 by diagnosis')
    assert result.table["n"].tolist() == [183, 92, 208, 108, 199, 150]  # R 4.2, as are the rest
    assert result.table["sd"][::2] == pytest.approx([12.20, 13.34, 10.51], abs=0.005)
    assert "17.00 (9.75 to 29.25)" in result.views[0].table["Benign (n = 208)"]


def test_counts_are_rows_written_out(saved):
    x, n = [3.5, 1, 8, 2], [2, 5, 0, 3]
    (row,) = run(f"load {saved(x=x, n=n)} weights n; describe").table.rows()
    assert [row[name] for name in FIGURES] == pytest.approx(by_pandas(pd.Series(np.repeat(x, n))))


def test_sampling_weighs_all_but_the_counts(saved):
    file = saved(x=[1, 2, 3, 10], k=["a", "a", "b", "b"], w=[1, 1, 1, 7])
    x, a, _ = run(f"load {file} sampling w; describe").table.rows()
    assert (x["n"], x["mean"], x["median"], a["count"], a["share"]) == (4, 7.6, 10, 2, 0.2)


def test_a_person_counts_once(saved):
    file = saved(person=[1, 1, 1, 2, 3], age=[80, 80, 80, 20, 50], pressure=[10, 12, 14, 16, 18])
    result = run(f"load {file} cluster person; describe")
    assert (result.table["n"].tolist(), result.table["mean"].tolist()) == ([3, 5], [50, 14])
    assert "pressure" in noted(result)["described_once"]


def test_what_a_limit_hides_is_unknown(saved):
    (row,) = run(f"load {saved(x=['<5', '<5', '7', '8', '9'])}; describe x").table.rows()
    assert [row[name] for name in FIGURES] == [5, None, None, 7, None, 8]


def test_every_group_has_every_category_and_its_gaps(saved):
    table = run(f"load {saved(g=list('aabb'), k=['x', 'y', 'x', None])}; describe k by g").table
    assert (table["count"].tolist(), table["missing"].tolist()) == ([1, 1, 1, 0], [0, 0, 1, 1])


def test_ids_and_dates_are_left_out_or_refused(saved):
    file = saved(patient_id=range(20), seen=["2020-01-31"] * 20, x=range(20))
    assert run(f"load {file}; describe").table["column"].tolist() == ["x"]
    assert "dates" in error_of(f"load {file}; describe seen").message


def test_imputed_copies_are_averaged(saved):
    rng = np.random.default_rng(3)
    copy, age = np.repeat([1, 2, 3], 20), np.tile(rng.integers(20, 80, 20), 3)
    frame = pd.DataFrame({"copy": copy, "age": age, "x": rng.normal(size=60), "kind": rng.choice(["a", "b"], 60)})
    load = f"load {saved(**frame)} imputations copy"
    result = run(f"{load}; describe")
    ages, xs, first, _ = result.table.rows()
    assert [ages[name] for name in FIGURES] == pytest.approx(by_pandas(frame.age[:20]))
    each = [by_pandas(part) for _, part in frame.groupby("copy").x]
    assert [xs[name] for name in FIGURES] == pytest.approx(np.mean(each, axis=0))
    assert (first["n"], first["count"]) == pytest.approx((20, (frame.kind == "a").sum() / 3))
    assert "described_imputed" in noted(result) and "described_once" not in noted(result)
    assert run(f'{load}; describe age where (kind == "a")').table["n"] == pytest.approx(first["count"])
    assert run(f"{load}; describe age where (copy == 2)").table["n"] == 20


def test_a_group_that_one_imputation_lacks_is_described_by_the_others():
    frame = 'data.frame(m = c(1, 1, 1, 2, 2, 2), x = c(10, 20, 30, 10, 20, 30), k = c("a", "a", "b", "a", "a", "a"))'
    table = run(f"load {frame} imputations m; describe x by k").table
    assert (table["n"].tolist(), table["mean"].tolist()) == ([2.5, 0.5], [17.5, 30])
