"""Which rows belong to one person, as the script says or as the data show."""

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
from decidelang.data.dataset import Dataset, Sheet
from decidelang.data.lineage import Lineage
from decidelang.engine.cases import Column, content_order
from decidelang.language.coding import comparable_text, try_yes_no
from decidelang.language.grouping import crossed, is_id, ranks
from decidelang.stats.rows import distinct_rows

FEWEST_REPEATED, _FEWEST_READ = 10, 15
_ROWS_EXAMINED, _MOST_ROWS_A_PERSON = 4000, 12
_MOST_IDS_EXAMINED = 2000
_MOST_PLACES = 200
_PERSON = "patient|subject|participant|person|respondent|individual|subj"
_OR_A_MEASUREMENT = "pt|pid|name"
LABEL = "id|identifier|no|nr|num|number|code|key"
_NAMES_PEOPLE = re.compile(
    rf"id|uid|mrn|{_PERSON}|case|record|{_OR_A_MEASUREMENT}|(pt|pat|sub|study|child|infant|woman|mother|client|donor|animal)({LABEL})"
    rf"|(?!pt).*({_PERSON}|case|record)({LABEL}|name)|({LABEL})({_PERSON}|case|record|pt)|(hospital|nhs|chart)(no|num|number)"
)
_NAMES_PLACES = re.compile(
    r"(study|trial)?(site|cent(er|re|ro)|zentrum|clinic|hospital|facility|practice|ward|school|village|district|city"
    rf"|region|country|cohort|study|trial)(name|{LABEL})?"
)
_NAMES_READERS = re.compile(
    rf"(reader|rater|observer|radiologist|pathologist|sonographer|endoscopist|grader|judge)(name|{LABEL})?"
)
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
        place = np.argsort(np.argsort(copy := numbered(sheet.table.columns[sheet.imputations]), kind="stable"))
        return sheet.kept(Vector.of(place % np.count_nonzero(copy == 0)))
    if len(columns) < 2:
        return sheet.kept(columns[0]) if columns else None
    both = crossed([numbered(columns[0]), numbered(columns[1]) + 1])[0]
    return sheet.kept(Vector("number", np.where(both < 0, np.nan, both)))


def names_people(column: str) -> bool:
    return bool(_NAMES_PEOPLE.fullmatch(letters(column)))


def names_readers(column: str) -> bool:
    return bool(_NAMES_READERS.fullmatch(letters(column)))


def read_by_several(case: Array, reader: Array, equally_often: bool = False) -> bool:
    """Whether most cases have several readers."""
    pair, firsts = crossed([case, reader])
    readers = np.bincount(case[firsts])
    most = np.count_nonzero(readers > 1) > np.count_nonzero(readers) / 2
    return bool(most and not (equally_often and np.ptp(np.bincount(pair[pair >= 0]))))


def _read_by_each(table: Table) -> tuple[str, ...]:
    """Beside a column named for readers, one each of whose values they all meet equally often, if at all."""
    for reader in (numbered(column) for name, column in table.columns.items() if names_readers(name)):
        for name, column in table.columns.items():
            is_case = _could_be_ids(column) and not column.missing.any() and _repeated(ranks(column)) > _FEWEST_READ
            if is_case and read_by_several(ranks(column), reader, equally_often=True):
                return (name,)
    return ()


def _shown_by(table: Table) -> tuple[str, ...]:
    """Of several columns that name people and repeat, the one that makes the fewest clusters."""
    found = []
    for name, column in table.columns.items():
        if not names_people(name) or (np.diff(column.values) > 0).all() or not _could_be_ids(column):
            continue
        ids, columns = numbered(column), [name]
        if _repeats(ids) and (place := _restarts_at(table, name, ids)):
            ids, columns = crossed([ids, numbered(table.columns[place]) + 1])[0], [name, place]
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
    rows = np.bincount(ids[ids >= 0])
    return _repeated(ids) >= FEWEST_REPEATED or (_repeated(ids) > 2 and rows[rows > 1].sum() > len(ids) / 2)


def _codes(table: Table) -> dict[str, Array]:
    return {name: numbered(column.take(slice(_ROWS_EXAMINED))) for name, column in table.columns.items()}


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
    others = {other: numbered(column.take(rows)) for other, column in table.columns.items() if other != name}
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


def numbered(column: Vector) -> Array:
    """Each row's place among the column's values in order, shorter texts first; -1 where it has none."""
    if column.kind != "text":
        return ranks(column)
    codes, firsts = crossed([ranks(column)])
    lengths = [len(column.levels[level]) for level in column.values[firsts].tolist()]
    return np.append(np.argsort(np.argsort(lengths, kind="stable")), MISSING)[codes]


def _repeated(ids: Array) -> int:
    return int(np.count_nonzero(np.bincount(ids[ids >= 0]) > 1))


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
    return Lineage.of(data).as_loaded if sheet.fitted_on is None else sheet.table


def _is_serial(name: str, column: Vector) -> bool:
    in_turn = column.kind == "number" and np.ptp(column.values) == len(column) - 1
    return (in_turn or names_people(name) or (column.kind == "text" and not column.scale)) and is_id(column)


def _plainly(column: Vector) -> Vector:
    """However yes and no, or letter case, are spelt."""
    if column.kind == "text" and not column.doubt:
        results = try_yes_no(column)
        column = comparable_text(column) if results is None else Vector("logical", results)
    return column.ranked()
