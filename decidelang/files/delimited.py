"""Split comma-, semicolon-, tab- and space-separated text into a grid."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.files.cells import MOST_GRADES, CellGrid, ColumnBuilder, GridBuilder
from decidelang.files.numerals import numeral
from decidelang.files.regular import add_regular

SEPARATORS = ",\t;|"
BLOCK, FEWEST_LINES, _MOSTLY_DISTINCT = 2**22, 1000, 350
# Past the first length, importing pandas is quicker than the csv module; past the second, than numpy's parser too.
LONG, VERY_LONG = 4_000_000, 30_000_000
_CHARACTERS_A_LINE = 30
"""To the csv module, each line costs as much as so many more characters."""
_DECLARED = re.compile(r'"?sep=(\\t|[^\n"\w])"?[,;\t ]*(?:\n|$)', re.IGNORECASE)
_MARKUP = re.compile(r'\s*(?:<(?:\?xml|!doctype|html|table)|\[\s*\{|\{\s*"|\{\\rtf|%PDF)', re.IGNORECASE)
LONGEST = 64
_SLOT_BITS = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], dtype=np.uint64)


def delimited_grid(text: str, name: str, decimal: str | None = None, verbatim: Collection[int] = ()) -> CellGrid:
    """Long runs of numbers are converted as they are read, except in the columns at the positions in `verbatim`."""
    if _MARKUP.match(text):
        raise DecideError(
            f"{name} holds a web page, JSON or another document, not rows and columns.",
            "Save the table as a CSV or xlsx file.",
        )
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    text = text.removesuffix("\x1a")
    if declared := _DECLARED.match(text):
        separator, text = declared[1].replace("\\t", "\t"), "\n" + text[declared.end() :]
    else:
        separator = _separator(text[: text.find("\n", 50_000) + 1 or None].split("\n")[:200])
    if separator == " ":
        text = re.sub(r"(?m)^ +|(?<! ) +$", "", text)
    lines, start = text.count("\n") + 1, 0
    is_long = len(text) + _CHARACTERS_A_LINE * lines > LONG
    fewest = MOST_GRADES if is_long else _MOSTLY_DISTINCT
    builder = GridBuilder(
        name, separator, lambda at: ColumnBuilder(lines, decimal, np.inf if at in verbatim else fewest)
    )
    least = FEWEST_LINES * len(text[:BLOCK]) // (text.count("\n", 0, BLOCK) + 1) + 1
    # The first lines show what each column holds.
    ends = range(least, len(text), max(BLOCK, least)) if is_long else []
    for end in tracked([*ends, len(text)], f"reading {name}"):
        start = _add_block(builder, text, start, end, least)
    return builder.finished(quotes_labels=text.startswith('"', text.find("\n") + 1))


def _add_block(builder: GridBuilder, text: str, start: int, end: int, least: int) -> int:
    """Add the rows from `start` to about `end`, and say where they stop. Irregular lines are narrowed down to `least`
    characters, and left to the csv module."""
    if start >= end:
        return start
    stop = text.find("\n", end - 1) + 1 or len(text)
    block = text[start:stop] if text[stop - 1] == "\n" else text[start:] + "\n"
    distinct, order = distinct_lines(block)
    if start and order is None:
        if add_regular(builder, block, try_numpy=len(text) < VERY_LONG):
            return stop
        if end - start > 2 * least:
            middle = _add_block(builder, text, start, (start + end) // 2, least)
            return _add_block(builder, text, middle, end, least)
    # A blank line is added, which a quotation mark that is left open takes in.
    rows = list(_reader(io.StringIO(distinct + "\n"), builder.separator))
    if len(rows) <= distinct.count("\n"):
        rows, order = list(_reader(io.StringIO(block + "\n"), builder.separator)), None
        if rows[-1] and stop < len(text):
            return _add_block(builder, text, start, 2 * stop - start, len(text))
        _refuse_stray_quotes(builder, block)
    builder.add_texts(rows[:-1], order)
    return stop


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    return next(_reader([line], separator), [])


def _separator(lines: list[str]) -> str:
    """The separator that splits every line alike or, failing that, leaves the most cells free of other separators."""
    lines = [line for line in lines if line.strip()]
    if len(lines) > 1 and not set(lines[0]) & set(SEPARATORS) and all(numeral(line.strip()) for line in lines[1:]):
        return ";" if any("," in line for line in lines) else ","

    def merit(separator: str) -> tuple[bool, int]:
        rows = [row for line in lines if len(row := _split(line, separator)) > 1]
        clean = sum(not re.search(r'[,\t;|"]', cell) or bool(numeral(cell.strip())) for row in rows for cell in row)
        is_regular = len(rows) == len(lines) and len(set(map(len, rows))) == 1
        return is_regular, clean if len(rows) > 1 or len(lines) < 3 else 0

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if any(merits[best]):
        return best
    spaced = [len(_split(line.strip(), " ")) for line in lines]
    return " " if len(spaced) > 1 and spaced[0] > 1 and set(spaced[1:]) in ({spaced[0]}, {spaced[0] + 1}) else ","


def _refuse_stray_quotes(builder: GridBuilder, block: str) -> None:
    lines, separator = io.StringIO(block).readlines(), builder.separator
    reader, start = _reader([*lines, "\n"], separator), 0
    for number, row in enumerate(reader, builder.height + 1):
        if reader.line_num - start > 1 and _swallows_rows(lines[start : reader.line_num], separator, len(row)):
            raise DecideError(
                f'Row {number} of {builder.name} opens a quotation mark (") that is not closed in the same cell.',
                "Close it or remove it, so that the rows below are not read as part of that cell.",
            )
        start = reader.line_num


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row that spans these lines comes from a stray quotation mark, not from a cell with line breaks."""
    try:
        list(_reader(lines, separator, strict=True))
    except csv.Error:
        return True
    return width > 2 and all(line.count(separator) == width - 1 for line in lines)


def distinct_lines(block: str) -> tuple[str, Array | None]:
    """The lines with few repeats left, and the position of each line among them; or the block as it is, and None."""
    sample = block[:8000].split("\n")
    if 2 * len(set(sample)) > len(sample):
        return block, None
    data = block.encode(errors="replace") + bytes(LONGEST + 8)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    lengths = ends - starts
    if lengths.max() > LONGEST:
        return block, None
    eight_bytes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    words = [eight_bytes[at:][starts] & _MASKS.take(lengths - at, mode="clip") for at in range(0, lengths.max(), 8)]
    mixed = np.zeros(len(starts), dtype=np.uint64)
    for word in words:
        mixed = (mixed ^ word) * _MIXER
    slots, rows = (mixed >> np.uint64(64 - _SLOT_BITS)).view(np.int64), np.arange(len(starts))
    holders = np.empty(2**_SLOT_BITS, dtype=np.intp)
    holders[slots[::-1]] = rows[::-1]
    twins = holders.take(slots)
    for word in words:
        np.copyto(twins, rows, where=word.take(twins) != word)
    kept = np.flatnonzero(twins == rows)
    rows[kept] = np.arange(len(kept))
    lines = (data[start : end + 1] for start, end in zip(starts[kept].tolist(), ends[kept].tolist()))
    return b"".join(lines).decode(), rows.take(twins)
