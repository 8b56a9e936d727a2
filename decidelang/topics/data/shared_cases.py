"""The rows of a validation file that are cases of the fitting file too."""

import re

import numpy as np

from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.data.clusters import cluster_columns, names_people
from decidelang.data.dataset import Sheet
from decidelang.language.grouping import crossed, ranks
from decidelang.language.operators import comparable_text
from decidelang.session.state import State
from decidelang.stats.overlap import restart, same_by_detail, same_in_pairs


def shared_cases(state: State, sheet: Sheet) -> Array:
    """Marks them, by id or else by what they hold. `sheet` is as it was read."""
    data = state.dataset()
    first, second = data.derived[0].before if data.derived else data.fitting.table, sheet.table
    columns = {
        name: Vector.joined([column, second.columns[twin]])
        for name, column in first.columns.items()
        if (twin := second.find(name))
    }
    codes, size = {name: ranks(comparable_text(column)) for name, column in columns.items()}, len(first)
    ids = _id_columns(state, first, list(columns))
    about_cases = [each for name, each in codes.items() if name not in ids and _tells_of_cases(each, size)]
    shared = np.zeros(len(second), dtype=bool)
    ours, theirs = np.split(np.array(about_cases, dtype=np.int32).reshape(-1, size + len(second)).T, [size])
    if about_cases and data.fitting.weights is None:
        shared |= same_by_detail(ours, theirs)
        both = min(size, len(second))
        shared[:both] |= same_in_pairs(ours[:both], theirs[:both]) & (ours[:both] == theirs[:both]).all()
    elif about_cases and ours.shape == theirs.shape:
        shared |= {*map(bytes, ours)} == {*map(bytes, theirs)}
    if not ids:
        return shared
    our_ids, their_ids = np.split(crossed([codes[name] for name in ids])[0], [size])
    common, our_rows, their_rows = np.intersect1d(our_ids, their_ids, return_indices=True)
    known = common != MISSING
    if known.any() and _restarts(columns[ids[0]], size):
        known[known] = same_in_pairs(ours[our_rows[known]], theirs[their_rows[known]])
    return shared | np.isin(their_ids, [*common[known], *their_ids[shared & (their_ids != MISSING)]])


def _id_columns(state: State, first: Table, names: list[str]) -> list[str]:
    stated = cluster_columns(state.dataset(), state.dataset().fitting)
    if stated and set(stated) <= set(names) and names_people(stated[0]):
        return list(stated)
    people = [name for name in names if names_people(name) and len(np.unique(first.columns[name].values)) > 2]
    return people[:1]


def _tells_of_cases(codes: Array, size: int) -> bool:
    """Not a count of the rows, nor a label that sets the files apart."""
    parts = np.split(codes, [size])
    counts_rows = all((np.diff(part) == 1).all() for part in parts)
    return not counts_rows and not (min(map(np.ptp, parts)) == 0 and parts[0][0] != parts[1][0])


def _restarts(ids: Vector, size: int) -> bool:
    if ids.kind == "text":
        numbers = [re.findall(r"\d{1,15}", level) for level in ids.levels]
        ids = Vector.of([*(float(found[-1]) if found else np.nan for found in numbers), np.nan]).take(ids.values)
    ours, theirs = (part[np.isfinite(part)] for part in np.split(ids.floats(), [size]))
    return bool(len(ours) and len(theirs)) and restart(ours, theirs)
