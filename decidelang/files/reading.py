"""Read a table from any kind of file that decidelang knows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from decidelang.core.errors import DecideError
from decidelang.files.cells import CellGrid, rows_named
from decidelang.files.column import Origin
from decidelang.files.columns import typed
from decidelang.files.delimited import delimited_grid
from decidelang.files.layout import SheetLayout
from decidelang.files.options import Loaded, ReadOptions
from decidelang.files.subtotals import summary_rows, unlabelled_summary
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
    data, name, ending = read_bytes(path), f'"{path.name}"', path.suffix.lower()
    if ending in _UNREADABLE:
        raise DecideError(
            f"{name} is a {ending} file, which cannot be loaded as data.",
            "Run a script with `source`." if ending == ".dcs" else "Save the table as CSV, TSV, xlsx, sav or dta.",
        )
    if data.startswith(_WORKBOOK_STARTS):
        from decidelang.files.workbook import workbook_grid

        return _from_grid(*workbook_grid(data, path, options.sheet), options)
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
    split = partial(delimited_grid, text, name, options.decimal)
    return _from_grid(split(), [] if options.encoding else garbling_notes(text), options, split)


def read_cells(path: Path) -> CellGrid:
    """A text file, or a workbook's first sheet, with no thought of where a table lies in it."""
    data, name = read_bytes(path), f'"{path.name}"'
    if data.startswith(_WORKBOOK_STARTS):
        from decidelang.files.workbook import workbook_grid

        return workbook_grid(data, path, None)[0]
    return delimited_grid(decoded(data, path.name), name)


def _from_grid(
    grid: CellGrid, notes: list[str], options: ReadOptions, verbatim: Callable[[list[int]], CellGrid] | None = None
) -> Loaded:
    """`verbatim` reads a text file again, keeping some columns as typed: among codes, 250.0 is not 250.00."""
    layout = SheetLayout(grid, options.header)

    def read(grid: CellGrid) -> Loaded:
        return typed(Origin(grid.name, layout.row_numbers, options, grid.separator), layout.columns(grid))

    loaded = read(grid)
    if len(sums := loaded.row_numbers[summary_rows(loaded.table)]):
        layout.skip(sums - 1, f"Skipped for holding totals, means or counts of other rows: {rows_named(sums)}.")
        loaded = read(grid)
    if figure := unlabelled_summary(loaded.table):
        last = loaded.row_numbers[-1:]
        layout.skip(last - 1, f"Row {last[0]}, below the table, was skipped: it holds the {figure} of each column.")
        loaded = read(grid)
    texts = [layout.positions[name] for name, one in loaded.table.columns.items() if one.levels and not one.scale]
    if verbatim and (converted := [at for at in texts if grid.columns[at].numbers is not None]):
        loaded = read(verbatim(converted))
    return loaded._replace(notes=[*layout.notes, *notes, *loaded.notes])
