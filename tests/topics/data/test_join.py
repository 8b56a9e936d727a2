import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.support import Script


@pytest.fixture
def join(tmp_path):
    def joined(left, right, by="id"):
        (tmp_path / "left.csv").write_text(left.replace(" ", "\n"))
        (tmp_path / "right.csv").write_text(right.replace(" ", "\n"))
        script = Script(tmp_path)
        table = script.run(f'load "left.csv"; join "right.csv" by {by}; data').table
        return {name: column.cells() for name, column in table.columns.items()}, script.remarks

    return joined


def test_it_agrees_with_a_pandas_left_merge_on_two_keys(join):
    rng = np.random.default_rng(1)
    left = pd.DataFrame({"site": rng.choice(list("pqr"), 60), "id": rng.integers(1, 9, 60)})
    right = left.drop_duplicates().sample(15, random_state=1).assign(x=rng.integers(1, 99, 15))
    columns, _ = join(*(f.to_csv(index=False, lineterminator=" ") for f in (left, right)), by="site id")
    assert np.array(columns["x"], float) == pytest.approx(left.merge(right, how="left").x.to_numpy(), nan_ok=True)


def test_unmatched_rows_are_counted_and_missing_keys_match_nothing(join):
    columns, remarks = join("id,y 1,5 2,6 ,7 1,8", "id,x,t 1,10,a ,20,b 9,30,c")
    assert (columns["x"], columns["t"]) == ([10, None, None, 10], ["a", None, None, "a"])
    assert "2 rows of left.csv (id 2, NA)" in remarks
    assert "2 rows of right.csv (id NA, 9)" in remarks


def test_a_key_given_twice_is_refused_unless_the_rows_agree(join):
    assert join("id,y 1,5 2,6", "id,x 1,10 2,20 1,10")[0]["x"] == [10, 20]
    with pytest.raises(DecideError, match="multiply rows: id 1 is in rows 2 and 4"):
        join("id,y 1,5 2,6", "id,x 1,10 2,20 1,11")


def test_text_matches_whatever_its_capitals(join):
    assert join("id,y ab,1 CD,2 ef,3", "id,x cd,30 AB,10")[0]["x"] == [10, 30, None]


def test_numbers_match_text_that_spells_them(join):
    assert join("id,y 1,5 2,6", "ID,x 2,20 pilot,0 extra,0 1,10")[0]["x"] == [10, 20]


def test_a_column_in_both_is_never_overwritten(join):
    columns, remarks = join("id,age,y 1,30,5 2,40,6", "id,age,y 1,30,7 2,40,8")
    assert columns == {"id": [1, 2], "age": [30, 40], "y": [5, 6], "y.2": [7, 8]}
    assert "`y.2`" in remarks


@pytest.mark.parametrize("by", ["id to patient", "patient to id", "site id to site patient"])
def test_keys_may_have_different_names(join, by):
    columns, _ = join("site,id a,1 a,2 a,3", "patient,site,x 2,a,20 1,a,10", by)
    assert columns == {"site": ["a"] * 3, "id": [1, 2, 3], "x": [10, 20, None]}


def test_a_key_with_another_name_is_told_of_to(join):
    with pytest.raises(DecideError, match="by id to patient"):
        join("id,y 1,5 2,6", "patient,x 1,10 2,20")
    with pytest.raises(DecideError, match="as many columns"):
        join("id,y 1,5 2,6", "patient,x 1,10 2,20", "id y to patient")
