"""Files that hold each case several times over: for each reader, in each imputed copy, or for each visit."""

import re
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import as_code
from decidelang.data import clusters
from decidelang.data.clusters import cluster_columns, clusters_of, numbered
from decidelang.data.dataset import Dataset, FollowUp, Sheet

_NAMES_IMPUTATIONS = re.compile(rf"(mi)?(imputation|impute|imp)({clusters.LABEL})?|mim|mj|mi")
_MOST_COPIES, _CLEARLY = 1000, 3


def reader_column(data: Dataset, sheet: Sheet) -> str | None:
    """As `readers` or `judges` said; or else one named for readers, of whom most cases have several."""
    table, stated = sheet.table, data.fitting.readers if sheet.readers is None else sheet.readers
    if stated == "" or sheet.imputations or sheet.told_apart_by:
        return None
    if name := table.find(stated or data.judging.judge or ""):
        return name if stated or cluster_columns(data, sheet) not in ((), (name,)) else None
    for name in (name for name in table.columns if clusters.names_readers(name)):
        cases = None if name in cluster_columns(data, sheet) else clusters_of(data, sheet.all_kept())
        if cases is not None and clusters.read_by_several(numbered(cases), numbered(table.columns[name])):
            return name
    return None


def readers_of(data: Dataset, sheet: Sheet) -> Vector | None:
    """Each kept row's reader, or imputed copy."""
    if (name := sheet.imputations or reader_column(data, sheet)) is None:
        return None
    if not (sheet.imputations or cluster_columns(data, sheet)):
        remedy = "Add `cluster` and the column that names the case to `load`."
        raise DecideError(f"`{name}` names the readers, but nothing says which rows are of one case.", remedy)
    sheet.refuse(sheet.column(name).missing, name, "Every row needs one. Leave such rows out with `where`.")
    return sheet.column(name)


def imputation_column(table: Table) -> str | None:
    """One that numbers equal blocks of rows, which have the same cases in the same order. Readers' blocks do too, so
    it must be named for imputations, or copy 0 must have a gap wherever the others differ."""
    for name, column in table.columns.items():
        copy = column.values
        in_range = column.kind == "number" and copy[0] in (0, 1) and 2 <= copy.max() <= _MOST_COPIES
        if not in_range or (copy != copy.round()).any():
            continue
        sizes = np.bincount(copy.clip(0).astype(int))
        named, whole = _NAMES_IMPUTATIONS.fullmatch(clusters.letters(name)), sizes[0] == sizes[1] > 1
        if np.ptp(sizes[1:]) or not (named or (whole and any(each.missing.any() for each in table.columns.values()))):
            continue
        rows = np.argsort(copy, kind="stable")
        others = [each for each in table.without(name).columns.values() if np.ptp(numbered(each))]
        copies = np.array([numbered(each)[rows[sizes[0] :]].reshape(-1, sizes[1]) for each in others])
        if not len(copies) or (differs := np.ptp(copies, axis=1) > 0).all(1).all():
            continue
        original = np.array([each.missing[rows[: sizes[0]]] for each in others])
        if not differs.any(1).all() if named else differs.any() and original[differs].all():
            return name
    return None


def as_imputed(sheet: Sheet, name: str) -> Sheet:
    """Without the original, which is copy 0."""
    column = sheet.table.columns[name]
    sheet.refuse(column.missing, name, "Every row needs the number of its copy.")
    kept = column.values != 0 if column.kind == "number" else np.ones(len(column), dtype=bool)
    sizes = np.unique(column.values[kept], return_counts=True)[1]
    if len(sizes) < 2 or np.ptp(sizes):
        has = f"copies of {sizes.min():,} to {sizes.max():,} rows" if len(sizes) > 1 else "fewer than two copies"
        raise DecideError(f"`{name}` makes {has}.", "It takes two or more imputed copies, each of every case.")
    return replace(sheet.take(kept), imputations=name)


def refuse_repeated_rows(data: Dataset, sheet: Sheet, follow_up: FollowUp, people: Vector | None) -> None:
    """Kaplan-Meier weights would misread a person's spells or visits. Two eyes, each with its own time, are fine."""
    if people is None or not (named := cluster_columns(data, sheet)):
        return
    person, times = numbered(people), follow_up.times(sheet)[sheet.kept_rows]
    rows = np.lexsort([times, person])
    rows = rows[(person[rows] >= 0) & ~np.isnan(times[rows])]
    same = np.diff(person[rows]) == 0
    earlier, later = rows[:-1][same], rows[1:][same]
    if not len(later):
        return
    time, who = follow_up.time.text, as_code(named[0])
    for name in sheet.table.columns:
        start = sheet.column(name)
        if start.kind == "number" and (start.values[later] == times[earlier]).all() and (start.values < times).all():
            raise DecideError(
                f"Each row is a spell from `{name}` to `{time}`, and the end of a spell is not the end of follow-up.",
                f"It takes a row for each {who}, with the predictors as they were at first, the last `{time}`, and"
                " whether the event came then.",
            )
    _, first, visits = np.unique(person[rows], return_index=True, return_counts=True)
    one_time_each = (times[earlier] == times[later]).all() and np.ptp(visits) and np.ptp(times[rows])
    if one_time_each and np.corrcoef(visits, times[rows[first]])[0, 1] * len(visits) ** 0.5 > _CLEARLY:
        raise DecideError(
            f"People with a longer `{time}` have more rows, so the survivors would count most.",
            f"Keep each one's first visit, as with `collapse by {who} with first`.",
        )
