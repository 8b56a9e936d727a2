"""Find the table in a grid: its column names, its rows, and a note for everything that is left out."""

from collections import Counter
from itertools import islice

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array
from decidelang.core.words import listing
from decidelang.files.cells import BLANK, CellGrid, Cells, quoted, rows_named
from decidelang.files.margins import SheetRow, find_footer, find_header
from decidelang.files.numerals import numeral
from decidelang.files.subtotals import names_a_result

SAMPLE_ROWS, SAMPLE_COLUMNS = 120, 200
_CALLED = {",": "a comma", ";": "a semicolon", "\t": "a tab", " ": "a space"}


class SheetLayout:
    """`top` is the position of the row of names, or -1; `keep` marks the data; `positions` has the columns by name."""

    def __init__(self, grid: CellGrid, header: int | None) -> None:
        self.grid, self.notes, self.keep = grid, list[str](), np.zeros(grid.height, dtype=bool)
        for column in grid.columns:
            self.keep |= column.codes != BLANK
        if not len(filled := np.flatnonzero(self.keep)):
            raise DecideError(f"{grid.name} is empty.", "It needs a row of column names and then a row for each case.")
        self.top = _header_position(grid, filled, header)
        names = grid.row(self.top) if self.top >= 0 else [""] * len(grid.columns)
        if self.top >= 0:
            self._skip_headings(filled[: np.searchsorted(filled, self.top)])
        self._skip_footer(filled[-SAMPLE_ROWS:], names)
        if not self.keep.any():
            problem = f"{grid.name} has column names but no rows of data under them."
            raise DecideError(problem, "Check that the whole table was saved.")
        self.positions = self._named(self._aligned(names))

    @property
    def row_numbers(self) -> Array:
        return np.arange(1, len(self.keep) + 1, dtype=np.int32)[self.keep]

    def columns(self, grid: CellGrid) -> dict[str, Cells]:
        """The table's cells, in this or another reading of the sheet."""
        first = int(self.keep.argmax())
        run = slice(first, first + np.count_nonzero(self.keep))
        rows = run if self.keep[run].all() else np.flatnonzero(self.keep)
        return {name: grid.columns[at].take(rows) for name, at in self.positions.items()}

    def skip(self, rows: Array, note: str) -> None:
        self.keep[rows] = False
        self.notes.append(note)

    def _skip_headings(self, titles: Array) -> None:
        grid, top = self.grid, self.top
        self.keep[top] = False
        if len(titles):
            self.skip(titles, f"The column names are in row {top + 1}. {_skipped(grid, titles, 'above them')}")
        if len(again := _repeats(grid, top, self.keep)):
            self.skip(again, f"The column names are repeated in {rows_named(again + 1)}, which {_was(again)} skipped.")
        if len(second := _more_names(grid, top, self.keep)):
            self.skip(second, _skipped(grid, second, "describing the columns"))

    def _skip_footer(self, last: Array, names: list[str]) -> None:
        width = min(sum(map(bool, names)) or len(names), SAMPLE_COLUMNS)
        below = find_footer(_sample(self.grid, last[self.keep[last]]), width, int(np.count_nonzero(self.keep)))
        own = max((row.position for row in below if names_a_result(names[min(row.cells)], row.first)), default=-1)
        if len(footer := np.array([row.position for row in below if row.position > own])):
            self.skip(footer, _skipped(self.grid, footer, "below the table"))

    def _aligned(self, names: list[str]) -> list[str]:
        """The names, once it is clear that each row's values sit under the right ones."""
        grid, keep, widths = self.grid, self.keep, self.grid.widths
        if widths is None or self.top < 0:
            return names
        width, last = int(widths[self.top]), max(at for at, name in enumerate(names) if name)
        beyond = np.any([(column.codes != BLANK) & keep & (widths > width) for column in grid.columns[last + 1 :]], 0)
        if beyond.any():
            first, row = grid.columns[0].codes[keep], int(beyond.argmax())
            row_names = last == width - 1 and (widths[keep] == width + 1).all() and len(np.unique(first)) == len(first)
            if row_names and (grid.separator != "," or grid.quotes_labels):
                return ["", *names[:-1]]
            separator = _CALLED.get(grid.separator, f'"{grid.separator}"')
            raise DecideError(
                f"Row {row + 1} of {grid.name} has {widths[row]} values, but the row of names has only {width}.",
                f"Name every column, and put quotation marks around any value that contains {separator}."
                + (" If the first values are R's row names, start the row of names with a comma." if row_names else ""),
            )
        if len(short := np.flatnonzero(keep & (widths <= last))):
            fewer = f"There are fewer values than columns in {rows_named(short + 1)}"
            self.notes.append(f"{fewer}; the last columns are read as empty there.")
        return names

    def _named(self, names: list[str]) -> dict[str, int]:
        """A column with neither a name nor values is dropped; one with values alone is named as R would.

        A few names may be repeated, as REDCap's "Complete?" is. Those are told apart by the number of their column.
        """
        positions: dict[str, int] = {}
        names = [" ".join(name.split()) for name in names]
        repeated = {name for name, times in Counter(filter(None, names)).items() if times > 1}
        if repeated and sum(name in repeated for name in names) <= 2 * (len(set(names) - repeated - {""}) - 1):
            renamed = {at: f"{name}_{at + 1}" for at, name in enumerate(names) if name in repeated}
            self.notes.append(f"Columns of one name have their numbers added: {listing(renamed.values(), most=4)}.")
            names = [renamed.get(at, name) for at, name in enumerate(names)]
        for at, name in enumerate(names):
            if not name:
                if not self.grid.columns[at].codes[self.keep].any():
                    continue
                name = f"V{at + 1}"
                while name in names:
                    name += "_"
            if positions.setdefault(name, at) != at:
                raise DecideError(
                    f"Row {self.top + 1} of {self.grid.name} gives the name `{name}` to both column "
                    f"{positions[name] + 1} and column {at + 1}.",
                    "Give each column a name of its own. If the names are in another row, add `header` and that row's "
                    "number to `load`.",
                )
        return positions


def _sample(grid: CellGrid, positions: Array) -> list[SheetRow]:
    cells = (((at, cell) for at, cell in enumerate(grid.row(row)) if cell) for row in positions)
    return [SheetRow(row, dict(islice(own, SAMPLE_COLUMNS))) for row, own in zip(positions.tolist(), cells)]


def _header_position(grid: CellGrid, filled: Array, header: int | None) -> int:
    if header is not None:
        if header and (header > int(filled[-1]) + 1 or header - 1 not in filled):
            raise DecideError(
                f"Row {header} of {grid.name} is empty, so it cannot hold the column names.",
                f"Its first row that is not empty is row {filled[0] + 1}.",
            )
        return header - 1
    if (ids := _import_ids(grid, filled)) is not None:
        return ids - 2
    row, looks_right = find_header(_sample(grid, filled[:SAMPLE_ROWS]))
    if not looks_right:
        number = row.position + 1
        raise DecideError(
            f"{grid.name} seems to have no column names: row {number} looks like data "
            f"({quoted(', '.join(row.cells.values()))}).",
            f"Add a row of names to the file, or add `header 0` to `load` to call the columns V1, V2 and so on. "
            f"If row {number} does hold the names, add `header {number}`.",
        )
    return row.position


def _import_ids(grid: CellGrid, rows: Array) -> int | None:
    """The third of Qualtrics' rows of names, if there is one."""
    marked = (row for row in rows[:10].tolist() if any(cell.startswith('{"ImportId"') for cell in grid.row(row)[:20]))
    return next((row for row in marked if row > 1), None)


def _more_names(grid: CellGrid, top: int, keep: Array) -> Array:
    """The rows under the names in which a survey's export gives each question in full: "Start Date" under StartDate."""
    rows = top + 1 + np.flatnonzero(keep[top + 1 : top + 3])
    if (ids := _import_ids(grid, rows)) is not None:
        return rows[rows <= ids]
    pairs = zip(grid.row(top), grid.row(int(rows[0])), grid.columns) if len(rows) else ()
    alike = [
        (name, column.codes) for name, cell, column in pairs if len(name) > 3 and _letters(name) == _letters(cell) != ""
    ]
    if any(codes[rows[0]] in codes[rows[0] + 1 :][keep[rows[0] + 1 :]] for _, codes in alike):
        return rows[:0]  # It holds values, as "fever" under Fever.
    restated = [name for name, _ in alike]
    return rows[:1] if len(restated) > 1 or "ResponseId" in restated else rows[:0]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold())) if not any(map(str.isdigit, text)) else ""


def _was(rows: Array) -> str:
    return "was" if len(rows) == 1 else "were"


def _skipped(grid: CellGrid, positions: Array, where: str) -> str:
    start = quoted(" ".join(filter(None, grid.row(positions[0]))))
    return f"{rows_named(positions + 1).capitalize()}, {where}, {_was(positions)} skipped: {start}."


def _repeats(grid: CellGrid, top: int, keep: Array) -> Array:
    """The rows that say the column names again, as they do where files were pasted together."""
    named = sorted((column for column in grid.columns if column.codes[top] != BLANK), key=lambda one: len(one.texts))
    names = [column.text(top).casefold() for column in named]
    words = {name for name in names if not numeral(name)}
    if len(named) < 2 or not words:
        return np.zeros(0, dtype=int)
    column = next(column for column, name in zip(named, names) if name in words)
    rows = np.flatnonzero(keep & column.holding(text for text in column.texts if text.casefold() in words))
    found = {}
    for row in rows.tolist():
        found[row] = [one.text(row).casefold() for one in named]
        if sorted(found[row]) != sorted(names):
            return rows[:0]  # A name is also one of this column's values.
    for row, cells in found.items():
        if cells != names:
            raise DecideError(
                f"Row {row + 1} of {grid.name} starts a second table, with the columns in another order.",
                "Put both tables' columns in one order, or save each table in a file of its own.",
            )
    return rows
