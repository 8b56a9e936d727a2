"""A result's tables for a paper: captioned, and arranged to fit a page."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from decidelang.core.labels import UNLABELLED, capitalised
from decidelang.core.quantities import SHARED, Quantity, Style
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import figure, fixed, hundredths, listing, p_figure, percent, significant, uncapitalised
from decidelang.render.cells import Column, columns_of, estimates_in, in_pieces, labels_in, shown_values, words_of
from decidelang.render.document import PAGE_ROOM, Part, Room, Tabulation
from decidelang.render.journal import Journal
from decidelang.render.pictures.lettering import line

PAGE_LETTERS = 108
"""How many letters of a table fit across a page."""
_MOST_ROWS_TURNED = 6
_SHORT_TITLE = 40
_WIDEST_WORDS = 30
_ABBREVIATED = {"base_rate": "Prevalence", "ttb": "Best single test"} | {
    name: SHARED[name].label for name in ("sens", "spec", "ppv", "npv", "auc", "lr_pos", "lr_neg", "cutoff")
}
_TRUTHS = {"TRUE": "Yes", "FALSE": "No"}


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
    return view.table.select(labels).rows() if labels else object()


def paper_table(view: View, journal: Journal, room: Room = PAGE_ROOM) -> Tabulation:
    caption = capitalised(journal.phrase(_caption(view, journal)))
    return room.fitted(view.table, lambda rows: _columns(rows, journal), caption)


def _caption(view: View, journal: Journal) -> str:
    """Unless the view has one, it names what the columns hold."""
    if view.caption or len(view.title) > _SHORT_TITLE:
        return view.caption or view.title
    names, labels = estimates_in(view.table), labels_in(view.table, journal.result.axes)
    if not journal.result.quantities:
        return view.title or listing((_ABBREVIATED.get(name, name).replace("_", " ") for name in names), most=5)
    figures = [name for name in names if name not in labels] or labels
    what, by = ([uncapitalised(journal.heading(name)) for name in some] for some in (figures, labels))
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


def fit_a_page(columns: Sequence[Column], folded: bool = False) -> bool:
    """If they do not as they stand, their intervals must go under their estimates."""
    return sum(letters_needed(column, folded) for column in columns) <= PAGE_LETTERS


def arranged(table: Tabulation, number: str = "") -> list[Part]:
    """As it stands if that fits a page; else with a column for each of its few rows; else in pieces."""
    columns, lead = table.columns, [column for column in table.columns if column.label]
    table = table._replace(lead=number and f"{number}.")
    if fit_a_page(columns):
        return [table]
    if len(columns[0].cells) <= _MOST_ROWS_TURNED and fit_a_page(turned := _turned(columns, lead), folded=True):
        return [table._replace(columns=turned)]
    first, *rest = in_pieces(columns, lead, lambda some: fit_a_page(some, folded=True))
    continued = table._replace(title="", lead=f"{number or 'Table'}, continued.")
    return [table._replace(columns=first), *(continued._replace(columns=piece) for piece in rest)]


def _turned(columns: Sequence[Column], lead: list[Column]) -> list[Column]:
    rest = [column for column in columns if not column.label]
    turned = [Column("", [column.name for column in rest], False, label=True)]
    for row in range(len(columns[0].cells)):
        under = [column.under[row] if column.under else "" for column in rest]
        name = ", ".join(f"{c.name} = {c.cells[row]}" if c.numeric else c.cells[row] for c in lead) or "Estimate"
        turned.append(Column(name, [column.cells[row] for column in rest], True, under=under if any(under) else None))
    return turned


def _columns(table: Table, journal: Journal) -> list[Column]:
    """Those of one of the result's views, less the counts that its fractions show."""
    result = journal.result
    if not result.quantities:
        return [_own(column.on_one_line(), result) for column in columns_of(table, result)]
    labels, columns = labels_in(table, result.axes), {}
    counts = {name for quantity in result.quantities.values() for name in quantity.of}
    counted = table if counts & table.columns.keys() else _matching_rows(table, labels, result.table)
    told: set[str] = set()
    for name, interval in estimates_in(table).items():
        vector, quantity, title = table.columns[name], journal.quantity(name), line(journal.heading(name))
        if vector.kind != "number" or (name in result.axes and result.naming.labels.get(name, UNLABELLED).values):
            words = [_TRUTHS.get(word, word) if vector.kind == "logical" else word for word in words_of(vector)]
            columns[name] = Column(title, [journal.cell(name, word) for word in words], False, label=name in labels)
            continue
        values = shown_values(vector, interval)
        written = _writer(quantity.style, np.r_[values, *(interval or ())], result.digits)
        unit = "%" if quantity.style == "share" else ""
        cells = [written(value) + unit * math.isfinite(value) for value in values.tolist()]
        heading = title + (", % points" if quantity.style == "points" else "")
        if interval and not np.isnan(interval[0]).all():
            heading += f" ({percent(result.level, 2)} {quantity.interval})"
            cells = [
                cell if math.isnan(low) or low == high == 0 else f"{cell} ({written(low)} to {written(high)})"
                for cell, low, high in zip(cells, *(end.tolist() for end in interval))
            ]
        cells = [cell.replace("-", "−").replace("Inf", "∞").replace("NA", "–") for cell in cells]
        under = _fractions(values, quantity, counted, counts) if quantity.of else None
        columns[name] = Column(heading, cells, True, label=name in labels, under=under)
        told.update(quantity.of if under and all(under) else ())
    told = told if told >= counts & columns.keys() else set()
    return [column for name, column in columns.items() if name not in told]


def _own(column: Column, result: Result) -> Column:
    """A table that the script made keeps its numbers and text, but our abbreviations are written out."""
    name, cells = result.naming.heading(column.name).replace("_", " "), column.cells
    if column.name not in result.naming.columns:
        name, cells = _ABBREVIATED.get(column.name, name), [_ABBREVIATED.get(cell, cell) for cell in cells]
    return column._replace(name=name, cells=cells)


def _writer(style: Style, values: Array, digits: int) -> Callable[[float], str]:
    decimals, whole = max(1, digits - 2), style == "number" and np.array_equal(values, values.round(), True)
    writers: dict[Style, Callable[[float], str]] = {
        "points": lambda value: fixed(round(100 * value, decimals) or 100 * value, decimals),
        "share": lambda value: hundredths(value, decimals),
        "ratio": lambda value: fixed(value, 1 if value >= 10 else 2 if value >= 0.1 or value == 0 else 3),
        "count": lambda value: f"{value:,.0f}" if value.is_integer() else figure(value, 1),
        "p": p_figure,
        "exact": significant,
    }
    return writers.get(style, lambda value: fixed(value, 0 if whole else digits))


def _fractions(shares: Array, quantity: Quantity, counted: Table | None, every_count: set[str]) -> list[str] | None:
    """Only where a share is exactly that fraction of whole cases, which weights or a stated base rate undo."""
    if counted is None or not all(name in counted for name in quantity.of):
        return None
    counts = np.array([counted[name] for name in quantity.of], dtype=float)
    part, total = counts[0], counts.sum(0)
    whole = np.all([counted[name] == counted[name].round() for name in every_count if name in counted], axis=0)
    exact = whole & (total > 0) & (np.abs(shares * total - part) < 1e-9 * total)
    texts = [f"{a:,.0f}/{b:,.0f}" if holds else "" for a, b, holds in zip(part, total, exact)]
    return texts if any(texts) else None


def _matching_rows(view: Table, labels: list[str], whole: Table) -> Table | None:
    """The rows of the whole table that the view's labels name, if each names one."""
    if not labels or not all(name in whole for name in labels):
        return None
    theirs, ours = (list(zip(*(table.columns[name].cells() for name in labels))) for table in (whole, view))
    row_of = {key: row for row, key in enumerate(theirs)}
    if len(row_of) < len(theirs) or not all(key in row_of for key in ours):
        return None
    return whole.take(np.array([row_of[key] for key in ours], dtype=int))
