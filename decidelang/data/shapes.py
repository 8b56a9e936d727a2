"""Recognising a file whose rows are not cases, so that a message can name the statement that reshapes it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from decidelang.core.errors import DecideError, UnknownName
from decidelang.core.table import Table
from decidelang.core.vector import MISSING, Array, folded
from decidelang.core.words import as_code
from decidelang.data.clusters import cluster_columns
from decidelang.data.dataset import Dataset
from decidelang.data.extraction import holds_studies
from decidelang.language.coding import try_yes_no
from decidelang.language.grouping import crossed, ranks

NAMES_OCCASIONS = re.compile(
    r"redcap \w.*|((study|visit|event|sample) )?(event|visit|occasion|time ?point|wave|phase|period|session|form"
    r"|instrument|instance|day|week|month|row|date)( (name|label|type|id|no|nr|num|number))?"
)
_NAMES_TESTS = re.compile(r"(lab ?|lb)?(test|assay|analyte|analysis|param(eter)?|investigation) ?(name|code|cd)?")
_NAMES_RESULTS = re.compile(r".*(result|value|rating|score|response|answer|orres|stresc).*")
_JUDGE = "judge|rater|reader|expert|observer|assessor|reviewer|coder"
_NAMES_JUDGES = re.compile(rf"({_JUDGE}|respondent) ?(id|no|name)?|response ?id")
_STEMS_OF_JUDGES = re.compile(rf"j|r|{_JUDGE}")
_ROWS_LOOKED_AT = 5000
_SHORTEST_SERIES = 5


def words_of(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()


def remarks_on_shape(data: Dataset) -> Iterator[str]:
    """For a file just loaded that says by its column names that it has a row a test, or an event."""
    table = data.fitting.table
    if pivot := by_test(data):
        yield f"A row is one test, not one person. For a column a test: `{pivot}`."
    elif table.find("redcap_event_name") or table.find("redcap_repeat_instance"):
        key = as_code(next(iter(table.columns)))
        yield f"A row is one event, not one person. For a row a person: `collapse by {key}`."


def by_test(data: Dataset) -> str:
    """The `pivot_wider` for a table with a column that names tests; or nothing."""
    for name, column in data.fitting.table.columns.items():
        named = column.kind == "text" and not (column.scale or column.doubt) and _NAMES_TESTS.fullmatch(words_of(name))
        # A column called `test` more often holds one test's results.
        if named and try_yes_no(column) is None and (pivot := _widening(data, name)):
            return pivot
    return ""


def advice_on(error: UnknownName, verb: str, data: Dataset) -> str:
    """A remedy for a name that is no column because the table has the other shape; or nothing."""
    if (table := data.fitting.table).find(error.name):
        return ""
    for name, column in table.columns.items():
        if folded(error.name) in map(folded, column.levels[:_ROWS_LOOKED_AT]) and (pivot := _widening(data, name)):
            return f"It is a value of `{name}`. Give each its own column first: `{pivot}`."
    series = max((list(run) for stem, run in groupby(table.columns, _stem) if stem is not None), key=len, default=[])
    if verb in ("judges", "join") and len(series) >= _SHORTEST_SERIES:
        return f"{error.remedy} If a row is a judge and a column a case, stack them first: `{_lengthening(series)}`."
    return ""


def refuse_judges_in_rows(table: Table, ratings: Sequence[str]) -> None:
    """Columns are taken for judges only if no column says that the rows are."""
    if len(ratings) < 2 or _STEMS_OF_JUDGES.fullmatch(words_of(_stem(ratings[0]) or "")):
        return
    for name, column in table.columns.items():
        if name not in ratings and _NAMES_JUDGES.fullmatch(words_of(name)) and ranks(column).max() == len(table) - 1:
            judge = as_code(name)
            raise DecideError(
                f"Each row has a `{name}` of its own, so the rows seem to be the judges and these columns the cases.",
                f"Write `{_lengthening(ratings)}`, then `judges rating by {judge} of case`. If each row is a case "
                f"after all, add `of {judge}`.",
            )


def _possible_keys(data: Dataset) -> list[tuple[str, ...]]:
    person = cluster_columns(data, data.fitting)
    return [person] if person else [(name,) for name in list(data.fitting.table.columns)[:3]]


def _widening(data: Dataset, names: str) -> str:
    """The `pivot_wider` for a table in which each person has about one row for each value of `names`."""
    if holds_studies(table := data.fitting.table.take(slice(_ROWS_LOOKED_AT))):
        return ""
    kinds = ranks(table.columns[names])
    for keys in _possible_keys(data):
        people, firsts = crossed([ranks(table.columns[key]) for key in keys])
        pairs = len(crossed([people, kinds])[1])
        if names not in keys and pairs >= max(1.3 * len(firsts), len(table) / 3) and len(firsts) > kinds.max() / 10:
            others = [name for name in table.columns if name != names and name not in keys]
            varying = [name for name in others if len(crossed([people, ranks(table.columns[name])])[1]) > len(firsts)]
            results = [name for name in varying if _NAMES_RESULTS.fullmatch(words_of(name))]
            for value in results[:1] or varying[-1:]:
                return f"pivot_wider {as_code(value)} names {as_code(names)} by {' '.join(map(as_code, keys))}"
    return ""


def _lengthening(columns: Sequence[str]) -> str:
    return f"pivot_longer {as_code(columns[0])} to {as_code(columns[-1])} names case values rating"


def _stem(name: str) -> str | None:
    """What comes before the number that ends a name such as Q12."""
    return name.rstrip("0123456789") if name[-1:].isdigit() else None


def refuse_scattered(data: Dataset, name: str, tested: Array, known: Array) -> None:
    """A test that is never on the same row as the outcome, though the same people have both."""
    for keys in _possible_keys(data) if tested.any() and not (tested & known).any() else ():
        people = crossed([ranks(data.fitting.table.column(key)) for key in keys])[0]
        first, second = (np.unique(people[rows & (people != MISSING)]) for rows in (tested, known))
        if len(np.intersect1d(first, second)) > max(1, min(len(first), len(second)) / 2):
            raise DecideError(
                f"`{name}` and the outcome are on different rows of each `{keys[0]}`, never on the same one.",
                f"Make one row of each first: `collapse by {' '.join(map(as_code, keys))}`.",
            )
