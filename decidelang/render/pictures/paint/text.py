"""A picture in plain ASCII, apart from users' own names, and at most 80 columns wide."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np

from decidelang.core.vector import Array
from decidelang.core.words import figure, percent
from decidelang.render.pictures import shapes
from decidelang.render.pictures.lettering import widest, width_of, wrapped
from decidelang.render.pictures.shapes import Axis, Box, Chart, Forest, HeatMap, Picture, Ranges, Series, Shares, finite

WIDTH = 80
_COLUMNS, _LINES = 61, 16
_ROW_LETTERS, _FOREST_LETTERS = 25, 20
_SYMBOLS = "*o+x#@%=&~^$"
_NAMED = "123456789abcdefghijklmnpqrstuvwyz"
_SHADES = ".:-=+*#@"


def as_text(picture: Picture) -> str:
    painters: dict[type, Callable[..., list[str]]]
    painters = {Chart: _chart, Ranges: _ranges, Forest: _forest, Shares: _shares, HeatMap: _heat_map}
    parts = [wrapped(picture.title, WIDTH)]
    for panel in picture.panels:
        lines = _tree(panel.root, "", "") if isinstance(panel, shapes.Tree) else painters[type(panel)](panel)
        parts.append((wrapped(panel.title, WIDTH) if panel.title else []) + lines)
    parts += [wrapped(" ".join(picture.caption), WIDTH)] if picture.caption else []
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in parts).replace("²", "2")


class _Scale:
    """Takes values to cells, from 0 to `cells - 1`."""

    def __init__(self, axis: Axis, values: Array, cells: int) -> None:
        self.cells, self.log = cells, axis.log
        known = finite(self._scaled(values))
        low, high = axis.limits or ((known.min(), known.max()) if len(known) else (0, 1))
        if high - low < 1e-9:
            low, high = low - 0.05 * max(abs(low), 0.1), high + 0.05 * max(abs(low), 0.1)
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        self.step = next(unit * size for size in (1, 2, 5, 10) if (high - low) / (unit * size) <= 6 + 1e-9)
        self.step = max(1, round(self.step)) if axis.log else self.step
        if not (axis.limits or axis.log or axis.ticks):
            low, high = math.floor(low / self.step + 1e-9) * self.step, math.ceil(high / self.step - 1e-9) * self.step
        self.low, self.high = low, high

    def _scaled(self, values: Array | float) -> Array:
        with np.errstate(divide="ignore"):
            return np.log10(values) if self.log else np.asarray(values)

    def cell(self, values: Array | float) -> Array:
        share = (self._scaled(values) - self.low) / (self.high - self.low)
        return (np.clip(share, 0, 1) * (self.cells - 1)).round().astype(int)

    def ticks(self) -> dict[int, str]:
        steps = np.arange(math.ceil(self.low / self.step - 1e-9), math.floor(self.high / self.step + 1e-9) + 1)
        values = 10.0 ** (steps * self.step) if self.log else steps * self.step
        return {int(self.cell(value)): f"{value + 0.0:.10g}" for value in values}


def _ruler(ticks: dict[int, str], cells: int, indent: int, label: str) -> list[str]:
    numbers = ""
    for cell, text in ticks.items():
        start = min(max(0, indent + cell - len(text) // 2), WIDTH - len(text))
        numbers += " " * (start - len(numbers)) + text if start > len(numbers) or not numbers else ""
    line = "".join("+" if cell in ticks else "-" for cell in range(cells))
    return [" " * indent + line, numbers, *(" " * indent + text for text in wrapped(label, WIDTH - indent))]


def _labelled(name: str, drawn: list[str], margin: int) -> list[str]:
    """Lines with a name down their left."""
    pairs = zip_longest(wrapped(name, max(2, margin)), drawn, fillvalue="")
    return [f"{words}{' ' * (margin - width_of(words))}  {line}" for words, line in pairs]


def _keyed(entries: dict[str, str]) -> list[str]:
    return [line for symbol, text in entries.items() for line in _labelled(f"  {symbol}", wrapped(text, WIDTH - 5), 3)]


def _framed(cells: Array, y_label: str, y_ticks: dict[int, str], x_label: str, x_ticks: dict[int, str]) -> list[str]:
    margin = widest(y_ticks.values()) + 1
    rows = [f"{y_ticks.get(row, ''):>{margin}} |{''.join(cells[row])}" for row in reversed(range(len(cells)))]
    return [*wrapped(y_label, WIDTH), *rows, *_ruler(x_ticks, cells.shape[1], margin + 2, x_label)]


def _chart(chart: Chart) -> list[str]:
    if not chart.series:
        return ["(no figures)"]
    across = _Scale(chart.x, np.concatenate([one.x for one in chart.series]), 41 if chart.diagonal else _COLUMNS)
    up = _Scale(chart.y, np.concatenate([one.y for one in chart.series]), _LINES)
    steps = max(1, round((up.high - up.low) / up.step))
    up.cells = next((lines for lines in range(_LINES, 22) if (lines - 1) % steps == 0), _LINES)
    cells, key = np.full((up.cells, across.cells), " "), {}
    if chart.diagonal:
        shared = np.linspace(up.low, up.high, up.cells)
        shared = shared[(shared >= across.low) & (shared <= across.high)]
        if len(shared) > 2:
            cells[up.cell(shared), across.cell(shared)], key["."] = ".", chart.diagonal
    if chart.baseline is not None and up.low <= chart.baseline <= up.high:
        cells[up.cell(chart.baseline)] = "-"
    for guide in chart.guides:
        cells[:, across.cell(guide.at)] = "|"
        key["|"] = f"{key['|']}, {guide.label}" if "|" in key else guide.label
    named: dict[tuple[int, int], list[str]] = {}
    for place, one in enumerate(_legible(chart.series)):
        symbol = _SYMBOLS[place % len(_SYMBOLS)]
        xs, ys = _traced(one, across.log)
        cells[up.cell(ys), across.cell(xs)] = "." if chart.x.ticks else symbol
        if chart.x.ticks:
            figures = ", ".join(map(percent if chart.y.limits == (0, 1) else figure, one.y))
            key[symbol] = f"{one.name}: {figures}" if one.name else figures
        elif one.joined or not (one.labels and all(one.labels)):
            entry = ", ".join(filter(None, [one.name, shapes.ROLES.get(one.role)]))
            key[symbol] = f"{key[symbol]}; {entry}" if one.role and symbol in key else entry
        for label, (x, y) in () if chart.x.ticks else one.labelled:
            named.setdefault((int(up.cell(y)), int(across.cell(x))), []).append(label)
    for symbol, one in reversed(list(zip(_SYMBOLS, chart.series if chart.x.ticks else ()))):
        cells[up.cell(finite(one.y)), across.cell(one.x[np.isfinite(one.y)])] = symbol
    for symbol, (cell, labels) in zip(_NAMED, named.items()):
        cells[cell], key[symbol] = symbol, "; ".join(labels)
    ticks, label = _named_ticks(chart.x, across) if chart.x.ticks else (across.ticks(), chart.x.label)
    return [*_framed(cells, chart.y.label, up.ticks(), label, ticks), *(_keyed(key) if any(key.values()) else [])]


def _legible(series: Sequence[Series]) -> list[Series]:
    """Of several reviews, only the points. Those are drawn last, so that no line hides them."""
    several = sum(one.role == "pooled" for one in series) > 1
    shown = [one for one in series if not (several and one.role and one.joined)]
    return sorted(shown, key=lambda one: (not (one.role and one.joined), one.role == "pooled"))


def _named_ticks(axis: Axis, scale: _Scale) -> tuple[dict[int, str], str]:
    cells = scale.cell(np.arange(len(axis.ticks))).tolist()
    if widest(axis.ticks) < min(14, scale.cells // len(cells)):
        return dict(zip(cells, axis.ticks)), axis.label
    listed = ", ".join(f"{number} {tick}" for number, tick in enumerate(axis.ticks))
    return {cell: str(number) for number, cell in enumerate(cells)}, f"{axis.label}: {listed}"


def _traced(one: Series, log: bool) -> tuple[Array, Array]:
    """A series' points and, if it is a line, enough points between them to look like one."""
    points = np.column_stack([np.log10(one.x) if log else one.x, shapes.gapped(one.y)])
    if one.joined:
        between = points[:-1] + np.linspace(0, 1, _COLUMNS)[:, None, None] * np.diff(points, axis=0)
        points = np.vstack([points, between.reshape(-1, 2)])
    xs, ys = points[np.isfinite(points).all(1)].T
    return 10**xs if log else xs, ys


def _ranges(panel: Ranges) -> list[str]:
    margin, texts = min(_ROW_LETTERS, widest(panel.rows)), [mark.texts for mark in panel.marks]
    cells = int(np.clip(WIDTH - margin - 4 - max(map(widest, texts)), 11, 51))
    zero = [0.0] if panel.bars else [] if panel.reference is None else [panel.reference]
    ends = [part for mark in panel.marks for part in (mark.values, *(mark.interval or ()))]
    scale = _Scale(panel.axis, np.concatenate([zero, *ends, *panel.clouds]), cells)
    symbols, rows = "#=%&" if panel.bars else "o*x#", []
    for row, name in enumerate(panel.rows):
        drawn: list[str] = []
        for mark, text, symbol in zip(panel.marks, texts, symbols):
            line, value = np.full(cells, " "), mark.values[row]
            line[scale.cell(np.array(zero))] = "|"
            if panel.clouds and not drawn:
                line[scale.cell(finite(panel.clouds[row]))] = "."
            if mark.interval and not np.isnan([mark.interval[0][row], mark.interval[1][row]]).any():
                low, high = (int(scale.cell(end[row])) for end in mark.interval)
                line[low:high], line[low], line[high] = "-", "[", "]"
            if not np.isnan(value) and (value or not panel.bars):
                first, last = sorted(scale.cell(np.array([0 if panel.bars else value, value])))
                line[first : last + 1] = symbol if np.isfinite(value) else ">"
            drawn.append(f"{''.join(line)}  {text[row]}")
        rows += _labelled(name, drawn, margin)
    key = {symbol: mark.name for symbol, mark in zip(symbols, panel.marks)} if len(panel.marks) > 1 else {}
    return [*rows, *_ruler(scale.ticks(), cells, margin + 2, panel.axis.label), *_keyed(key)]


def _forest(panel: Forest) -> list[str]:
    """Each figure has its estimate and a line."""
    studies = [row for row in panel.rows if row.role != "heading"]
    widths = [widest(cells) + 1 for cells in zip(panel.columns, *(row.cells for row in studies if row.cells))]
    margin = min(_FOREST_LETTERS, widest(row.name for row in studies), WIDTH - 26 - sum(widths))
    cells = min(21, (WIDTH - margin - 2 - sum(widths)) // len(panel.figures) - 7)

    def line(texts: Sequence[str], figures: Sequence[str]) -> str:
        counts = "".join(text.rjust(width) for text, width in zip(texts or [""] * len(widths), widths))
        return counts + "".join(f"  {text:{cells + 5}}" for text in figures)

    def drawn(figures: Array, role: str) -> str:
        value, low, high = figures.tolist()
        if np.isnan(figures).any():
            return ""
        marks, (at, first, last) = [" "] * cells, (round(each * (cells - 1)) for each in (value, low, high))
        marks[first : last + 1], marks[at] = "-" * (last + 1 - first), "o" if role == "study" else "#"
        return f"{value:.2f} {''.join(marks)}"

    lines = _labelled("", [line(panel.columns, panel.figures)], margin)
    for name, role, texts, values in panel.rows:
        if values is None:
            lines += ["", *wrapped(name, WIDTH)]
        else:
            lines += _labelled(name, [line(texts, [drawn(each, role) for each in values])], margin)
    return lines + _labelled("", [line((), [f"     0{'.' * (cells - 2)}1"] * len(panel.figures))], margin)


def _shares(panel: Shares) -> list[str]:
    margin, symbols, rows = min(_ROW_LETTERS, widest(panel.rows)), "-=+", []
    for name, values in zip(panel.rows, panel.values):
        widths = np.diff(np.r_[0, (np.nan_to_num(values).cumsum() * 30).round().astype(int)])
        bar = "".join(symbol * width for symbol, width in zip(symbols, widths))
        rows += _labelled(name, [f"{bar:30}  {' '.join(f'{percent(value, 0):>4}' for value in values)}"], margin)
    key = ", ".join(f"{symbol} {part}" for symbol, part in zip(symbols, panel.parts))
    return [*rows, *wrapped(f"{panel.label}: {key}", WIDTH)]


def _heat_map(panel: HeatMap) -> list[str]:
    rows, across = _some(panel.ys, 21), len(panel.xs)
    columns = np.arange(_COLUMNS) * across // _COLUMNS if across <= _COLUMNS else _some(panel.xs, _COLUMNS)
    values = panel.values[np.ix_(rows, columns)]
    if panel.scale.limits is None:
        key, codes = dict(zip(_SYMBOLS, panel.scale.ticks)), values
    else:
        edges = np.linspace(*panel.scale.limits, len(_SHADES) + 1).round(12)
        key = {shade: f"{figure(low, 4)} to {figure(high, 4)}" for shade, low, high in zip(_SHADES, edges, edges[1:])}
        codes = np.digitize(values, edges[1:-1])
    cells = np.array([*key, " "])[np.where(np.isnan(values), -1, codes).astype(int)]
    x_ticks = {int(np.flatnonzero(columns == at).mean()): f"{panel.xs[at]:.6g}" for at in columns[_some(columns, 5)]}
    y_ticks = {int(row): f"{panel.ys[rows[row]]:.6g}" for row in _some(rows, 11 if len(rows) <= 11 else 5)}
    return [*_framed(cells, panel.y_label, y_ticks, panel.x_label, x_ticks), f"{panel.scale.label}:", *_keyed(key)]


def _some(values: Array, most: int) -> Array:
    """Evenly spaced positions, with both ends."""
    return np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)


def _tree(box: Box, first: str, rest: str) -> list[str]:
    text = (f"({box.branch}) " if box.branch else "") + box.text.replace("\n", "  ")
    lines = [(rest if number else first) + line for number, line in enumerate(wrapped(text, WIDTH - len(first)))]
    if box.aside:
        heading, *reasons = box.aside.split("\n")
        lines += _tree(Box(heading, [*map(Box, reasons)]), f"{rest}+- ", f"{rest}|  ")
    for number, child in enumerate(box.children, 1):
        lines += _tree(child, f"{rest}+- ", rest + ("|  " if number < len(box.children) else "   "))
    return lines
