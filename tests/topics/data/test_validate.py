"""`validate` scores new cases only. All data are simulated."""

import numpy as np
import pandas as pd
import pytest

from tests.support import error_of, noted, rows, run


def people(count, seed, markers=0):
    rng = np.random.default_rng(seed)
    columns = {name: rng.integers(0, 2, count) for name in ("ill", "A", "B")}
    return pd.DataFrame(columns | {f"m{number}": rng.normal(size=count).round(2) for number in range(markers)})


@pytest.fixture
def scored(saved):
    def cases(first, second):
        result = run(f"load {saved(**first)}; outcome ill; test A; validate {saved(**second)}; combine any")
        assert ("shared_cases" in noted(result)) == (rows(result)["A"]["n"] < len(second))
        return rows(result)["A"]["n"]

    return cases


def test_overlap(saved):
    whole, markers = people(80, 1, markers=8), " ".join(f"m{number}" for number in range(8))
    start = f"load {saved(**whole[:70])}; outcome ill; test {markers} cut best; validate {saved(**whole)}"
    result = run(f"{start}; compare modal optimal")
    assert list(result.table["n"]) == [10, 10]
    assert "optimal wins" not in " ".join(result.verdict)


def test_detailed_rows_are_known_in_any_order_and_under_new_numbers(scored):
    whole = people(150, 2, markers=3)
    first, second = whole[:100].assign(id=range(100), part="a"), whole[95:].sample(frac=1, random_state=1)
    assert scored(first, second.assign(id=range(55), part="b")) == 50


@pytest.mark.parametrize("ids", [np.arange(1, 121), [f"H{number * 7919 % 100_003}" for number in range(120)]])
def test_plain_rows_are_known_by_id(scored, ids):
    whole = people(120, 3).assign(patient_id=ids)
    assert scored(whole[:80], whole[60:]) == 40
    assert scored(whole[:80], whole.sample(frac=1, random_state=1)) == 40


def test_a_file_that_begins_with_the_first_is_known(scored):
    whole = people(120, 4)
    assert scored(whole[:80], whole) == 40


def test_people_who_were_measured_again_are_not_new(scored):
    whole = people(100, 5, markers=1).assign(id=range(100), age=np.random.default_rng(0).integers(20, 90, 100))
    assert scored(whole[:60], whole.assign(m0=whole.m0 + 0.3, A=1 - whole.B)) == 40


@pytest.mark.parametrize("order", [[], ["ill"], ["ill", "A", "B"]])
@pytest.mark.parametrize("markers", [0, 1, 3])
def test_ids_that_restart_are_other_people(scored, order, markers):
    first, second = (people(300, seed, markers).sort_values(order) for seed in (6, 7))
    ids = [f"P{number:03}" for number in range(300)]
    assert scored(first.assign(id=ids), second.assign(id=ids)) == 300
    assert scored(first, second) == 300


def test_a_file_with_no_new_case_is_refused(saved):
    whole = people(60, 8)
    error = error_of(f"load {saved(**whole)}; outcome ill; validate {saved(**whole.sample(frac=1, random_state=1))}")
    assert "cross-validation" in error.remedy
