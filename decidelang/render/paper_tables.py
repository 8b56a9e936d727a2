"""A result's tables for a paper: captioned, and arranged to fit a page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decidelang.core.result import Result, View
from decidelang.core.words import listing, quoted, uncapitalised
from decidelang.render.cells import Column, estimates_in, labels_in
from decidelang.render.document import Tabulation
from decidelang.render.paper_cells import paper_columns, quantity_of

MOST_ROWS, MOST_COLUMNS = 200, 60
PAGE_LETTERS = 108
"""How many letters of a table fit across a page."""
_ROWS_AT_EACH_END = 25
_MOST_ROWS_TURNED = 6
_SHORT_TITLE = 40
_WIDEST_WORDS = 30


class PaperTable(NamedTuple):
    """Several `pieces` continue one table that is too wide for the page. `hidden` says what is left out."""

    caption: str
    pieces: Sequence[Tabulation]
    hidden: Sequence[str]


def paper_tables(result: Result, digits: int) -> list[PaperTable]:
    return [paper_table(view, result, digits) for view in joined_views(result)]


def joined_views(result: Result) -> list[View]:
    """A view with no words of its own and the same rows as the one before was split off only to fit a screen."""
    views: list[View] = []
    for view in result.shown_on("paper"):
        if views and not (view.title or view.caption) and _rows(view, result) == _rows(views[-1], result):
            views[-1] = views[-1]._replace(table=views[-1].table.with_columns(view.table.columns))
        else:
            views.append(view)
    return views


def _rows(view: View, result: Result) -> object:
    labels = labels_in(view.table, result.axes)
    return {name: view.table.columns[name].cells() for name in labels} or object()


def paper_table(view: View, result: Result, digits: int, most_rows: int = MOST_ROWS) -> PaperTable:
    table, gap, hidden = view.table, None, []
    if len(table) > most_rows:
        table, gap = table.take(np.r_[:_ROWS_AT_EACH_END, -_ROWS_AT_EACH_END:0]), _ROWS_AT_EACH_END
        hidden.append(f"{len(view.table) - len(table):,} of {len(view.table):,} rows are not shown.")
    columns = paper_columns(table, result, digits)
    if len(columns) > MOST_COLUMNS:
        hidden.append(f"{len(columns) - MOST_COLUMNS:,} of {len(columns):,} columns are not shown.")
    pieces = [Tabulation(piece, gap=gap) for piece in _arranged(columns[:MOST_COLUMNS])]
    return PaperTable(_caption(view, result), pieces, hidden)


def _caption(view: View, result: Result) -> str:
    """Unless the view has one, it names what the columns hold."""
    if view.caption or len(view.title) > _SHORT_TITLE:
        return view.caption or view.title
    if not result.quantities:
        return view.title or (result.statement and quoted(result.statement))
    labels = labels_in(view.table, result.axes)
    figures = [name for name in estimates_in(view.table) if name not in labels] or labels
    what, by = ([uncapitalised(quantity_of(name, result).label) for name in names] for names in (figures, labels))
    what = what if len(what) <= 3 else [*what[:2], "related figures"]
    words = listing(what) + (f", by {listing(by)}" if by and figures != labels else "")
    return f"{view.title}: {words}" if view.title else words[:1].upper() + words[1:]


def letters_needed(column: Column, folded: bool = False) -> int:
    """A heading may take several lines, and so may words. A `folded` interval goes under its estimate."""
    cells = [piece for cell in column.cells for piece in (cell.split(" ", 1) if folded and column.numeric else [cell])]
    widest = max(map(len, [*cells, *(column.under or ())]), default=0)
    longest_word = max(map(len, column.name.split()), default=0)
    letters = min(widest, math.inf if column.numeric else _WIDEST_WORDS) + (widest < 12)
    return 3 + round(max(letters, 1.15 * longest_word))


def folds(columns: Sequence[Column]) -> bool:
    """Whether the intervals must go under their estimates."""
    return not _fit(columns)


def _fit(columns: Sequence[Column], folded: bool = False) -> bool:
    return sum(letters_needed(column, folded) for column in columns) <= PAGE_LETTERS


def _arranged(columns: list[Column]) -> list[list[Column]]:
    """As it stands if that fits; else with a column for each of its few rows; else in pieces."""
    if _fit(columns):
        return [columns]
    if len(columns[0].cells) <= _MOST_ROWS_TURNED and _fit(turned := _turned(columns), folded=True):
        return [turned]
    lead = [column for column in columns if column.label]
    pieces = [list(lead)]
    for column in columns[len(lead) :]:
        if len(pieces[-1]) > len(lead) and not _fit([*pieces[-1], column], folded=True):
            pieces.append(list(lead))
        pieces[-1].append(column)
    return pieces


def _turned(columns: list[Column]) -> list[Column]:
    lead, rest = [c for c in columns if c.label], [c for c in columns if not c.label]
    turned = [Column("", [column.name for column in rest], False, label=True)]
    for row in range(len(columns[0].cells)):
        under = [column.under[row] if column.under else "" for column in rest]
        name = ", ".join(f"{c.name} = {c.cells[row]}" if c.numeric else c.cells[row] for c in lead)
        turned.append(Column(name, [column.cells[row] for column in rest], True, under=under if any(under) else None))
    return turned
