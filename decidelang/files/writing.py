"""Write tables as CSV, TSV, xlsx or JSON, and any file in a way that cannot leave half of it behind."""

import csv
import io
import json
import math
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import Cell, Vector, cell_text
from decidelang.core.words import listing
from decidelang.files.text import read_bytes

TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".json")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_LETTERS = 1_048_575, 16_384, 32_767
_FORMULA = re.compile(r"\s*[-+=@]")
_HARMLESS = re.compile(r"[-+?]+|-?[0-9]*\.?[0-9]+")


def csv_text(table: Table, separator: str = ",") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `load` takes off again."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    writer.writerow(map(_guarded, table.columns))
    writer.writerows(zip(*map(_csv_cells, table.columns.values())))
    return out.getvalue()


def _csv_cells(vector: Vector) -> list[str]:
    if vector.kind != "text":
        return list(map(cell_text, vector.cells()))
    levels = [*map(_guarded, vector.levels), cell_text(None)]
    return [levels[position] for position in vector.values.tolist()]


def _guarded(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def json_rows(table: Table) -> list[dict[str, Cell]]:
    return [{name: _json_cell(cell) for name, cell in row.items()} for row in table.rows()]


def _json_cell(cell: Cell) -> Cell:
    if not isinstance(cell, float):
        return cell
    if math.isinf(cell):
        return cell_text(cell)
    return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell


def _workbook(table: Table) -> bytes:
    import datetime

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
            for row, cell in enumerate([name, *map(_json_cell, vector.cells())]):
                if isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
                    # XlsxWriter would take this for its own markup and copy it into the file unescaped.
                    sheet.write_rich_string(row, column, cell[:1], cell[1:2], cell[2:])
                elif isinstance(cell, str):
                    sheet.write_string(row, column, cell, None if row else bold)
                elif cell is not None:
                    sheet.write(row, column, cell)
    return out.getvalue()


def table_ending(path: Path) -> str:
    ending = path.suffix.lower()
    if ending not in TABLE_ENDINGS:
        raise DecideError(
            f'The name "{path.name}" does not say which kind of table to write.',
            f"End it with {listing(TABLE_ENDINGS, 'or')}.",
        )
    return ending


def write_table(table: Table, path: Path) -> None:
    ending = table_ending(path)
    if ending == ".xlsx":
        data = _workbook(table)
    elif ending == ".json":
        data = (json.dumps(json_rows(table), ensure_ascii=False, indent=2) + "\n").encode(errors="replace")
    else:
        text = csv_text(table, "\t" if ending == ".tsv" else ",")
        # Excel reads UTF-8 as such only after a byte-order mark.
        data = text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")
    write_bytes(path, data)


def refuse_overwriting(path: Path, files_read: Iterable[Path]) -> None:
    """Refuse a path that leads to one of these files, by any spelling or link."""
    for source in files_read:
        with suppress(OSError):
            if path.samefile(source):
                also = "" if source.name == path.name else f' as "{source.name}"'
                raise DecideError(
                    f'"{path.name}" has been read{also} in this session, so it will not be written over.',
                    "Choose another name.",
                )


def write_bytes(path: Path, data: bytes) -> None:
    """Write beside the file and then swap, so that a failure leaves what was there. A link stays a link."""
    try:
        _replace(Path(os.path.realpath(path)), data)
    except (FileNotFoundError, NotADirectoryError):
        raise DecideError(
            f'"{path}" cannot be written, because there is no folder "{path.parent}".',
            "Create the folder, or choose another.",
        ) from None
    except IsADirectoryError:
        raise DecideError(f'"{path}" is a folder, not a file.', "Name a file inside it.") from None
    except PermissionError:
        raise DecideError(
            f'You do not have permission to write "{path}".',
            "Close it in any program that has it open, or choose another name or folder.",
        ) from None
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
        raise DecideError(f'"{path}" cannot be written: {reason}.', "Choose another name or folder.") from None


def _replace(target: Path, data: bytes) -> None:
    try:
        existing = target.stat()
    except FileNotFoundError:
        existing = None
    if existing and not stat.S_ISREG(existing.st_mode):
        target.write_bytes(data)
        return
    if existing and not os.access(target, os.W_OK):
        raise PermissionError
    draft = target.with_name(f".decidelang-{os.urandom(6).hex()}.tmp")
    mode = stat.S_IMODE(existing.st_mode) if existing else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if existing:
            with suppress(OSError, AttributeError):
                os.chown(draft, -1, existing.st_gid)
            draft.chmod(mode)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def back_up(path: Path) -> Path:
    """Copy a file to a free name that ends in .bak."""
    names = (path.with_name(f"{path.name}.bak{number if number > 1 else ''}") for number in count(1))
    copy = next(name for name in names if not (name.exists() or name.is_symlink()))
    try:
        copy.touch(mode=path.stat().st_mode & 0o777 | 0o200)
    except OSError as error:
        problem = f'"{path.name}" exists, and a copy of it cannot be kept: {str(error.strerror).lower()}.'
        raise DecideError(problem, "Choose another name or folder.") from None
    write_bytes(copy, read_bytes(path))
    return copy
