"""What an xlsx sheet says of itself that the workbook reader does not pass on: errors, merges, hidden rows, size."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from decidelang.core.errors import DecideError
from decidelang.core.words import counted, listing
from decidelang.files.cells import check_size, rows_named

MOST_SHEET_CELLS = 30_000_000
MOST_SHEET_BYTES = 1_000_000_000

Rows = list[list[str | float]]


class SheetXml:
    """Empty for a workbook that is not xlsx. Making one refuses a sheet that is too large to hold."""

    def __init__(self, data: bytes, sheet: str, name: str) -> None:
        self._xml = _sheet_part(data, sheet, name) if data.startswith(b"PK") else b""
        last_row = re.compile(rb' r="[A-Z]+(\d+)"').match(self._xml, max(self._last_value(), 0))
        letters = set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>]*(?<!/)>', self._xml))
        width = max(map(_column_number, letters), default=1)
        check_size(name, int(last_row[1]) if last_row else 0, width, MOST_SHEET_CELLS)

    def _last_value(self) -> int:
        return self._xml.rfind(b' r="', 0, max(self._xml.rfind(b"</c>"), 0))

    def fill_merged(self, rows: Rows) -> list[str]:
        """A cell merged down a column is seen in each of its rows, so each gets its value."""
        filled = []
        for letters, first, last in self._found(b"<mergeCell", rb'<mergeCell ref="([A-Z]+)(\d+):\1(\d+)"'):
            column, (top, *below) = _column_number(letters) - 1, rows[int(first) - 1 : int(last)] or [[]]
            if column < len(top) and top[column] != "":
                filled.append(f"{letters.decode()}{int(first)}")
                for row in below:
                    row[column] = top[column]
        return [f"Cells merged down a column ({listing(filled, most=6)}) count in each of their rows."] * bool(filled)

    def notes(self) -> Iterator[str]:
        if errors := self._cells(b't="e"', rb'<c r="(\w+)"[^>]* t="e"'):
            yield f"Errors such as #N/A or #DIV/0! are read as no result ({errors})."
        if unsaved := self._cells(b"</f>", rb'<c r="(\w+)"(?![^>]* t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'):
            yield (
                f"Formulas with no saved value are read as no result ({unsaved}). "
                "To use them, open the file in a spreadsheet program and save it."
            )
        if hidden := list(map(int, self._found(b" hidden=", rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"'))):
            yield f"Hidden or filtered rows are read like any others ({rows_named(hidden)})."

    def _found(self, hint: bytes, pattern: bytes) -> list:
        return re.findall(pattern, self._xml) if hint in self._xml else []

    def _cells(self, hint: bytes, pattern: bytes) -> str:
        cells = [cell.decode() for cell in self._found(hint, pattern)]
        return f"{counted(len(cells), 'cell')}: {listing(cells, most=6)}" if cells else ""


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet_part(data: bytes, sheet: str, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_SHEET_BYTES:
            raise DecideError(f"{name} unpacks to more than the limit of 1 GB.", "Save the sheet as a CSV file.")
        try:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = {value for one in sheets if one.get("name") == sheet for key, value in one.items() if "}" in key}
            relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            target = next((one.get("Target", "") for one in relations if one.get("Id") in links), "")
            return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        except KeyError:
            return b""
