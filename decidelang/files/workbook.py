"""One sheet of an Excel or OpenDocument workbook, as a grid."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path
from string import ascii_uppercase, digits
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from decidelang.core.errors import DecideError, unknown
from decidelang.core.vector import folded
from decidelang.core.words import counted, listing
from decidelang.files.cells import UNCALCULATED, CellGrid, Cells, check_size, plain_cell, rows_named

MOST_SHEET_CELLS = 30_000_000
MOST_SHEET_BYTES = 1_000_000_000
_ALWAYS_READ_BYTES = 1_000_000
_TOO_MANY_ZEROS = 10
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))

Place = tuple[int, int]
"""A row and a column, each from 0."""
Rows = list[list[Any]]


def workbook_grid(data: bytes, path: Path, sheet: str | int | None) -> tuple[CellGrid, list[str]]:
    name = f'"{path.name}"'
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _chosen(book, data, name, sheet)
        facts = _sheet_facts(data, chosen, name)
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


def _has_password(path: Path) -> bool:
    """The library tells a password from damage only when it has the file's name."""
    try:
        CalamineWorkbook.from_path(path)
    except BaseException as error:
        return isinstance(error, PasswordError)
    return False


def _settled(rows: Rows, facts: "SheetFacts", merged: list[tuple[Place, Place]]) -> Iterator[str]:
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
    _sheet_facts(data, sheet, name)
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.height * cells.width


def _listed(names: list[str]) -> str:
    return listing(f'"{name}"' for name in names)


@dataclass
class SheetFacts:
    """What a sheet's XML says that the workbook library does not pass on.

    `formulas` has each one's saved value, if any. Programs that cannot calculate mark their files as `stale`.
    """

    formulas: dict[Place, str | None] = field(default_factory=dict)
    stale: bool = False
    hidden_rows: list[int] = field(default_factory=list)
    merged: list[tuple[Place, Place]] | None = None

    @property
    def uncalculated(self) -> list[Place]:
        """Formulas with no value, or with the 0 that stands in for one. Saving in LibreOffice keeps those zeros."""
        calculated = {column for (_, column), value in self.formulas.items() if value not in ("0", None)}
        if self.stale or (len(self.formulas) >= _TOO_MANY_ZEROS and not calculated):
            return [place for place, value in self.formulas.items() if value is None or place[1] not in calculated]
        return [place for place, value in self.formulas.items() if value is None]


def _sheet_facts(data: bytes, sheet: str, name: str) -> SheetFacts:
    """Empty for xls and xlsb. A sheet that is too large to hold is refused."""
    if not data.startswith(b"PK"):
        return SheetFacts()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_SHEET_BYTES:
            raise DecideError(f"{name} unpacks to more than the limit of 1 GB.", "Save the sheet as a CSV file.")
        if "content.xml" in archive.namelist():
            return _of_ods(archive.read("content.xml"), sheet)
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            sheets = [one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet]
            links = {value for one in sheets for key, value in one.items() if "}" in key}
            relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            target = next((one.get("Target", "") for one in relations if one.get("Id") in links), "")
            xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        except KeyError:
            return SheetFacts()
    facts = SheetFacts() if _is_large_and_plain(xml) else _of_xlsx(xml, name)
    facts.stale = any(one.get("fullCalcOnLoad") in ("1", "true") for one in book.iterfind("{*}calcPr"))
    return facts


def _is_large_and_plain(xml: bytes) -> bool:
    """Whether to spare a second reading to a sheet that states a size within the limit and has nothing to find."""
    if len(xml) < _ALWAYS_READ_BYTES or any(sign in xml for sign in (b"f>", b' hidden="1"', b' hidden="true"')):
        return False
    starts = (element for _, element in ElementTree.iterparse(io.BytesIO(xml), ["start"]))
    stated = next((one for one in starts if one.tag.endswith(("dimension", "sheetData"))), Element(""))
    _, colon, corner = stated.get("ref", "").partition(":")
    return (
        bool(colon) and int(corner.lstrip(ascii_uppercase)) * (_column(corner.rstrip(digits)) + 1) <= MOST_SHEET_CELLS
    )


def _of_xlsx(xml: bytes, name: str) -> SheetFacts:
    facts, row, width = SheetFacts(), -1, 0
    for element in _finished(xml, "row"):
        row, column, space = int(element.get("r", row + 2)) - 1, -1, element.tag.removesuffix("row")
        if element.get("hidden") in ("1", "true"):
            facts.hidden_rows.append(row + 1)
        for cell in element:
            column = _column(address.rstrip(digits)) if (address := cell.get("r")) else column + 1
            if len(cell):
                width = max(width, column + 1)
                if cell[0].tag == f"{space}f":
                    is_text = cell.get("t") in ("str", "inlineStr", "b")
                    value = cell.findtext(f"{space}v") or None
                    facts.formulas[row, column] = f'"{value}"' if is_text else value
        if any(map(len, element)):
            check_size(name, row + 1, width, MOST_SHEET_CELLS)
    return facts


def _of_ods(xml: bytes, sheet: str) -> SheetFacts:
    facts, row = SheetFacts(), 0
    merged: list[tuple[Place, Place]] = []
    for element in _finished(xml, "table-row", "table"):
        if element.tag == f"{_TABLE}table":
            if element.get(f"{_TABLE}name") == sheet:
                break
            facts, row, merged = SheetFacts(), 0, []
            continue
        column, rows = 0, int(element.get(f"{_TABLE}number-rows-repeated", 1))
        if element.get(f"{_TABLE}visibility") in ("collapse", "filter") and any(map(len, element)):
            facts.hidden_rows += range(row + 1, row + 1 + min(rows, 2**20))
        for cell in element:
            if (down := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merged.append(((row, column), (row + down - 1, column)))
            if f"{_TABLE}formula" in cell.attrib:
                facts.formulas[row, column] = cell.get(f"{_OFFICE}value", "text" if len(cell) else None)
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += rows
    facts.merged = merged
    return facts


def _finished(xml: bytes, *tags: str) -> Iterator[Element]:
    """Each element with one of these tags, under any prefix. It is let go once it has been looked at."""
    endings = tuple(f"}}{tag}" for tag in tags)
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith(endings):
            yield element
            element.clear()


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
