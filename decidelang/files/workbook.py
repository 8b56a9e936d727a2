"""One sheet of an Excel or OpenDocument workbook, as a grid."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from decidelang.core.errors import DecideError, unknown
from decidelang.core.table import Table
from decidelang.core.vector import folded
from decidelang.core.words import counted, listing
from decidelang.files.cells import CellGrid, Cells, check_size, plain_cell, rows_named
from decidelang.files.options import Loaded
from decidelang.files.sheet_xml import Place, SheetFacts, sheet_facts

UNCALCULATED = "#UNCALCULATED"
Rows = list[list[Any]]


def workbook_grid(data: bytes, path: Path, sheet: str | int | None) -> tuple[CellGrid, list[str]]:
    name = f'"{path.name}"'
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _chosen(book, data, name, sheet)
        facts = sheet_facts(data, chosen, name)
        cells = book.get_sheet_by_name(chosen, load_merged_cells=facts.merged is None)
        rows: Rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
        merged = cells.merged_cell_ranges if facts.merged is None else facts.merged
    except (DecideError, KeyboardInterrupt):
        raise
    except BaseException:  # A panic in the Rust reader is not an Exception.
        if _has_password(path):
            raise DecideError(f"{name} is protected by a password.", "Save a copy without the password.") from None
        raise DecideError(
            f"{name} is damaged, or is not a workbook.", "Open it in a spreadsheet program and save it again as xlsx."
        ) from None
    notes = list(_settled(rows, facts, merged))
    name += f' (sheet "{chosen}")' if len(book.sheet_names) > 1 else ""
    check_size(name, len(rows), max(map(len, rows), default=0))
    return CellGrid(name, list(map(Cells.of, zip_longest(*rows, fillvalue="")))), notes


def doubting_formulas(loaded: Loaded, name: str) -> Loaded:
    """A column with a formula that was never calculated is an error on use."""
    columns, notes = dict(loaded.table.columns), loaded.notes
    for column, vector in loaded.table.columns.items():
        if UNCALCULATED in vector.levels:
            row = loaded.row_numbers[(vector.values == vector.levels.index(UNCALCULATED)).argmax()]
            problem = f"The formulas in `{column}` of {name} (from row {row}) seem never to have been calculated."
            remedy = (
                "Open the file in a spreadsheet program, recalculate (Ctrl+Shift+F9 in LibreOffice) and save it. "
                "If they really are all 0, paste them as values."
            )
            columns[column] = replace(vector, doubt=(problem, remedy))
            notes = [*(note for note in notes if UNCALCULATED not in note), problem]
    return loaded._replace(table=Table(columns), notes=notes)


def _has_password(path: Path) -> bool:
    """The library tells a password from damage only when it has the file's name."""
    with suppress(BaseException):
        try:
            CalamineWorkbook.from_path(path)
        except PasswordError:
            return True
    return False


def _settled(rows: Rows, facts: SheetFacts, merged: list[tuple[Place, Place]]) -> Iterator[str]:
    """Make each cell the text or number that a reader of the sheet would take it for, and say what was done."""
    errors: list[Place] = []
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells) if not set(map(type, cells)) <= {str, float} else ():
            errors += [(row, column)] if isinstance(cell, CellError) else []
            cells[column] = "" if isinstance(cell, CellError) else plain_cell(cell)
    for row, column in facts.uncalculated:
        if row < len(rows):
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = UNCALCULATED
    if filled := [top for top, (bottom, _) in sorted(merged) if _filled_down(rows, top, bottom)]:
        yield f"Cells merged down a column ({_addresses(filled)}) count in each of their rows."
    if errors:
        where = f"{counted(len(errors), 'cell')}: {_addresses(errors)}"
        yield f"Errors such as #N/A or #DIV/0! are read as no result ({where})."
    if facts.hidden_rows:
        yield f"Hidden or filtered rows are read like any others ({rows_named(facts.hidden_rows)})."


def _filled_down(rows: Rows, top: Place, bottom: int) -> bool:
    """A merged cell is seen in each of its rows. One with nothing beside it, such as a title, makes no new row."""
    row, column = top
    value = rows[row][column] if row < len(rows) and column < len(rows[row]) else ""
    below = [cells for cells in rows[row + 1 : bottom + 1] if value != "" and any(cell != "" for cell in cells)]
    for cells in below:
        cells[column] = value
    return bool(below)


def _addresses(places: list[Place]) -> str:
    from xlsxwriter.utility import xl_rowcol_to_cell

    return listing((xl_rowcol_to_cell(*place) for place in places), most=6)


def _chosen(book: CalamineWorkbook, data: bytes, name: str, sheet: str | int | None) -> str:
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    names = [one.name for one in sheets]
    visible = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible] or names
    if sheet is None:
        sizes = {one: _size(book, data, name, one) for one in visible} if len(visible) > 1 else {}
        filled = [one for one, size in sizes.items() if size]
        if len(filled) > 1:
            raise DecideError(
                f"{name} has {len(filled)} sheets: {_listed(filled)}.",
                f'Say which to read by adding `sheet "{max(filled, key=sizes.__getitem__)}"`, for example, to `load`.',
            )
        return (filled or visible)[0]
    if isinstance(sheet, int) and 1 <= sheet <= len(visible):
        return visible[sheet - 1]
    if matches := [one for one in names if one == sheet] or [one for one in names if folded(one) == folded(str(sheet))]:
        return matches[0]
    if isinstance(sheet, int):
        problem = f"{name} has {counted(len(visible), 'sheet')}, so there is no sheet {sheet}."
        raise DecideError(problem, f"Choose from {_listed(visible)}.")
    raise unknown("sheet", sheet, names)


def _size(book: CalamineWorkbook, data: bytes, name: str, sheet: str) -> int:
    sheet_facts(data, sheet, name)
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.height * cells.width


def _listed(names: list[str]) -> str:
    return listing(f'"{name}"' for name in names)
