from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, unknown
from decidelang.core.result import Result
from decidelang.core.spelling import matching_in
from decidelang.core.vector import MISSING, Array, Vector, cell_text
from decidelang.core.words import as_code, counted, listing
from decidelang.data.dataset import Sheet
from decidelang.language.grouping import crossed
from decidelang.session.invocation import Invocation, statement
from decidelang.sources.loading import FILE_OPTIONS, sheet_of
from decidelang.syntax.nodes import Node


@statement(
    syntax='join "FILE" by COLUMNS [to COLUMNS] [sheet NAME] [decimal MARK] [missing CODES] [header ROW]',
    example='load "data/ratings.csv"\njoin "data/applicants.csv" by applicant\nhead(data)',
    options={
        "by": "the column, or columns, that both tables have and that say which rows belong together",
        "to": "the second table's names for those columns, where they differ",
        **FILE_OPTIONS,
    },
    lists=("by", "to"),
    first="file",
)
def run_join(call: Invocation) -> Result | None:
    """Add the columns of a second table, such as a row a case, to the loaded rows that have the same key.

    The loaded rows are never dropped or multiplied. One with no match gets missing values, and is counted; a key that
    the second table gives twice, with different values, is an error. `by id to patient` matches `id` here to `patient`
    there.
    """
    data = call.state.dataset()
    if data.validation:
        raise DecideError("`join` cannot follow `validate`.", "Load the data again, and join before you validate.")
    left, right = data.fitting, sheet_of(call)
    left_names, right_names = _key_columns(call, left, right)
    firsts, rows = _first_matches([*map(right.column, right_names)], [*map(left.column, left_names)])
    every = np.arange(len(firsts))
    if (rows == MISSING).all():
        raise DecideError(
            f"No row matches: {left.name} has {_examples(left, left_names, np.arange(len(rows)))}, and {right.name} has"
            f" {_examples(right, right_names, every)}.",
            "Join by columns that hold the same ids in both.",
        )
    used = np.isin(firsts, rows) & (firsts != MISSING)
    _check_repeats(call, left, right, right_names, np.where(used, firsts, every))
    added = _added(call, left, right, right_names, rows)
    adding = listing(added, most=20) or "nothing"
    call.remarks.insert(0, f"Joined {right.name} by {listing(left_names)}, adding {adding}.")
    for sheet, names, unmatched, effect in (
        (left, left_names, np.flatnonzero(rows == MISSING), "the added columns are missing there"),
        (right, right_names, every[~used], "not used"),
    ):
        if len(unmatched):
            which = f"{counted(len(unmatched), 'row')} of {sheet.name} ({_examples(sheet, names, unmatched)})"
            call.remark(f"No match, so {effect}: {which}.")
    joined = replace(left, table=left.table.with_columns(added))
    call.update(data=replace(data, fitting=joined))
    return Result(joined.table) if call.kept else None


def _key_columns(call: Invocation, left: Sheet, right: Sheet) -> tuple[list[str], list[str]]:
    if "by" not in call.lists:
        shared = [as_code(name) for name in left.table.columns if right.table.find(name)]
        remedy = f"Both tables have {listing(shared)}: add `by {shared[0]}`." if shared else call.statement.usage
        raise DecideError("`join` needs `by` and the column that says which rows belong together.", remedy)
    here, there = call.lists["by"], call.lists.get("to", call.lists["by"])
    if len(here) != len(there):
        remedy = "Name each key on both sides, in the same order: `by site id to site patient`."
        raise DecideError("`by` and `to` must name as many columns.", remedy, there[0].span)
    ours, theirs = (call.distinct_names(items, "the name of a column") for items in (here, there))
    swapped = all(map(left.table.find, theirs)) and all(map(right.table.find, ours))
    if swapped and not all(map(left.table.find, ours)):
        here, there = there, here
    return [_key(call, left, node) for node in here], [_key(call, right, node) for node in there]


def _key(call: Invocation, sheet: Sheet, node: Node) -> str:
    if found := sheet.table.find(call.name(node)):
        return found
    error = unknown(f"column of {sheet.name}", call.name(node), sheet.table.columns, node.span)
    if "to" not in call.lists:
        error.remedy += " If the key has two names, give both, as in `by id to patient`."
    raise error


def _examples(sheet: Sheet, names: list[str], rows: Array) -> str:
    cells = zip(*(sheet.column(name).take(rows[:10_000]).cells() for name in names))
    found = list(dict.fromkeys("/".join(map(cell_text, key)) for key in cells))
    return f"{'/'.join(names)} {', '.join(found[:4])}{' and more' if len(found) > 4 else ''}"


def _differs(first: Vector, second: Vector) -> Array:
    return np.not_equal(*_comparable(first, second)) & ~(first.missing & second.missing)


def _check_repeats(call: Invocation, left: Sheet, right: Sheet, names: list[str], firsts: Array) -> None:
    """`firsts` has, for each row on the right, the first one with the same key."""
    repeats = np.flatnonzero(firsts != np.arange(len(firsts)))
    if not repeats.size:
        return
    for name, column in right.table.without(*names).columns.items():
        if (clash := _differs(column.take(repeats), column.take(firsts[repeats]))).any():
            row = repeats[np.argmax(clash)]
            raise DecideError(
                f"This join would multiply rows: {_examples(right, names, np.array([row]))} is in rows"
                f" {right.row_numbers[firsts[row]]:,} and {right.row_numbers[row]:,} of {right.name}, with different"
                f" values of `{name}`.",
                f"Keep one row for each key, or name more columns after `by`. If {right.name} is the longer table,"
                f" load it and join {left.name}.",
            )
    call.remark(f"Used once, being exact repeats: {counted(len(repeats), 'row')} of {right.name}.")


def _added(call: Invocation, left: Sheet, right: Sheet, names: list[str], rows: Array) -> dict[str, Vector]:
    added: dict[str, Vector] = {}
    for name, column in right.table.without(*names).columns.items():
        values, label, copy = column.looked_up(rows), name, 1
        if (twin := left.table.find(name)) is not None:
            if not (_differs(left.column(twin), values) & (rows != MISSING)).any():
                continue
            while left.table.find(label) or label in right.table or label in added:
                copy += 1
                label = f"{name}.{copy}"
            call.remark(f"Both tables have `{name}`, with different values; that of {right.name} is called `{label}`.")
        added[label] = values
    return added


def _first_matches(right: Sequence[Vector], left: Sequence[Vector]) -> list[Array]:
    """For each row on the right, and then on the left, the first on the right with its key; or MISSING."""
    keys = (np.concatenate(_comparable(*pair)) for pair in zip(right, left))
    groups, firsts = crossed([np.where(np.isnan(key), MISSING, np.unique(key, return_inverse=True)[1]) for key in keys])
    return np.split(np.append(np.where(firsts < len(right[0]), firsts, MISSING), MISSING)[groups], [len(right[0])])


def _comparable(left: Vector, right: Vector) -> tuple[Array, Array]:
    """Two columns as numbers that are equal where the values match. Against numbers, text is the number it spells."""
    if left.kind != "text" or right.kind != "text":
        return _spelt_numbers(left), _spelt_numbers(right)
    if left.scale and right.scale and left.is_date and right.is_date:
        return left.by_level(left.scale.points), right.by_level(right.scale.points)
    key = matching_in(left, right)
    codes = Vector.text(map(key, [*left.levels, *right.levels])).values
    return left.by_level(codes[: len(left.levels)]), right.by_level(codes[len(left.levels) :])


def _spelt_numbers(column: Vector) -> Array:
    numbers = np.full(len(column.levels), np.nan)
    for place, text in enumerate(column.levels):
        with suppress(ValueError):
            numbers[place] = float(text)
    return column.by_level(numbers) if column.kind == "text" else column.floats()
