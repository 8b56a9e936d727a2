"""Forest plots as reviews print them: counts, each figure in numbers, then each as a line. Units are inches."""

import math

import numpy as np
from matplotlib.axes import Axes

from decidelang.render.pictures.lettering import widest, wrapped
from decidelang.render.pictures.paint.style import BLUE, FAINT, INK, MARGIN, MUTED, Key
from decidelang.render.pictures.shapes import Forest, ForestRow

_TYPE, _LETTER, _ROW = 7.0, 0.062, 0.135
_NAME_LETTERS, _LINES_A_PAGE = 24, 58
_HEAD, _FOOT = 0.2, 0.24
_ESTIMATE, _SHORTEST_LINE, _GAP = 1.02, 0.7, 0.16


def _lines(row: ForestRow) -> list[str]:
    return [row.name] if row.role == "heading" else wrapped(row.name, _NAME_LETTERS)


def _room(row: ForestRow) -> float:
    """In lines of type. A group's heading has space above it."""
    return len(_lines(row)) + 0.5 * (row.role == "heading")


def height(forest: Forest) -> float:
    return _HEAD + _ROW * sum(map(_room, forest.rows)) + _FOOT


def _edges(forest: Forest) -> list[float]:
    """Where the names end, and each column of text."""
    names = widest(line for row in forest.rows if row.role != "heading" for line in _lines(row))
    cells = zip(forest.columns, *(row.cells for row in forest.rows if row.cells))
    widths = [max(names, 12) * _LETTER, *(max(widest(column), 3) * _LETTER + 0.07 for column in cells)]
    return list(np.cumsum([*widths, *[_ESTIMATE + 0.08] * len(forest.figures)]))


def narrowest(forest: Forest) -> float:
    return _edges(forest)[-1] + len(forest.figures) * (_SHORTEST_LINE + _GAP) + 2 * MARGIN


def pages(forest: Forest) -> list[Forest]:
    """Of about equal length. A page starts with a heading or a study, and says which group it continues."""
    rooms = list(map(_room, forest.rows))
    each = sum(rooms) / math.ceil(sum(rooms) / _LINES_A_PAGE)
    parts: list[list[ForestRow]] = [[]]
    heading, used = "", 0.0
    for row, room in zip(forest.rows, rooms):
        if used >= each * len(parts) and row.role in ("heading", "study") and parts[-1][-1].role != "heading":
            parts.append([ForestRow(f"{heading} (continued)", "heading")] if heading and row.role == "study" else [])
        heading, used = row.name if row.role == "heading" else heading, used + room
        parts[-1].append(row)
    return [forest._replace(rows=rows) for rows in parts]


def paint(axes: Axes, forest: Forest, key: Key, width: float) -> None:
    def write(x: float, y: float, text: str, align: str, bold: bool = False) -> None:
        weight = "bold" if bold else "normal"
        axes.text(x, y, text, size=_TYPE, ha=align, va="center", weight=weight, linespacing=1.35, in_layout=False)

    edges, bottom, width = _edges(forest), height(forest) - _FOOT, width - 2 * MARGIN
    length = (width - edges[-1]) / len(forest.figures) - _GAP
    starts = edges[-1] + _GAP - 0.04 + (length + _GAP) * np.arange(len(forest.figures))
    ends = edges[1 + len(forest.columns) :]
    write(0, _HEAD / 2 - 0.02, "Study", "left", True)
    for x, text in zip(edges[1:], [*forest.columns, *forest.figures]):
        write(x, _HEAD / 2 - 0.02, text, "right", True)
    axes.hlines(_HEAD - 0.03, 0, width, INK, linewidth=0.7)
    ticks = np.linspace(0, 1, 6 if length > 1.2 else 3)
    for start, text in zip(starts, forest.figures):
        write(start + length / 2, _HEAD / 2 - 0.02, text, "center", True)
        axes.vlines(start + length * ticks, _HEAD, bottom + 0.04, FAINT, linewidth=0.6, zorder=0)
        axes.hlines(bottom + 0.04, start, start + length, MUTED, linewidth=0.7)
        for tick in ticks:
            write(start + length * tick, bottom + 0.14, f"{tick:g}", "center")
    top, studies = _HEAD, []
    for row in forest.rows:
        top += _ROW * _room(row)
        y = top - _ROW * len(_lines(row)) / 2
        write(0, y, "\n".join(_lines(row)), "left", row.role in ("heading", "pooled"))
        for x, text in zip(edges[1:], row.cells):
            write(x, y, text, "right")
        for end, start, figures in zip(ends, starts, () if row.values is None else row.values):
            if np.isnan(figures).any():
                continue
            write(end, y, "{:.2f} ({:.2f} to {:.2f})".format(*figures), "right")
            at, low, high = start + length * figures
            if row.role == "pooled":
                axes.fill([low, at, high, at], y + _ROW * np.array([0, 0.4, 0, -0.4]), color=INK, linewidth=0.3)
            elif row.role == "prediction":
                axes.hlines(y, low, high, MUTED, linewidth=2.5)
            else:
                studies.append((y, at, low, high))
    ys, ats, lows, highs = np.reshape(studies, (-1, 4)).T
    axes.hlines(ys, lows, highs, INK, linewidth=0.7)
    axes.plot(ats, ys, "s", color=BLUE, markersize=3.6, clip_on=False, in_layout=False)
    axes.set(xlim=(0, width), ylim=(height(forest), 0))
    axes.set_axis_off()
