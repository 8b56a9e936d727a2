"""A review's extraction sheet: which columns hold the counts, which study each row is, and which rows are sums."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector, cell_text, folded
from decidelang.data.clusters import letters
from decidelang.language.coding import labelled, says_nothing_new

COUNTS = {"tp": "true positives", "fp": "false positives", "fn": "false negatives", "tn": "true negatives"}
_SPELT_OUT = re.compile(r"\b(?:(t)rue|(f)alse) ?(?:(p)os(?:itive)?s?|(n)eg(?:ative)?s?)\b")
_FILLERS = {"n", "no", "nr", "num", "number", "of", "count", "counts", "total", "results", "cases", "patients"}
_NAMES_STUDY = re.compile(
    r"(stud(y|ies?)|trial|paper|article|publication|(first)?authors?|citation)(and)?(id|name|label|no|number|year)?"
    r"|studlab|pmid|doi"
)
_MAY_NAME_STUDY = re.compile(r"id|names?|ref(erence)?(id|name|label|no|number)?")
_NAMES_YEAR = re.compile(r"(pub(lication)?|study)?year(ofpublication)?")
_CITATION = re.compile(
    r"[^\W\d]{2}\D*(?:(?:19|20)\d\d(?!\d)|\bet al\b)|(?:s|study|trial|ref|nct)\W*\d+\b", re.IGNORECASE
)
_TOTAL = re.compile(
    r"\W*((grand |sub-?)?totals?|overall|all studies|all$|sum|summary|pooled|combined)\b", re.IGNORECASE
)


def count_columns(table: Table, word: str) -> list[str]:
    """Those whose heading is `tp`, say, in any of the ways in which it is written: "True Positive (TP)", "TP, n"."""

    def words(name: str) -> set[str]:
        spaced = re.sub(r"[^\w%]+|_", " ", name.casefold())
        found = _SPELT_OUT.sub(lambda match: "".join(filter(None, match.groups())), spaced).split()
        return {each.removesuffix("s") for each in found if each not in _FILLERS} - set("abcd")

    return [name for name in table.columns if words(name) == {word}]


def holds_studies(table: Table) -> bool:
    return all(count_columns(table, word) for word in COUNTS)


class Naming(NamedTuple):
    """Each row's name, and a key that is the same for rows of one study. `column` is empty if none names them.

    A row that `continues` has no name of its own, and takes that of the row above.
    """

    column: str
    names: list[str]
    keys: Array
    continues: Array

    def filled_down(self, values: Array) -> Array:
        """A study's own figure, such as its year, may be given once with its name."""
        given = ~(self.continues & np.isnan(values))
        return np.asarray(values[np.maximum.accumulate(np.arange(len(values)) * given)])


def naming_of(table: Table, rows: Array, people: Array, groups: Array, column: str | None = None) -> Naming:
    """`rows` are their numbers in the file, `people` (rows, 2) their sizes, and `groups` their groups under `by`."""
    column = column or _naming_column(table, people, groups)
    if not column:
        return Naming("", [f"row {row}" for row in rows.tolist()], rows.astype(str), np.zeros(len(rows), dtype=bool))
    given = _cells(table.columns[column])
    years = next((_cells(table.columns[name]) for name in table.columns if _NAMES_YEAR.fullmatch(letters(name))), None)
    names: list[str] = []
    for place, (row, text) in enumerate(zip(rows.tolist(), given)):
        year = years[place] if years and years[place] not in text else ""
        own = f"{f'{column} ' if text.isdigit() else ''}{text} {year}".strip()
        names.append(own if text else names[-1] if names else f"row {row}")
    # "Ash 2011, cut-off 5" and "Ash 2011, cut-off 10" are one study if they have the same people.
    first: dict[object, str] = {}
    keys = [
        first.setdefault((letters(cited[0]), *size), folded(name)) if (cited := _CITATION.match(name)) else folded(name)
        for name, size in zip(names, people.tolist())
    ]
    return Naming(column, names, np.array(keys), np.array([not text for text in given]))


def _naming_column(table: Table, people: Array, groups: Array) -> str:
    """The likeliest: by its heading, by values that read as citations, and by its repeats having the same sizes."""
    sizes, evidence, leading = list(map(tuple, people.tolist())), {}, True
    for place, (name, vector) in enumerate(table.columns.items()):
        headed = bool(_NAMES_STUDY.fullmatch(letters(name)))
        may_name = bool(_MAY_NAME_STUDY.fullmatch(letters(name)))
        if not (headed or may_name or vector.kind == "text" or place == 0) or not any(given := _cells(vector)):
            continue
        values = [folded(given[row]) for row in np.maximum.accumulate(np.arange(len(given)) * np.array(given, bool))]
        distinct, own = len(set(values)), len(set(zip(values, sizes)))
        same_people = 2 * (len(values) - own) > len(values) - distinct and len(set(sizes)) > 2
        cited = 2 * sum(bool(_CITATION.match(value)) for value in set(values)) > distinct
        once_a_group = vector.kind == "text" and len(set(zip(values, groups.tolist()))) == len(values)
        may_name &= 2 * distinct >= len(values)
        known_twice, comes_first = same_people and (headed or cited), leading and once_a_group
        evidence[name] = known_twice, headed, cited, same_people, may_name, comes_first
        leading &= vector.kind != "text" or distinct <= len(set(groups.tolist()))
    return max((name for name in evidence if any(evidence[name])), key=evidence.__getitem__, default="")


def _cells(vector: Vector) -> list[str]:
    cells = labelled(vector).cells()
    return ["" if blank else cell_text(cell).strip() for cell, blank in zip(cells, says_nothing_new(vector))]


def named_as_totals(names: Sequence[str]) -> Array:
    return np.array([bool(_TOTAL.match(name)) and not _CITATION.match(name) for name in names])


def given_once(table: Table, continues: Array) -> list[str]:
    """The columns that are filled in only on a study's first row."""
    blanks = {name: says_nothing_new(vector) for name, vector in table.columns.items()} if continues.any() else {}
    leads = np.append(continues[1:], False) & ~continues
    return [name for name, blank in blanks.items() if blank[continues].all() and not blank[leads].all()]


def sum_rows(table: Table, counts: Array, names: Sequence[str], keys: Array) -> dict[int, Array]:
    """Each row whose four `counts` are those of other rows added up, with a mask of those rows.

    They are a run just above or below it, all the others, or all that share a word in some column. Among many small
    studies two can add up to a third by chance, so that takes a label unlike a study's, or one study's name on all.
    """
    found: dict[int, Array] = {}
    places, left, repeats = np.arange(len(counts)), counts.sum(1) > 0, Counter(keys.tolist())
    texts = (vector.values for vector in table.columns.values() if vector.kind == "text")
    kinds = [codes == code for codes in texts for code in np.flatnonzero(np.bincount(codes + 1)[1:] > 1)]
    for row in np.argsort(counts.sum(1), kind="stable").tolist():
        others = left & (places != row)
        below = np.vstack([np.zeros(4), np.cumsum(counts * others[:, None], 0)])
        ends = np.flatnonzero((np.abs(below - below[row]) == counts[row]).all(1))
        runs = [(places >= min(row, end)) & (places < max(row, end)) for end in ends]
        sets = np.array([*runs, *kinds, others]) & others
        unlike_a_study = repeats[keys[row]] > 2 or not any(map(str.isdigit, names[row]))
        matches = (sets @ counts == counts[row]).all(1) & (sets.sum(1) >= (2 if unlike_a_study else 3))
        if matches.any():
            found[row], left[row] = sets[matches.argmax()], False
    return found
