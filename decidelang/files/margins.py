"""Tell a table's rows from the titles above it and the notes and totals below it."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from decidelang.files.column import NUMBER_GAPS
from decidelang.files.numerals import is_figure, numeral
from decidelang.files.subtotals import COUNTS, SPREADS, TOTALS

MOST_TITLES = 60
MOST_NOTES = 40
NUMBER = "0"
_TOTAL = re.compile(
    r"(?:(?:grand |column )?totals?|sums?|means?|averages?|median|gesamt|summe|mittelwert|totaal|totale|moyenne)"
    r" ?(?:\(.*\))?[:=]?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(rf"(?:{TOTALS}|{COUNTS}|{SPREADS}|q[13]) ?(?:\(.*\))?[:=]?", re.IGNORECASE)
_UNLIKE_A_CATEGORY = re.compile(r"(?:avg|sd|std\.? ?dev\.?|min(?:imum)?|max(?:imum)?|count) ?[:=]?|n ?[=:]", re.I)
_LONGEST_CODE = 3
_LABELLED_NOTE = re.compile(r"(?:notes?|sources?) ?:", re.IGNORECASE)
_REMARK = re.compile(r"[#*†‡©(]|[-`=_]{3}|(?:notes?|sources?|end)\b|.*[^\W\d] ?[:=]", re.IGNORECASE)


class SheetRow(NamedTuple):
    """A row that is not empty: its position in the sheet, and its cells that are not blank by column."""

    position: int
    cells: dict[int, str]

    @property
    def first(self) -> str:
        return next(iter(self.cells.values()))


def shape(cell: str) -> str:
    """What a cell has in common with others of its column: all numbers are alike, and so are P01 and P17."""
    if not cell.strip("+-"):
        return "+"
    return NUMBER if is_figure(cell) else re.sub(r"\d+", "9", cell.casefold())


class Profile:
    """What the cells of each column look like in some rows."""

    def __init__(self, rows: list[SheetRow]) -> None:
        self._shapes: dict[int, Counter[str]] = defaultdict(Counter)
        for row in rows:
            for column, cell in row.cells.items():
                if cell.casefold() not in NUMBER_GAPS:
                    self._shapes[column][shape(cell)] += 1

    def count(self, column: int, cell: str) -> int:
        return self._shapes[column][shape(cell)]

    def holds_numbers(self, column: int) -> bool:
        return 2 * self._shapes[column][NUMBER] > self._shapes[column].total()

    def is_too_wordy(self, column: int, cell: str) -> bool:
        usual = [len(known.split()) for known in self._shapes[column]]
        return bool(usual) and len(cell.split()) > max(usual) + 1 + self.holds_free_text(column)

    def holds_free_text(self, column: int) -> bool:
        return not self.holds_numbers(column) and 2 * len(self._shapes[column]) >= self._shapes[column].total()


def find_header(rows: list[SheetRow]) -> tuple[SheetRow, bool]:
    """The likeliest row of column names among a sheet's first rows, and whether it does look like names."""
    rows = [row for row in rows if not row.first.startswith("#") or len(row.cells) >= len(rows[-1].cells)]
    profile = Profile(rows)
    copies = Counter(_folded(row) for row in rows)

    def values(row: SheetRow) -> list[str]:
        """The row's cells that look like data: numbers, and whatever recurs in their column."""
        alike = copies[_folded(row)]
        if alike > 1 and 4 * alike > len(rows) and not any(map(profile.holds_numbers, row.cells)):
            alike = 1
        return [cell for at, cell in row.cells.items() if shape(cell) == NUMBER or profile.count(at, cell) > alike]

    usual = median_low([len(row.cells) for row in rows if len(row.cells) > 1] or [1])
    if len(rows[0].cells) == 1 and _mostly_single(rows[-5:]) and _mostly_single(rows):
        usual = 1
    wide = [row for row in rows if 2 * len(row.cells) > usual]
    best, run = wide[0], 0
    for above, row in pairwise(wide[:MOST_TITLES]):
        if values(row):
            run += len(row.cells) >= usual
            if run >= 3:
                break
        elif row is not wide[-1] and _folded(row) != _folded(best):
            widest = max(len(earlier.cells) for earlier in wide if earlier.position < row.position)
            set_apart = _set_apart(row, above) or best.first.endswith(":")
            labels_numbers = set_apart and any(map(_below(row, rows).holds_numbers, row.cells))
            followed_by_data = any(values(later) for later in wide[wide.index(row) + 1 :][:2])
            if followed_by_data and len(row.cells) + (labels_numbers or (set_apart and usual == 1)) > widest:
                best = row
    if _looks_like_names(best, values(best), _below(best, rows)):
        return best, True
    above = rows[max(rows.index(best) - 1, 0)]
    if above.position == best.position - 1 and list(above.cells) == list(best.cells)[1:] and not values(above):
        return above, True
    return best, False


def _mostly_single(rows: list[SheetRow]) -> bool:
    return 4 * sum(len(row.cells) > 1 for row in rows) < len(rows)


def _below(row: SheetRow, rows: list[SheetRow]) -> Profile:
    return Profile([later for later in rows if later.position > row.position])


def _folded(row: SheetRow) -> tuple[tuple[int, str], ...]:
    return tuple((column, cell.casefold()) for column, cell in row.cells.items())


def _looks_like_names(row: SheetRow, values: list[str], below: Profile) -> bool:
    numbers = [found.value for cell in values if (found := numeral(cell))]
    if not numbers:
        return len(values) < len(row.cells)
    if any(
        cell not in values and cell.casefold() not in NUMBER_GAPS and below.holds_numbers(column)
        for column, cell in row.cells.items()
    ):
        return True
    counts_up = len(numbers) > 1 and all(low < high and high % 1 == 0 for low, high in pairwise(numbers))
    return counts_up and len(numbers) == len(values) and (len(values) < len(row.cells) or 0 not in row.cells)


def find_footer(rows: list[SheetRow], width: int, height: int) -> list[SheetRow]:
    """
    The notes and totals among the last of a table's `height` rows. A row that holds anything like the data above it is
    data, however many gaps it has, unless it calls itself a total or counts the cases.
    """
    start, summaries = len(rows), _summaries(rows)
    while start > 1:
        *above, row = rows[:start]
        cases = height - len(rows) + sum(one.position not in summaries for one in above)
        if is_summary := row.position in summaries:  # Q3 is not data for being like Q1, as Total is for recurring.
            above = [one for one in above if one.position not in summaries or one.first.lower() == row.first.lower()]
        if _counts_cases(row, above, cases, is_summary or _set_apart(row, rows[start - 2])):
            summaries.add(row.position)
        elif _holds_data(row, Profile(above), width, is_summary):
            break
        start -= 1
        if len(rows) - start > MOST_NOTES:
            return []
    profile = Profile(rows[:start])
    for at in range(start, len(rows)):
        row = rows[at]
        out_of_place = width > 1 and not all(map(profile.holds_free_text, row.cells))
        runs_on = any(
            min(below.cells) > min(row.cells) and _reads_as_note(below, profile) and not _set_apart(below, row)
            for below in rows[at + 1 : at + 2]
        )
        is_note = _reads_as_note(row, profile) or runs_on or (out_of_place and _set_apart(row, rows[at - 1]))
        if is_note or row.position in summaries:
            return rows[at:]
    return []


def _summaries(rows: list[SheetRow]) -> set[int]:
    """The rows that call themselves a total, and statistics beside one. Alone, Max may be a name, SE a country and
    Somme a place."""
    positions: set[int] = set()
    for at, (above, row) in enumerate(pairwise(rows), 1):
        is_plain, below = bool(_UNLIKE_A_CATEGORY.fullmatch(row.first)), rows[at + 1 : at + 2]
        if above.position in positions:
            is_statistic = bool(_STATISTIC.fullmatch(row.first))
        elif _set_apart(row, above):
            is_statistic = is_plain or (len(row.first) > _LONGEST_CODE and bool(_STATISTIC.fullmatch(row.first)))
        elif re.fullmatch(TOTALS, row.first, re.IGNORECASE) and not is_plain:
            is_statistic = any(_UNLIKE_A_CATEGORY.fullmatch(each.first) for each in below)
        else:
            is_statistic = is_plain and not Profile(rows[:at]).holds_free_text(min(row.cells))
        if is_statistic or _TOTAL.fullmatch(row.first):
            positions.add(row.position)
    return positions


def _counts_cases(row: SheetRow, above: list[SheetRow], cases: int, stands_apart: bool) -> bool:
    """N may also be a site or a no, so its figures decide. Straight under the cases, they must all be like counts, and
    one far above the rest of its column."""
    label, *cells = row.cells.values()
    if not (re.fullmatch(COUNTS, label, re.IGNORECASE) and str(cases) in cells and "".join(cells).isdecimal()):
        return False

    def is_far_above(column: int) -> bool:
        others = (numeral(each.cells.get(column, "")) for each in above)
        return float(row.cells[column]) > 2 * max((each.value for each in others if each), default=cases)

    like_counts = len(cells) > 1 and all(max(7, cases / 2) < float(cell) <= cases for cell in cells)
    return stands_apart or (like_counts and any(map(is_far_above, [*row.cells][1:])))


def _set_apart(row: SheetRow, above: SheetRow) -> bool:
    return row.position > above.position + 1


def _reads_as_note(row: SheetRow, above: Profile) -> bool:
    return bool(_REMARK.match(row.first[:200])) or any(above.is_too_wordy(at, cell) for at, cell in row.cells.items())


def _holds_data(row: SheetRow, above: Profile, width: int, is_summary: bool) -> bool:
    column, first = next(iter(row.cells.items()))
    if above.count(column, first):
        return True
    if is_summary or _LABELLED_NOTE.match(first):
        return any(shape(cell) != NUMBER and above.count(at, cell) for at, cell in row.cells.items())
    if any(above.count(at, cell) or cell.casefold() in NUMBER_GAPS for at, cell in row.cells.items()):
        return not (_REMARK.match(first[:200]) and len(row.cells) < width and not above.holds_free_text(column))
    if shape(first) == NUMBER:
        return True
    return len(row.cells) > 1 and 2 * len(row.cells) > width and not _reads_as_note(row, above)
