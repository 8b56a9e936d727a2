"""What a sheet's XML says that the workbook library does not pass on: size, formulas, hidden rows, merges in ods."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from decidelang.core.errors import DecideError
from decidelang.files.cells import check_size

MOST_SHEET_CELLS = 30_000_000
MOST_SHEET_BYTES = 1_000_000_000
_ALWAYS_READ_BYTES = 1_000_000
_TOO_MANY_ZEROS = 10
_TABLE, _OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office"))

Place = tuple[int, int]
"""A row and a column, each from 0."""


@dataclass
class SheetFacts:
    """`formulas` has each one's saved value, if any. Programs that cannot calculate mark their files as `stale`."""

    formulas: dict[Place, str | None] = field(default_factory=dict)
    stale: bool = False
    hidden_rows: list[int] = field(default_factory=list)
    merged: list[tuple[Place, Place]] | None = None

    @property
    def uncalculated(self) -> list[Place]:
        """Formulas with no value, or with the 0 that stands in for one. Saving in LibreOffice keeps those zeros."""
        by_column: dict[int, set[str | None]] = defaultdict(set)
        for (_, column), value in self.formulas.items():
            by_column[column].add(value)
        only_zeros = {column for column, values in by_column.items() if values <= {"0", None}}
        if not (self.stale or (len(self.formulas) >= _TOO_MANY_ZEROS and len(only_zeros) == len(by_column))):
            only_zeros = set()
        return [place for place, value in self.formulas.items() if value is None or place[1] in only_zeros]


def sheet_facts(data: bytes, sheet: str, name: str) -> SheetFacts:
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
