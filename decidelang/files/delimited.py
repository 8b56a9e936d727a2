"""Split comma-, semicolon-, tab- and space-separated text into a grid.

The csv module reads short files, and the irregular lines of long ones. The rest is left to `regular`.
"""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.progress import tracked
from decidelang.core.vector import Array
from decidelang.files.cells import MOST_GRADES, CellGrid, Cells, check_size, looked_up
from decidelang.files.numerals import measurements, numeral

SEPARATORS = "\t,;|"
"""Of two that split the lines equally well the first is taken, as a cell seldom holds a tab."""
# Past the first length, importing pyarrow is quicker than the csv module; past the second, than a dict of lines too.
LONG, VERY_LONG = 600_000, 8_000_000
BLOCK, FEWEST_LINES, _MOSTLY_DISTINCT = 2**22, 20_000, 350
_DECLARED = re.compile(r'"?sep=(\\t|[^\n"\w])"?[,;\t ]*(?:\n|$)', re.IGNORECASE)
_MARKUP = re.compile(r'\s*(?:<(?:\?xml|!doctype|html|table)|\[\s*\{|\{\s*"|\{\\rtf|%PDF)', re.IGNORECASE)
Block = tuple[list[Cells], Array]
"""The columns of some rows, and the width of each row."""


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
    columns, widths = _Splitter(name, separator, decimal, verbatim, len(text) > LONG).split(text)
    return CellGrid(name, columns, widths, separator, quotes_labels=text.startswith('"', text.find("\n") + 1))


@dataclass
class _Splitter:
    name: str
    separator: str
    decimal: str | None
    verbatim: Collection[int]
    is_long: bool

    def split(self, text: str) -> Block:
        """A file of yes/no results has few distinct lines, and each is split once."""
        sample = text[:8000].split("\n")
        if 2 * len(set(sample)) > len(sample):
            return self._stacked(text)
        with suppress(DecideError, ValueError):
            lines = _coded_lines(text)
            columns, widths = self._stacked("\n".join([*lines.texts, ""]))
            if len(widths) == len(lines.texts):  # No cell has a line break.
                check_size(self.name, len(lines.codes), len(columns))
                return [column.take(lines.codes) for column in columns], looked_up(widths, lines.codes)
        return self._stacked(text)

    def _stacked(self, text: str) -> Block:
        blocks = list(self._blocks(text))
        widths = np.concatenate([widths for _, widths in blocks])
        width = max(len(columns) for columns, _ in blocks)
        check_size(self.name, len(widths), width)
        for columns, own_widths in blocks:
            columns += [Cells(np.zeros(len(own_widths), np.int8), [""])] * (width - len(columns))
        # Each column's parts are let go as it is joined.
        joined = [Cells.joined([columns.pop(0) for columns, _ in blocks]) for _ in range(width)]
        return joined, widths.astype(np.min_scalar_type(-width - 2))

    def _blocks(self, text: str) -> Iterator[Block]:
        """Lines that end inside a quotation are held over, and read with those that follow."""
        start = height = 0
        for lines, block in self._pieces(text) if len(text) > LONG else [(slice(0, len(text)), None)]:
            is_last, held_over = lines.stop == len(text), start < lines.start
            if held_over and not is_last and '"' not in text[lines]:
                continue
            if held_over or not block:
                block = self._by_csv(text[start : lines.stop], height, is_last)
            if block:
                start, height = lines.stop, height + len(block[1])
                yield block

    def _pieces(self, text: str) -> Iterator[tuple[slice, Block | None]]:
        """Each run of lines, and its cells if it is regular."""
        from concurrent.futures import ThreadPoolExecutor

        from decidelang.files import regular

        line_length = min(len(text), BLOCK) // (text.count("\n", 0, BLOCK) + 1)
        # Each column of a run has a cost of its own, so a wide file has longer runs.
        runs = _runs(text, slice(0, len(text)), int(np.clip(FEWEST_LINES * line_length, BLOCK, 16 * BLOCK)))
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            for _, pieces in zip(tracked(runs, f"reading {self.name}"), pool.map(partial(self._read, text), runs)):
                yield from pieces
        regular.release_memory()

    def _read(self, text: str, lines: slice) -> list[tuple[slice, Block | None]]:
        """Irregular lines are narrowed down by halving."""
        from decidelang.files import regular

        if columns := regular.columns(text[lines], self.separator, self.decimal, self.verbatim):
            return [(lines, (columns, np.full(len(columns[0].codes), len(columns), np.int32)))]
        size = lines.stop - lines.start
        halves = _runs(text, lines, size // 2 + 1)
        if size < LONG // 4 or len(halves) < 2:
            return [(lines, None)]
        return self._read(text, halves[0]) + self._read(text, halves[1])

    def _by_csv(self, text: str, rows_above: int, is_last: bool) -> Block | None:
        """Nothing if the text ends inside a quotation that later lines may close."""
        lines = io.StringIO(text).readlines()
        # A blank line is added, which a quotation mark that is left open takes in.
        rows = list(_reader([*lines, "\n"], self.separator))
        if rows.pop() and not is_last:
            return None
        if len(rows) < len(lines):
            self._refuse_stray_quotes(lines, rows_above)
        widths = np.fromiter(map(len, rows), np.int32)
        check_size(self.name, rows_above + len(rows), int(widths.max(initial=0)))
        return [self._column(at, texts) for at, texts in enumerate(zip_longest(*rows, fillvalue=""))], widths

    def _column(self, at: int, texts: Sequence[str]) -> Cells:
        fewest = MOST_GRADES if self.is_long else _MOSTLY_DISTINCT
        if at in self.verbatim or not (found := measurements(texts, self.decimal, fewest)):
            return Cells.as_typed(texts)
        numbers, _ = found
        return Cells.as_typed([texts[row] for row in np.flatnonzero(np.isnan(numbers)).tolist()]).among(numbers)

    def _refuse_stray_quotes(self, lines: list[str], rows_above: int) -> None:
        reader, start = _reader([*lines, "\n"], self.separator), 0
        for number, row in enumerate(reader, rows_above + 1):
            if reader.line_num - start > 1 and _swallows_rows(lines[start : reader.line_num], self.separator, len(row)):
                raise DecideError(
                    f'Row {number} of {self.name} opens a quotation mark (") that is not closed in the same cell.',
                    "Close it or remove it, so that the rows below are not read as part of that cell.",
                )
            start = reader.line_num


def _coded_lines(text: str) -> Cells:
    if len(text) < VERY_LONG:
        return Cells.as_typed(text.removesuffix("\n").split("\n"))
    from decidelang.files import regular

    return regular.coded_lines(text)


def _runs(text: str, lines: slice, size: int) -> list[slice]:
    """These lines, cut into runs of at least so many characters."""
    runs, start = [], lines.start
    while start < lines.stop:
        stop = text.find("\n", start + size - 1, lines.stop) + 1 or lines.stop
        runs.append(slice(start, stop))
        start = stop
    return runs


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


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row that spans these lines comes from a stray quotation mark, not from a cell with line breaks."""
    try:
        list(_reader(lines, separator, strict=True))
    except csv.Error:
        return True
    return width > 2 and all(line.count(separator) == width - 1 for line in lines)
