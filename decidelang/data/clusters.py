"""Which rows are of one person, and of which reader or imputed copy, as the script says or as the data show."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, Vector
from decidelang.core.words import as_code, listing
from decidelang.data.dataset import Dataset, FollowUp, Sheet
from decidelang.engine.cases import Column, content_order
from decidelang.language.coding import comparable_text, try_yes_no
from decidelang.language.grouping import crossed, is_id, ranks
from decidelang.stats.rows import distinct_rows

FEWEST_REPEATED, _FEWEST_READ = 10, 15
_ROWS_EXAMINED, _MOST_ROWS_A_PERSON = 4000, 12
_MOST_IDS_EXAMINED, _MOST_PLACES, _MOST_COPIES = 2000, 200, 1000
_CLEARLY = 3
_PERSON = "patient|subject|participant|person|respondent|individual|subj"
_OR_A_MEASUREMENT = "pt|pid|name"
_LABEL = "id|identifier|no|nr|num|number|code|key"
_NAMES_PEOPLE = re.compile(
    rf"id|uid|mrn|{_PERSON}|case|record|{_OR_A_MEASUREMENT}|(pt|pat|sub|study|child|infant|woman|mother|client|donor|animal)({_LABEL})"
    rf"|(?!pt).*({_PERSON}|case|record)({_LABEL}|name)|({_LABEL})({_PERSON}|case|record|pt)|(hospital|nhs|chart)(no|num|number)"
)
_NAMES_PLACES = re.compile(
    r"(study|trial)?(site|cent(er|re|ro)|zentrum|clinic|hospital|facility|practice|ward|school|village|district|city"
    rf"|region|country|cohort|study|trial)(name|{_LABEL})?"
)
_NAMES_READERS = re.compile(
    rf"(reader|rater|observer|radiologist|pathologist|sonographer|endoscopist|grader|judge)(name|{_LABEL})?"
)
_NAMES_IMPUTATIONS = re.compile(rf"(mi)?(imputation|impute|imp)({_LABEL})?|mim|mj|mi")
_found: WeakKeyDictionary[Table, tuple[str, ...]] = WeakKeyDictionary()
_suspected: WeakKeyDictionary[Table, dict[str, list[str]]] = WeakKeyDictionary()


def cluster_columns(data: Dataset, sheet: Sheet) -> tuple[str, ...]:
    """The columns that together name a row's cluster; none if the rows are independent.

    A validation file goes by what was said of the first, unless something was said of it too.
    """
    table = sheet.table
    stated = data.fitting.cluster if sheet.cluster is None else sheet.cluster
    if stated == "" or (data.across and data.clusters_are_centres):
        return ()
    if stated and (name := table.find(stated)):
        return (name,)
    if data.judging.case and (name := table.find(data.judging.case)) and _repeated(ranks(table.columns[name])):
        return (name,)
    if table not in _found:
        _found[table] = _shown_by(table)
    return _found[table] or ((sheet.source_row,) if sheet.source_row else ())


def clusters_of(data: Dataset, sheet: Sheet) -> Vector | None:
    """The cluster of each kept row."""
    columns = [sheet.table.columns[name] for name in cluster_columns(data, sheet)]
    if not columns and sheet.imputations:
        place = np.argsort(np.argsort(copy := _numbered(sheet.table.columns[sheet.imputations]), kind="stable"))
        return sheet.kept(Vector.of(place % np.count_nonzero(copy == 0)))
    if len(columns) < 2:
        return sheet.kept(columns[0]) if columns else None
    both = crossed([_numbered(columns[0]), _numbered(columns[1]) + 1])[0]
    return sheet.kept(Vector("number", np.where(both < 0, np.nan, both)))


def names_people(column: str) -> bool:
    return bool(_NAMES_PEOPLE.fullmatch(letters(column)))


def _readers_by_name(table: Table) -> dict[str, Array]:
    return {name: _numbered(each) for name, each in table.columns.items() if _NAMES_READERS.fullmatch(letters(name))}


def _read_by_several(case: Array, reader: Array, equally_often: bool = False) -> bool:
    """Whether most cases have several readers."""
    pair, firsts = crossed([case, reader])
    readers = np.bincount(case[firsts])
    most = np.count_nonzero(readers > 1) > np.count_nonzero(readers) / 2
    return bool(most and not (equally_often and np.ptp(np.bincount(pair[pair >= 0]))))


def _read_by_each(table: Table) -> tuple[str, ...]:
    """Beside a column named for readers, one each of whose values they all meet equally often, if at all."""
    for reader in _readers_by_name(table).values():
        for name, column in table.columns.items():
            is_case = _could_be_ids(column) and not column.missing.any() and _repeated(ranks(column)) > _FEWEST_READ
            if is_case and _read_by_several(ranks(column), reader, equally_often=True):
                return (name,)
    return ()


def _shown_by(table: Table) -> tuple[str, ...]:
    """Of several columns that name people and repeat, the one that makes the fewest clusters."""
    found = []
    for name, column in table.columns.items():
        if not names_people(name) or (np.diff(column.values) > 0).all() or not _could_be_ids(column):
            continue
        ids, columns = _numbered(column), [name]
        if _repeats(ids) and (place := _restarts_at(table, name, ids)):
            ids, columns = crossed([ids, _numbered(table.columns[place]) + 1])[0], [name, place]
        if _repeats(ids) and not _in_doubt(table, name, ids):
            found.append((int(ids.max()), tuple(columns)))
    return min(found)[1] if found else _read_by_each(table)


def _in_doubt(table: Table, name: str, ids: Array) -> bool:
    """`PT` is also a prothrombin time, a `name` may be a test's, and a hospital's number is not always a patient's."""
    if letters(name) == "name" and not _few_rows_each(ids):
        return True
    if not re.fullmatch(rf"{_OR_A_MEASUREMENT}|hospital.*", letters(name)):
        return False
    known = ids[ids >= 0]
    equally_many, together = not np.ptp(np.bincount(known)), np.count_nonzero(np.diff(known)) == ids.max()
    return not (equally_many or together or _shared_within(_codes(table), name))


def _few_rows_each(ids: Array) -> bool:
    return bool(len(ids) <= _MOST_ROWS_A_PERSON * (ids.max() + 1))


def _could_be_ids(column: Vector) -> bool:
    values = column.values[~column.missing]
    return not column.scale and column.kind != "logical" and bool((values == values.round()).all())


def _repeats(ids: Array) -> bool:
    """More than a few slips would explain."""
    rows, repeated = np.bincount(ids[ids >= 0]), _repeated(ids)
    return repeated >= FEWEST_REPEATED or (repeated > 2 and rows[rows > 1].sum() > len(ids) / 2)


def _codes(table: Table) -> dict[str, Array]:
    return {name: _numbered(column.take(slice(_ROWS_EXAMINED))) for name, column in table.columns.items()}


def _shared_within(codes: dict[str, Array], name: str) -> list[str]:
    """The columns that never differ between rows with one value of `name`, beyond chance, and do not merely band it."""
    ids = codes[name]
    rows = np.argsort(ids, kind="stable")[np.count_nonzero(ids < 0) :]
    same, shared = np.diff(ids[rows]) == 0, []
    for other, values in codes.items():
        if other != name and not (steps := np.diff(values[rows]))[same].any() and steps.min() < 0 < steps.max():
            by_chance = ((np.bincount(values + 1) / len(values)) ** 2).sum() ** same.sum()
            shared += [other] if by_chance < 1e-6 else []
    return shared


def with_people_settled(data: Dataset, sheet: Sheet, measured: Collection[str]) -> Sheet:
    """Where nothing says which column names the people, one that the question has `measured` is not taken to.

    Stop where a column that is not named for people repeats as they would.
    """
    if sheet.cluster is not None or data.fitting.cluster is not None:
        return sheet
    if (guessed := cluster_columns(data, sheet)) or sheet.weights or sheet.imputations:
        return replace(sheet, cluster="") if guessed and guessed[0] in measured else sheet
    if (table := _as_loaded(data, sheet)) not in _suspected:
        possible = [name for name, each in table.columns.items() if _could_be_ids(each.take(slice(_ROWS_EXAMINED)))]
        codes = _codes(table) if possible else {}
        repeating = (name for name in possible if _few_rows_each(codes[name]) and _repeats(codes[name]))
        _suspected[table] = {name: _shared_within(codes, name) for name in repeating}
    for name, shared in _suspected[table].items():
        if name not in measured and len(shared) > 1:
            verb = "load" if sheet.fitted_on is None else "validate"
            raise DecideError(
                f"Rows of {sheet.name} with the same `{name}` also have the same {listing(shared, most=3)}, as one"
                " person's rows would.",
                f"If they are one person's, add `cluster {as_code(name)}` to `{verb}`. If not, add `cluster none`.",
            )
    return sheet


def _restarts_at(table: Table, name: str, ids: Array) -> str | None:
    """A column at each of whose values the same ids are given out again, to other people.

    A visit looks much like a site, as each has an id once. So the column must be named as a place, or give out runs of
    ids of unequal length; and rows that share an id across it must be no more alike than their neighbours.
    """
    rows = np.flatnonzero((ids >= 0) & (ids < _MOST_IDS_EXAMINED))
    others = {other: _numbered(column.take(rows)) for other, column in table.columns.items() if other != name}
    for other, places in others.items():
        if places.min() < 0 or not 0 < places.max() < _MOST_PLACES:
            continue
        first = distinct_rows([(ids[rows], _MOST_IDS_EXAMINED), (places, _MOST_PLACES)])[0]
        person, place = ids[rows[first]], places[first]
        sizes, last = np.bincount(place), np.zeros(place.max() + 1, dtype=int)
        np.maximum.at(last, place, person)
        unequal_runs = len(first) == len(rows) and (last + 1 == sizes).all() and np.ptp(sizes)
        if (_NAMES_PLACES.fullmatch(letters(other)) or unequal_runs) and _repeated(person):
            rest = [values[first] for each, values in others.items() if each != other]
            if not _alike(person, place, rest):
                return other
    return None


def _alike(person: Array, place: Array, columns: list[Array]) -> bool:
    """A sign test, on any column, of an id's row against the next id's, which allows for files sorted by something.

    The rows are in order of id. A column that never differs within an id takes less to believe.
    """
    one = np.flatnonzero(person[:-1] == person[1:])
    one = one[np.lexsort([person[one], place[one + 1], place[one]])]
    for values in columns:
        own, next_ids = (np.abs(values[one] - values[other]) for other in (one + 1, np.roll(one + 1, 1)))
        signs = np.sign(next_ids - own)
        if signs.sum() > (3 if own.any() else 2) * np.sqrt(np.count_nonzero(signs)):
            return True
    return False


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _numbered(column: Vector) -> Array:
    """Each row's place among the column's values in order, shorter texts first; -1 where it has none."""
    if column.kind != "text":
        return ranks(column)
    codes, firsts = crossed([ranks(column)])
    lengths = [len(column.levels[level]) for level in column.values[firsts].tolist()]
    return np.append(np.argsort(np.argsort(lengths, kind="stable")), MISSING)[codes]


def _repeated(ids: Array) -> int:
    return int(np.count_nonzero(np.bincount(ids[ids >= 0]) > 1))


def reader_column(data: Dataset, sheet: Sheet) -> str | None:
    """As `readers` or `judges` said; or else one named for readers, of whom most cases have several."""
    table, stated = sheet.table, data.fitting.readers if sheet.readers is None else sheet.readers
    if stated == "" or sheet.imputations or sheet.told_apart_by:
        return None
    if name := table.find(stated or data.judging.judge or ""):
        return name if stated or cluster_columns(data, sheet) not in ((), (name,)) else None
    for name, reader in _readers_by_name(table).items():
        cases = None if name in cluster_columns(data, sheet) else clusters_of(data, sheet.all_kept())
        if cases is not None and _read_by_several(_numbered(cases), reader):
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
        named, whole = _NAMES_IMPUTATIONS.fullmatch(letters(name)), sizes[0] == sizes[1] > 1
        if np.ptp(sizes[1:]) or not (named or (whole and any(each.missing.any() for each in table.columns.values()))):
            continue
        rows = np.argsort(copy, kind="stable")
        others = [each for each in table.without(name).columns.values() if np.ptp(_numbered(each))]
        copies = np.array([_numbered(each)[rows[sizes[0] :]].reshape(-1, sizes[1]) for each in others])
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
    person, times = _numbered(people), follow_up.times(sheet)[sheet.kept_rows]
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


def kinds_of_row(data: Dataset, sheet: Sheet) -> tuple[Array, int]:
    """A number for each kept row, shared by rows that are equal in every column of the file but a serial number.

    Folds are dealt in this order, so no order of the rows or columns, no name and nothing that is declared changes
    them.
    """
    if sheet.told_apart_by:
        return Column.of(_plainly(sheet.column(sheet.told_apart_by))).key
    table = _as_loaded(data, sheet)
    named = (name for name in table.columns if name != sheet.weights and not _is_serial(name, table.columns[name]))
    vectors = [_plainly(sheet.kept(table.columns[name])) for name in named]
    columns = (Column.of(vectors[place]).key for place in content_order(vectors, sheet.counts()))
    first, kind = distinct_rows(chain([(np.zeros(int(sheet.chosen.sum()), dtype=np.int32), 1)], columns))
    return kind, len(first)


def _as_loaded(data: Dataset, sheet: Sheet) -> Table:
    return data.lineage.as_loaded if sheet.fitted_on is None else sheet.table


def _is_serial(name: str, column: Vector) -> bool:
    in_turn = column.kind == "number" and np.ptp(column.values) == len(column) - 1
    return (in_turn or names_people(name) or (column.kind == "text" and not column.scale)) and is_id(column)


def _plainly(column: Vector) -> Vector:
    """However yes and no, or letter case, are spelt."""
    if column.kind == "text" and not column.doubt:
        results = try_yes_no(column)
        column = comparable_text(column) if results is None else Vector("logical", results)
    return column.ranked()
