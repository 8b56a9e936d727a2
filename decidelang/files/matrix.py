"""A matrix of correlations as a manual or a paper prints it: full or triangular, with stars, titles and notes."""

import re
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from decidelang.core.errors import DecideError, check_limit
from decidelang.core.vector import Array, folded
from decidelang.core.words import as_code, figure, listing
from decidelang.files.cells import quoted
from decidelang.files.numerals import numeral
from decidelang.files.reading import read_cells

_MOST_ROWS = 1000
_LEAST_RELIABILITY = 0.5
_NUMBERED = re.compile(r"\(?(\d{1,4})(?:[.):]+\s*|\s+|$)(.*)")
_MARKS = re.compile(r"[\s*†‡∗+a-dᵃ-ᵈ]*(?:\(?n\.?s\.?\)?)?$")
_NO_FIGURE = re.compile(r"[-‐‑‒–—−_.]+|[(\[][\d.,]+[)\]]|NA|[xX]")
_LONGEST_NAME, _MOST_NAMED = 12, 60
_LAYOUT = "Name the tests along the top and down the side, with the correlations between."
Rows = list[list[str]]
Named = list[list[str | None]]
Places = tuple[dict[int, str], dict[int, str]]


def read_matrix(path: Path, tests: Sequence[str]) -> tuple[list[str], Array, list[str]]:
    """Those of the tests that the file names, their correlations, and remarks on how it was read."""
    file, rows, test_in = f'"{path.name}"', _rows(path, tests), _matcher(tests)
    named = [[test_in(cell) for cell in row] for row in rows]
    figured = [n for n, row in enumerate(rows) if any(_value(cell) is not None for cell in row)]
    if not figured:
        raise DecideError(f"{file} holds no correlations.", _LAYOUT)
    side = max(range(len(rows[0])), key=lambda column: sum(bool(named[row][column]) for row in figured))
    if any(named[row][side] for row in figured):
        if not any(any(rows[row][side + 1 :]) for row in figured):  # The names are on the right.
            rows, named = [[row[side], *row[:side]] for row in rows], [[row[side], *row[:side]] for row in named]
            side = 0
        row_of, column_of = _with_names_at_the_side(rows, named, side)
    else:
        row_of, column_of = _with_names_on_top(rows, named, figured, file)
    for places in (row_of, column_of):
        if twice := [test for test in tests if list(places.values()).count(test) > 1]:
            raise DecideError(f"{file} names `{twice[0]}` twice.", "Keep one matrix in a file, with each test once.")
    found = [test for test in tests if test in {*row_of.values(), *column_of.values()}]
    if len(found) < 2:
        raise _undeclared(file, rows, found)
    cells = {(a, b): rows[row][column] for row, a in row_of.items() for column, b in column_of.items()}
    matrix = np.eye(len(found))
    for (i, a), (j, b) in combinations(enumerate(found), 2):
        matrix[i, j] = matrix[j, i] = _correlation(file, a, b, [cells.get((a, b), ""), cells.get((b, a), "")])
    headed = any(_counts_up(row) or any(tests[side + 1 :]) for row, tests in zip(rows, named))
    return found, matrix, _diagonal_remarks(file, {test: cells.get((test, test), "") for test in found}, headed)


def _rows(path: Path, tests: Sequence[str]) -> Rows:
    """Of equal length, and none blank. Lines that no separator divides were pasted with spaces."""
    grid = read_cells(path)
    check_limit(max(grid.height, len(grid.columns)), _MOST_ROWS, "rows or columns", _LAYOUT, "for a matrix")
    rows = [row for row in map(grid.row, range(grid.height)) if any(row)]
    if not any(_value(cell) is not None for row in rows for cell in row[1:]):
        rows = _from_words([grid.separator.join(filter(None, row)).split() for row in rows], tests)
    width = max(map(len, rows), default=0) + 1
    return [row + [""] * (width - len(row)) for row in rows]


def _from_words(lines: Rows, tests: Sequence[str]) -> Rows:
    """Spaces do not show where a name of several words ends, nor the blanks to the left of an upper triangle."""
    rows = [_name_first(words) for words in lines]
    names = {_plain(name) for name in (*tests, *(_unnumbered(row[0]) for row in rows))}
    body = [n for n, row in enumerate(rows) if not _counts_up(row) and any(map(_value, row[1:]))]
    headings = 0
    for n in range(min(body, default=0)):
        if _counts_up(lines[n]):
            headings = sum(bool(_number(cell)) for cell in lines[n])
        elif (count := sum(_plain(cell) in names for cell in _into_names(lines[n], names))) > 1:
            rows[n], headings = _into_names(lines[n], names), count
    sizes = [len(rows[n]) for n in body]
    if len(body) > 1 and (np.diff(sizes) == -1).all():
        for n in body:
            rows[n][1:1] = [""] * (max(headings + 1, sizes[0]) - len(rows[n]))
    return rows


def _name_first(words: list[str]) -> list[str]:
    """A line's first words are one name, up to a figure or what stands for one. A small whole number may be in it."""
    leads = len(words) > 1 and bool(_number(words[0])) and words[1][0].isalpha()  # The test's number, then its name.

    def ends_name(place: int) -> bool:
        word, rest = words[place], words[place + 1 :]
        in_name = word.isdigit() and bool(rest) and rest[0][:1].isalpha() and _value(rest[0]) is None
        return not in_name and (_value(word) is not None or bool(_NO_FIGURE.fullmatch(word)))

    end = next((place for place in range(leads, len(words)) if ends_name(place)), len(words))
    return [" ".join(words[:end]), *words[end:]] if end else words


def _into_names(words: list[str], names: set[str]) -> list[str]:
    """A line of headings, with the longest runs of words that are names joined."""
    cells, start = list[str](), 0
    while start < len(words):
        ends = range(min(start + _LONGEST_NAME, len(words) - (not start)), start, -1)
        end = next((end for end in ends if _plain("".join(words[start:end])) in names), start + 1)
        cells, start = [*cells, " ".join(words[start:end])], end
    return cells


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", folded(text))


def _unnumbered(cell: str) -> str:
    return numbered[2] if (numbered := _NUMBERED.fullmatch(cell)) else cell


def _matcher(tests: Sequence[str]) -> Callable[[str], str | None]:
    """Finds the test that a cell names, whatever its case, spacing or number, or by its short name in brackets."""
    keys = [_plain(test) for test in tests]
    known = {key: test for key, test in zip(keys, tests) if key and keys.count(key) == 1}

    def test_in(cell: str) -> str | None:
        if cell in tests or numeral(cell):
            return cell if cell in tests else None
        name = _unnumbered(cell)
        spellings = map(_plain, (cell, name, *re.findall(r"\((.*?)\)$", name)))
        return name if name in tests else next((known[each] for each in spellings if each in known), None)

    return test_in


def _value(cell: str) -> float | None:
    number = numeral(_MARKS.sub("", cell[:40]))
    return number and number.value


def _number(cell: str) -> int | None:
    return int(numbered[1]) if (numbered := _NUMBERED.fullmatch(cell)) and not numbered[2][:1].isdigit() else None


def _with_names_at_the_side(rows: Rows, named: Named, side: int) -> Places:
    """The test in each row and in each column. Columns are headed by names or numbers, or else follow the rows."""
    by_name = [n for n, row in enumerate(named) if any(row[side + 1 :])]
    by_number = [n for n, row in enumerate(rows) if _counts_up(row)]
    top = next(iter(by_name or by_number), -1)
    row_of = {n: test for n in range(top + 1, len(rows)) if (test := named[n][side])}
    labels = [row[side] for row in rows[top + 1 :]]
    # R leaves out the corner, so its headings stand one place to the left.
    if by_name:
        shift = int(bool(named[top][side]) or (bool(rows[top][side]) and rows[top][side] in labels))
        return row_of, {column + shift: test for column, test in enumerate(named[top]) if test}
    labelled = [n for n in range(top + 1, len(rows)) if rows[n][side]]
    numbers = {n: _number(rows[n][side]) or _number(rows[n][0]) or labelled.index(n) + 1 for n in row_of}
    place, start = next((c, _number(x) or 1) for c, x in enumerate(rows[top]) if _number(x)) if by_number else (0, 1)
    columns = {max(side + 1, place) + numbers[n] - start: test for n, test in row_of.items()}
    return row_of, {column: test for column, test in columns.items() if side < column < len(rows[0])}


def _counts_up(row: list[str]) -> bool:
    """Whether it numbers the columns. An upper triangle may leave out the first."""
    numbers = [number for cell in row if (number := _number(cell))]
    return len(numbers) > 1 and numbers[0] <= 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _with_names_on_top(rows: Rows, named: Named, figured: list[int], file: str) -> Places:
    """The rows have no names, so there must be one for each heading."""
    top = max(range(len(rows)), key=lambda row: sum(map(bool, named[row])))
    column_of = {column: test for column, test in enumerate(named[top]) if test}
    if len(column_of) < 2:
        raise _undeclared(file, rows, list(column_of.values()))
    headed, below = [column for column, cell in enumerate(rows[top]) if cell], [row for row in figured if row > top]
    if len(headed) != len(below) or any(re.search(r"[^\W\d]{2}", _MARKS.sub("", rows[row][0][:40])) for row in below):
        problem = f"The rows of {file} cannot be matched with its columns, so it is not a matrix of correlations."
        raise DecideError(problem, f"{_LAYOUT} For a file of people's scores, use `load`.")
    return {row: column_of[column] for row, column in zip(below, headed) if column in column_of}, column_of


def _undeclared(file: str, rows: Rows, found: Sequence[str]) -> DecideError:
    body = [n for n, row in enumerate(rows) if not _counts_up(row) and any(map(_value, row[1:]))]
    listed = (row for n, row in enumerate(rows) if n in body or _number(row[0]) or _NO_FIGURE.fullmatch(row[1]))
    labels = [_unnumbered(row[0]) for row in listed if not numeral(row[0])]
    example = " ".join(as_code(name[:40]) for name in [*filter(None, labels or rows[0])][:_MOST_NAMED]) or "A B"
    return DecideError(
        f"{file} names {f'only one declared test, `{found[0]}`' if found else 'none of the declared tests'}.",
        f"Declare the tests first, as it spells them: test {example} spec .95",
    )


def _correlation(file: str, a: str, b: str, cells: list[str]) -> float:
    values = [value for value in map(_value, cells) if value is not None]
    if not values:
        holds = f", but {quoted(max(cells))}" if any(cells) else ""
        raise DecideError(f"{file} has no correlation of {a} with {b}{holds}.", "Give a number for every pair.")
    if (largest := max(values, key=abs)) and abs(largest) > 1:
        remedy = "Correlations run from -1 to 1. Write .74, not 74; covariances must first be divided by both sds."
        raise DecideError(f"{file} gives {figure(largest, 6)} for {a} with {b}, which is no correlation.", remedy)
    if largest == 1:
        raise DecideError(f"{file} gives 1 for {a} with {b}, as if its columns were out of line.", _LAYOUT)
    if np.ptp(values) > 1e-6:
        raise DecideError(
            f"{file} gives both {listing(figure(value, 6) for value in values)} for {a} with {b}.",
            "Correct one. If the two halves are of different samples, leave one half blank.",
        )
    return values[0]


def _diagonal_remarks(file: str, cells: dict[str, str], headed: bool) -> list[str]:
    """Reliabilities in brackets are not numbers, and so pass as blanks do. Without headings, others may be slips."""
    others = {test: value for test, cell in cells.items() if (value := _value(cell)) not in (None, 1)}
    for test, value in others.items():
        if not headed or len(others) < len(cells) or not _LEAST_RELIABILITY <= (value or 0) < 1:
            remedy = f"Put 1 or nothing on the diagonal. {_LAYOUT}"
            raise DecideError(f"{file} gives {figure(value or 0, 6)} for {test} with itself.", remedy)
    return ["The diagonal was taken to hold reliabilities, and is not used."] if others else []
