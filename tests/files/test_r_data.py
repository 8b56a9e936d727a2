"""The expected values are those typed in samples/make.R."""

from pathlib import Path

import pytest

from decidelang.files.options import ReadOptions
from decidelang.files.reading import read_table
from tests.support import Script

SAMPLES = Path(__file__).parent / "samples"


def test_every_kind_of_column_keeps_its_meaning(cells):
    loaded = read_table(SAMPLES / "study.rds")
    assert cells(loaded.table) == {
        "id": [1, 2, 3, 4],
        "ill": [True, False, None, True],
        "marker": [1.5, None, 3, 4],
        "count": [1, None, 3, 4],
        "rapid": ["pos", "neg", None, "pos"],
        "dose": [10, 5, 20, 5],
        "pain": ["mild", "severe", "none", None],
        "name": ["Zoë", None, "Zoé", "d"],
        "visit": ["2024-03-31", "2024-04-01", "2024-04-02", None],
        "seen": ["2024-04-01 00:30:00", "2024-04-01 01:30:00", "2024-04-01 02:30:00", None],
        "stay": [1, 2, 3, 4],
        "xray": [0, 1, None, 0],
        "z": [-1.5, -0.5, 0.5, 1.5],
    }
    assert "`notes`" in " ".join(loaded.notes)


def test_ordered_factors_dates_and_labels_can_be_used():
    script = Script(SAMPLES)
    script.run('load "study.rds"')
    answers = [
        script.run(use).table.columns["value"].cells() for use in ('pain >= "mild"', 'visit > "2024-04-01"', "!xray")
    ]
    assert answers == [[True, True, False, None], [False, False, True, None], [False, True, None, False]]


@pytest.mark.parametrize(
    ("name", "sheet", "expected"),
    [
        ("one.rda", None, {"row_name": ["a", "b", "c"], "x": [1, 2, 3]}),
        ("two.RData", "second", {"y": [4, 5]}),
        ("two.RData", 2, {"y": [4, 5]}),
        ("matrix.rds", None, {"a": [1, 2, 3], "b": [2.5, 3, 4]}),
    ],
)
def test_the_table_is_found_among_other_things(cells, name, sheet, expected):
    assert cells(read_table(SAMPLES / name, ReadOptions(sheet=sheet)).table) == expected


def test_anything_but_one_table_gets_a_remedy(refusal):
    assert 'sheet "first"' in refusal((SAMPLES / "two.RData").read_bytes(), "two.RData")
    assert "no data frame" in refusal((SAMPLES / "vector.rds").read_bytes(), "vector.rds")
    assert "damaged" in refusal((SAMPLES / "study.rds").read_bytes()[:-40], "study.rds")
    assert "not saved by R" in refusal("a,b\n1,2\n", "study.rda")
