from functools import partial

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import counted, listing
from decidelang.files.reading import ReadOptions, retyped
from decidelang.language.coding import labelled
from decidelang.session.dataset import Sheet
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.data.merging import CHOOSE_A_WAY, WITH, Groups, check_keys, way_of
from decidelang.topics.data.reshaping import Reshaped, check_size, columns_named, refuse_weights, reshape

MAX_COLUMNS = 10_000


@statement(
    syntax="pivot_wider COLUMNS names COLUMN by COLUMNS [with mean|max|min|first|last]",
    example='load "data/ratings.csv"\npivot_wider rating names rater by applicant\nhead(data)',
    options={
        "names": "the column whose values become the names of the new columns",
        "by": "the column, or columns, that say whose row each is",
        **WITH,
    },
    lists=("by",),
    first="column",
    rest="column",
)
def run(call: Invocation) -> Result | None:
    """Give each test or judge a column of its own, as a laboratory export with a row a test needs.

    `pivot_wider result names assay by patient` makes a row a patient and a column for each assay, each read by itself
    as numbers, grades or yes and no. Two different results of one assay are an error unless `with` says what to do.
    Other columns are kept if they have one value for each patient.
    """
    if not {"names", "by"} <= call.lists.keys():
        raise DecideError("`pivot_wider` needs `names` and `by`.", call.statement.usage)
    named = columns_named(call, [*call.names, call.options["names"], *call.lists["by"]])
    values, (names, *keys) = named[: len(call.names)], named[len(call.names) :]
    refuse_weights(call.state.dataset().fitting, [*values, names])
    check_keys(call, keys)
    change = partial(_widened, values=values, names=names, keys=keys, way=way_of(call))
    return reshape(call, change, listing(keys), named)


def _widened(sheet: Sheet, values: list[str], names: str, keys: list[str], way: str | None) -> Reshaped:
    groups, kinds = Groups.by(sheet, keys), Groups.by(sheet, [names])
    if len(kinds.firsts) * len(values) > MAX_COLUMNS:
        problem = f"`{names}` has {counted(len(kinds.firsts), 'value')}, past the limit of {MAX_COLUMNS:,} new columns."
        raise DecideError(
            problem, "Give `names` the column that names the test, and `by` the one that names the person."
        )
    check_size(len(groups.firsts), len(kinds.firsts) * len(values))
    spread = set(map(sheet.table.name_of, [*values, names]))
    others = {name: column for name, column in sheet.table.columns.items() if name not in spread}
    columns = {name: merged for name, one in others.items() if not groups.clash(one) and (merged := groups.merged(one))}
    kept, dropped = Table(columns), [name for name in others if name not in columns]
    remarks = [*groups.remarks(), *kinds.remarks()]
    labels = map(cell_text, labelled(sheet.column(names)).take(kinds.firsts).cells())
    order = np.argsort(kinds.of_row, kind="stable")
    ends = np.searchsorted(kinds.of_row[order], np.arange(MISSING, len(kinds.firsts)), "right")
    for label, rows in zip(labels, np.split(order, ends)[1:]):
        for value in values:
            name = f"{value}_{label}" if len(values) > 1 or kept.find(label) else label
            if name in columns:
                raise DecideError(f"Two columns would be called `{name}`.", "Rename one of them in the file.")
            columns[name] = _one_column(name, _typed(sheet, value, name, rows, remarks), groups.within(rows), way)
    remarks += [f"Dropped for having several values for one {listing(keys)}: {listing(dropped)}."] * bool(dropped)
    return Reshaped(groups.sheet_of(columns), remarks)


def _typed(sheet: Sheet, value: str, name: str, rows: Array, remarks: list[str]) -> Vector:
    """A column that mixes the results of many tests has no one kind, so each test's part is read afresh."""
    part = sheet.column(value).take(rows)
    if part.labels:
        return part
    loaded = retyped(Table({name: part}), sheet.name, sheet.missing_codes or ReadOptions(), sheet.row_numbers[rows])
    remarks += loaded.notes
    return loaded.table.columns[name]


def _one_column(name: str, part: Vector, groups: Groups, way: str | None) -> Vector:
    rows = groups.clash(part)
    if rows and not way:
        raise groups.refusal(name, part, rows, f"{CHOOSE_A_WAY} Or name the visit too after `by`.")
    if (merged := groups.merged(part, way or "first")) is None:
        assert rows
        part.refuse_doubt()
        raise groups.refusal(name, part, rows, f"Such values have no {way}; write `with first` or `with last`.")
    return merged
