"""Read a table from any kind of file that decidelang knows."""

from pathlib import Path

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.files.cells import CellGrid
from decidelang.files.column import Origin
from decidelang.files.columns import cells_of, typed
from decidelang.files.delimited import delimited_grid
from decidelang.files.layout import SheetLayout, find_table
from decidelang.files.margins import unlabelled_summary
from decidelang.files.options import Loaded, ReadOptions
from decidelang.files.subtotals import summary_rows
from decidelang.files.text import decoded, garbling_notes, read_bytes

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PROGRAMS = {
    **dict.fromkeys((".sav", ".zsav", ".por"), "SPSS"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "SAS"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "R"),
    ".dta": "Stata",
}
_UNREADABLE = frozenset({".parquet", ".json", ".numbers", ".pdf", ".docx", ".zip", ".gz", ".dcs"})


def read_table(path: Path, options: ReadOptions | None = None) -> Loaded:
    options = options or ReadOptions()
    source = _opened(path, options)
    return source if isinstance(source, Loaded) else _from_grid(*source, options)


def read_cells(path: Path) -> CellGrid:
    """A text file, or a workbook's first sheet, with no thought of where a table lies in it."""
    data, name = read_bytes(path), f'"{path.name}"'
    if data.startswith(_WORKBOOK_STARTS):
        from decidelang.files.workbook import workbook_grid

        return workbook_grid(data, path, None)[0]
    return delimited_grid(decoded(data, path.name), name)


def retyped(table: Table, name: str, options: ReadOptions, rows: Array | None = None) -> Loaded:
    """A table whose columns are settled afresh, as those of a file would be. `rows` are its rows' numbers there."""
    origin = Origin(name, np.arange(1, len(table) + 1) if rows is None else rows, options)
    labels = {label: vector.label for label, vector in table.columns.items()}
    return typed(origin, {label: cells_of(vector) for label, vector in table.columns.items()}, labels)


def _opened(path: Path, options: ReadOptions) -> Loaded | tuple[CellGrid, list[str]]:
    """The finished table, or a text file's grid and notes. The file's bytes are let go before a grid is typed."""
    data, name, ending = read_bytes(path), f'"{path.name}"', path.suffix.lower()
    if ending in _UNREADABLE:
        raise DecideError(
            f"{name} is a {ending} file, which cannot be loaded as data.",
            "Run a script with `source`." if ending == ".dcs" else "Save the table as CSV, TSV, xlsx, sav or dta.",
        )
    if data.startswith(_WORKBOOK_STARTS):
        from decidelang.files.workbook import doubting_formulas, workbook_grid

        return doubting_formulas(_from_grid(*workbook_grid(data, path, options.sheet), options), name)
    program = _PROGRAMS.get(ending) if data else None
    if program and options.header is not None:
        raise DecideError(f"{name} holds its column names apart from its rows.", "Leave out `header`.")
    if program == "R":
        from decidelang.files.r_data import read_r

        return read_r(data, name, options)
    if options.sheet is not None:
        raise DecideError(f"{name} is not a workbook, so it has no sheets.", "Leave out `sheet`.")
    if program:
        from decidelang.files.labelled import read_labelled

        return read_labelled(data, name, ending, program, options)
    text = decoded(data, path.name, options.encoding)
    del data
    return delimited_grid(text, name, options.decimal), [] if options.encoding else garbling_notes(text)


def _from_grid(grid: CellGrid, notes: list[str], options: ReadOptions) -> Loaded:
    def read(layout: SheetLayout) -> Loaded:
        return typed(Origin(grid.name, layout.row_numbers, options, grid.separator), layout.columns)

    loaded = read(layout := find_table(grid, options.header))
    if len(subtotals := summary_rows(loaded.table)):
        loaded = read(layout := layout.without_subtotals(subtotals))
    table, notes, numbers = loaded.table, [*layout.notes, *notes, *loaded.notes], layout.row_numbers
    if figure := unlabelled_summary(table):
        notes.append(f"Row {numbers[-1]}, below the table, was skipped: it holds the {figure} of each column.")
        table, numbers = table.take(slice(-1)), numbers[:-1]
    return Loaded(table, notes, numbers)
