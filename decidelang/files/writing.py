"""Tables as CSV, TSV, xlsx or JSON."""

import csv
import datetime
import io
import json
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Cell, Vector, cell_text
from decidelang.core.words import listing
from decidelang.files.guarding import guarded, own_apostrophes_doubled

TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".json")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_LETTERS = 1_048_575, 16_384, 32_767


def csv_text(table: Table, separator: str = ",") -> str:
    def safe(text: str) -> str:
        return guarded(text.replace("\r\n", "\n").replace("\r", "\n"), separator)

    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerow(map(safe, table.columns))
    writer.writerows(zip(*(map(cell_text, _saved(vector, safe)) for vector in table.columns.values())))
    return out.getvalue()


def _saved(vector: Vector, safe: Callable[[str], str]) -> list[Cell]:
    """Its cells, with each text made `safe` for a spreadsheet."""
    return replace(vector, levels=tuple(map(safe, vector.scale.saved() if vector.scale else vector.levels))).cells()


def json_rows(table: Table) -> list[dict[str, Cell]]:
    return [{name: _json_cell(cell) for name, cell in row.items()} for row in table.rows()]


def _json_cell(cell: Cell) -> Cell:
    if not isinstance(cell, float):
        return cell
    if math.isinf(cell):
        return cell_text(cell)
    return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell


def _workbook(table: Table) -> bytes:
    import xlsxwriter

    longest = max((len(level) for vector in table.columns.values() for level in vector.levels), default=0)
    if len(table) > EXCEL_ROWS or len(table.columns) > EXCEL_COLUMNS or longest > EXCEL_LETTERS:
        raise DecideError(
            f"The table does not fit in an Excel sheet, which holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns "
            f"and {EXCEL_LETTERS:,} characters in a cell.",
            "Write it to a .csv file.",
        )
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same table gives the same bytes.
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, (name, vector) in enumerate(table.columns.items()):
            sheet.set_column(column, column, min(50, 2 + max(8, len(name), *map(len, vector.levels))))
            cells = map(_json_cell, _saved(vector, own_apostrophes_doubled))
            for row, cell in enumerate([own_apostrophes_doubled(name), *cells]):
                if isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
                    # XlsxWriter would take this for its own markup and copy it into the file unescaped.
                    sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
                elif isinstance(cell, str):
                    sheet.write_string(row, column, cell, None if row else bold)
                elif cell is not None:
                    sheet.write(row, column, cell)
    return out.getvalue()


def table_ending(path: Path, also: tuple[str, ...] = ()) -> str:
    ending = path.suffix.lower()
    if ending not in (*TABLE_ENDINGS, *also):
        raise DecideError(
            f'The name "{path.name}" does not say which kind of table to write.',
            f"End it with {listing([*TABLE_ENDINGS, *also], 'or')}.",
        )
    return ending


def table_bytes(table: Table, ending: str) -> bytes:
    if ending == ".xlsx":
        return _workbook(table)
    if ending == ".json":
        return (json.dumps(json_rows(table), ensure_ascii=False, indent=2) + "\n").encode(errors="replace")
    text = csv_text(table, "\t" if ending == ".tsv" else ",")
    # Excel reads UTF-8 as such only after a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")
