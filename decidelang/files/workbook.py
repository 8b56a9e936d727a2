"""One sheet of an Excel or OpenDocument workbook, as a grid."""

import io

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from decidelang.core.errors import DecideError, unknown
from decidelang.core.vector import folded
from decidelang.core.words import counted, listing
from decidelang.files.cells import CellGrid, GridBuilder, plain_cell
from decidelang.files.sheet_xml import SheetXml


def workbook_grid(data: bytes, name: str, sheet: str | int | None) -> tuple[CellGrid, list[str]]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _chosen(book, data, name, sheet)
        xml = SheetXml(data, chosen, name)
        values = book.get_sheet_by_name(chosen, load_merged_cells=False).to_python(skip_empty_area=False)
    except (DecideError, KeyboardInterrupt):
        raise
    except PasswordError:
        raise DecideError(f"{name} is protected by a password.", "Save a copy without the password.") from None
    except BaseException:  # A panic in the Rust reader is not an Exception.
        raise DecideError(
            f"{name} is damaged, or is not a workbook.", "Open it in a spreadsheet program and save it again as xlsx."
        ) from None
    builder = GridBuilder(f'{name} (sheet "{chosen}")' if len(book.sheet_names) > 1 else name)
    rows = [[cell if isinstance(cell, (str, float)) else plain_cell(cell) for cell in row] for row in values]
    notes = [*xml.fill_merged(rows), *xml.notes()]
    builder.add(rows)
    return builder.finished(), notes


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
    matches = [one for one in names if one == sheet] or [one for one in names if folded(one) == folded(str(sheet))]
    if isinstance(sheet, int) and 1 <= sheet <= len(visible):
        return visible[sheet - 1]
    if matches:
        return matches[0]
    if isinstance(sheet, int):
        raise DecideError(
            f"{name} has {counted(len(visible), 'sheet')}, so there is no sheet {sheet}.",
            f"Choose from {_listed(visible)}.",
        )
    raise unknown("sheet", sheet, names)


def _size(book: CalamineWorkbook, data: bytes, name: str, sheet: str) -> int:
    SheetXml(data, sheet, name)
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.height * cells.width


def _listed(names: list[str]) -> str:
    return listing(f'"{name}"' for name in names)
