"""Split comma-, semicolon-, tab- and space-separated text into a grid."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.files.cells import CellGrid, GridBuilder
from decidelang.files.numerals import numeral

SEPARATORS = ",\t;|"
BULK_FROM = 500_000
EDGE = 10_000
BLOCK = 8_000_000
BATCH_ROWS = 20_000
_DECLARED = re.compile(r'"?sep=(\\t|[^\n"\w])"?[,;\t ]*(?:\n|$)', re.IGNORECASE)
_MARKUP = re.compile(r'\s*(?:<(?:\?xml|!doctype|html|table)|\[\s*\{|\{\s*"|\{\\rtf|%PDF)', re.IGNORECASE)


class _OpenQuote(DecideError):
    pass


def delimited_grid(text: str, name: str) -> CellGrid:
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
    builder = _in_blocks(text, separator, name) if len(text) > BULK_FROM else None
    if builder is None:
        builder = GridBuilder(name)
        _add_rows(builder, _rows(text, separator, name))
    return builder.finished(separator)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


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


def _rows(text: str, separator: str, name: str) -> Iterator[list[str]]:
    lines = io.StringIO(text if text.endswith("\n") else text + "\n").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    for number, row in enumerate(reader, 1):
        end = reader.line_num
        spans_lines = end - start > 1 or (end == len(lines) and row and row[-1].endswith("\n"))
        if spans_lines and _swallows_rows(lines[start:end], separator, len(row)):
            raise _OpenQuote(
                f'Row {number} of {name} opens a quotation mark (") that is not closed in the same cell.',
                "Close it or remove it, so that the rows below are not read as part of that cell.",
            )
        start = end
        yield row


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row that spans these lines comes from a stray quotation mark, not from a cell with line breaks."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return width > 2 and all(line.count(separator) == width - 1 for line in lines)


def _in_blocks(text: str, separator: str, name: str) -> GridBuilder | None:
    """Read a long file a block at a time, the regular blocks by Arrow. None if a quotation mark spans two blocks."""
    from decidelang.files.bulk import add_in_bulk

    def split(block: str) -> list[list[str]]:
        return list(_rows(block, separator, name))

    builder = GridBuilder(name)
    bounds = [0, *range(EDGE, len(text) - EDGE, BLOCK), len(text) - EDGE, len(text)]
    start = 0
    try:
        for at_least in tracked(bounds[1:], f"reading {name}"):
            if at_least <= start:
                continue
            block = text[start : _end_of_row(text, start, at_least)]
            is_edge = start == 0 or start + len(block) == len(text)
            if is_edge or not add_in_bulk(builder, block, separator, split):
                _add_rows(builder, _rows(block, separator, name))
            start += len(block)
    except _OpenQuote:
        return None
    return builder


def _end_of_row(text: str, start: int, at_least: int) -> int:
    """The end of a line near `at_least` that is outside quotation marks, as far as counting them can tell."""
    first = end = text.find("\n", at_least) + 1 or len(text)
    quotes = text.count('"', start, end) if text.find('"', start, end) >= 0 else 0
    while quotes % 2 and end < min(len(text), first + EDGE // 2):
        start, end = end, text.find("\n", end) + 1 or len(text)
        quotes += text.count('"', start, end)
    return first if quotes % 2 else end


def _add_rows(builder: GridBuilder, rows: Iterator[list[str]]) -> None:
    while batch := list(islice(rows, BATCH_ROWS)):
        builder.add(batch)
