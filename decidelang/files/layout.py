"""Find the table in a grid: its column names, its rows, and a note for everything that is left out."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import Array
from decidelang.core.words import listing
from decidelang.files.cells import BLANK, CellGrid, Cells, quoted, rows_named
from decidelang.files.margins import SheetRow, find_footer, find_header
from decidelang.files.numerals import numeral
from decidelang.files.subtotals import names_a_result

SAMPLE_ROWS = 120
SAMPLE_COLUMNS = 200


class SheetLayout(NamedTuple):
    columns: dict[str, Cells]
    row_numbers: Array
    notes: list[str]

    def without_subtotals(self, rows: Array) -> "SheetLayout":
        keep = np.delete(np.arange(len(self.row_numbers)), rows)
        note = f"Skipped for holding totals, means or counts of other rows: {rows_named(self.row_numbers[rows])}."
        columns = {name: cells.take(keep) for name, cells in self.columns.items()}
        return SheetLayout(columns, self.row_numbers[keep], [*self.notes, note])


def find_table(grid: CellGrid, header: int | None) -> SheetLayout:
    is_filled = np.zeros(len(grid.columns[0].codes) if grid.columns else 0, dtype=bool)
    for column in grid.columns:
        is_filled |= column.codes != BLANK
    if not is_filled.any():
        raise DecideError(f"{grid.name} is empty.", "It needs a row of column names and then a row for each case.")
    filled = np.flatnonzero(is_filled)
    top = _header_position(grid, filled, header)
    names = grid.row(top) if top >= 0 else [""] * len(grid.columns)
    keep, notes = _data_rows(grid, is_filled, filled, top)
    if not keep.any():
        raise DecideError(
            f"{grid.name} has column names but no rows of data under them.", "Check that the whole table was saved."
        )
    numbers = np.arange(1, len(keep) + 1, dtype=np.int32)[keep]
    span = slice(numbers[0] - 1, numbers[-1])
    rows = span if span.stop - span.start == len(numbers) else numbers - 1
    columns = [column.take(rows) for column in grid.columns]
    if grid.widths is not None and top >= 0:
        names = _aligned(grid, names, columns, int(grid.widths[top]), grid.widths[rows], numbers, notes)
    return SheetLayout(_named(grid.name, names, columns, top, notes), numbers, notes)


def _data_rows(grid: CellGrid, is_filled: Array, filled: Array, top: int) -> tuple[Array, list[str]]:
    """Which rows are data, and a note for each kind of row that is neither data nor empty."""
    keep, notes = is_filled.copy(), []
    keep[: top + 1] = False
    if len(titles := np.flatnonzero(is_filled[: max(top, 0)])):
        notes.append(f"The column names are in row {top + 1}. {_skipped(grid, titles, 'above them')}")
    if top >= 0 and len(repeats := _repeats(grid, top, keep)):
        notes.append(f"The column names are repeated in {rows_named(repeats + 1)}, which {_was(repeats)} skipped.")
        keep[repeats] = False
    if top >= 0 and len(second := _more_names(grid, top, keep)):
        notes.append(_skipped(grid, second, "describing the columns"))
        keep[second] = False
    width = min(sum(map(bool, grid.row(top))) if top >= 0 else len(grid.columns), SAMPLE_COLUMNS)
    last = filled[-SAMPLE_ROWS:]
    below = find_footer(_sample(grid, last[keep[last]]), width)
    own = [row.position for row in below if top >= 0 and names_a_result(grid.row(top)[min(row.cells)], row.first)]
    if footer := [row.position for row in below if row.position > max(own, default=-1)]:
        notes.append(_skipped(grid, np.array(footer), "below the table"))
        keep[footer] = False
    return keep, notes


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
    codes = [code for code, text in enumerate(column.texts) if text.casefold() in words]
    rows = np.flatnonzero(keep & column.holding(codes))
    found = {}
    for row in map(int, rows):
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


def _aligned(
    grid: CellGrid, names: list[str], columns: list[Cells], width: int, widths: Array, numbers: Array, notes: list[str]
) -> list[str]:
    """The names, once it is clear that each row's values sit under the right ones."""
    last = max(at for at, name in enumerate(names) if name)
    beyond = [(column.codes != BLANK) & (widths > width) for column in columns[last + 1 :]]
    if any(cells.any() for cells in beyond):
        first = columns[0].codes
        has_row_names = last == width - 1 and (widths == width + 1).all() and len(np.unique(first)) == len(first)
        if has_row_names and (grid.separator != "," or grid.quotes_labels):
            return ["", *names[:-1]]
        at = int(np.any(beyond, axis=0).argmax())
        raise DecideError(
            f"Row {numbers[at]} of {grid.name} has {widths[at]} values, but the row of names has only {width}.",
            f"Name every column, and put quotation marks around any value that contains {_called(grid.separator)}."
            + (" If the first values are R's row names, start the row of names with a comma." if has_row_names else ""),
        )
    if len(short := numbers[widths <= last]):
        notes.append(
            f"There are fewer values than columns in {rows_named(short)}; the last columns are read as empty there."
        )
    return names


def _called(separator: str) -> str:
    return {",": "a comma", ";": "a semicolon", "\t": "a tab", " ": "a space"}.get(separator, f'"{separator}"')


def _named(source: str, names: list[str], columns: list[Cells], top: int, notes: list[str]) -> dict[str, Cells]:
    """Columns by name. One with neither a name nor values is dropped; one with values alone is named as R would.

    A few names may be repeated, as REDCap's "Complete?" is. Those are told apart by the number of their column.
    """
    positions: dict[str, int] = {}
    names = [" ".join(name.split()) for name in names]
    repeated = {name for name, times in Counter(filter(None, names)).items() if times > 1}
    if repeated and sum(name in repeated for name in names) <= 2 * (len(set(names) - repeated - {""}) - 1):
        renamed = {at: f"{name}_{at + 1}" for at, name in enumerate(names) if name in repeated}
        notes.append(f"Columns of one name have their numbers added: {listing(renamed.values(), most=4)}.")
        names = [renamed.get(at, name) for at, name in enumerate(names)]
    for at, (name, column) in enumerate(zip(names, columns)):
        if not name:
            if not column.codes.any():
                continue
            name = f"V{at + 1}"
            while name in names:
                name += "_"
        if name in positions:
            raise DecideError(
                f"Row {top + 1} of {source} gives the name `{name}` to both column {positions[name] + 1} and "
                f"column {at + 1}.",
                "Give each column a name of its own. If the names are in another row, add `header` and that row's "
                "number to `load`.",
            )
        positions[name] = at
    return {name: columns[at] for name, at in positions.items()}
