import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.files.frames import from_frame, to_frame


@pytest.mark.parametrize(
    ("series", "kind", "values"),
    [
        (pd.Series([1, 2]), "number", [1, 2]),
        (pd.Series([1, None], dtype="Int64"), "number", [1, None]),
        (pd.Series([5.1, np.nan], dtype="float32"), "number", [5.1, None]),
        (pd.Series([True, False]), "logical", [True, False]),
        (pd.Series([True, None], dtype="boolean"), "logical", [True, None]),
        (pd.Series([False, np.nan], dtype=object), "logical", [False, None]),
        (pd.Series(["Yes", " yes", None, "None"], dtype="string"), "text", ["Yes", "Yes", None, "None"]),
        (pd.Series(["b", None], dtype=pd.CategoricalDtype(["a", "b"])), "text", ["b", None]),
        (pd.Series([3, None, 1], dtype="category"), "number", [3, None, 1]),
        (pd.Series(["1.5", 2, pd.NA, "invalid"], dtype=object), "number", [1.5, 2, None, None]),
        (pd.Series(pd.to_datetime(["2024-01-31", None])), "text", ["2024-01-31", None]),
        (pd.Series([2**60, 2**60 + 1]), "text", [str(2**60), str(2**60 + 1)]),
        (pd.Series([[1], [2]]), "text", ["[1]", "[2]"]),
        (pd.Series([], dtype=object), "number", []),
    ],
)
def test_each_pandas_type(series, kind, values):
    vector = from_frame(pd.DataFrame({"x": series})).columns["x"]
    assert (vector.kind, vector.cells()) == (kind, values)


def test_a_word_among_numbers_is_doubtful_as_in_a_file():
    doubt = from_frame(pd.DataFrame({"x": [1, "ND", 3]})).columns["x"].doubt
    assert doubt[0].startswith('Row 2 of the data frame has "ND"')


def test_a_named_index_is_a_column_and_names_become_text():
    assert list(from_frame(pd.DataFrame({0: [1], "id": [7]}).set_index("id")).columns) == ["id", "0"]


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(DecideError, match="two columns called `a`"):
        from_frame(pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_a_round_trip_changes_nothing_and_shares_no_memory(cells):
    table = Table({"x": [1.5, None], "ok": [True, None], "word": [None, "a"]})
    frame = to_frame(table)
    back = from_frame(frame)
    frame.loc[0, "x"] = 9
    assert cells(back) == cells(table) == {"x": [1.5, None], "ok": [True, None], "word": [None, "a"]}
