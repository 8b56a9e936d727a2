"""Charts, ranges, shares and heat maps on matplotlib axes. Each adds its entries to the picture's key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator

from decidelang.core.vector import Array
from decidelang.core.words import percent
from decidelang.render.pictures.lettering import folded_to, widest
from decidelang.render.pictures.paint import style
from decidelang.render.pictures.paint.style import GREY, INK, MUTED, PALE, Key, Look, small_print
from decidelang.render.pictures.shapes import ROLES, Chart, HeatMap, Panel, Ranges, Series, Shares, finite, gapped

ROW_LETTERS = 26
_MOST_MARKERS, _MOST_DOTS = 15, 200
_REVIEW_LINES = {"curve": ("-", 1.6), "confidence": ("--", 1.1), "prediction": (":", 1.1), "link": ("-", 0.8)}
_DOT: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": 0.6}
_CROWDED_DOT = {"markersize": 2.5, "markeredgewidth": 0, "alpha": 0.35}
_BY_ROW = ("axes fraction", "data")


def chart(axes: Axes, panel: Chart, key: Key, width: float) -> None:
    axes.set(xlabel=folded_to(panel.x.label, 45), ylabel=panel.y.label)
    axes.grid(axis="y" if panel.x.ticks else "both")
    roles = {}
    for one in panel.series:
        if one.role:
            roles[ROLES[one.role]] = _of_review(axes, one, key)
        else:
            key[one.name] = _series(axes, one, key.look(one.name), panel)
    key |= roles
    if panel.x.log:
        _log_across(axes)
    if panel.x.ticks:
        room = int((width - 1) / len(panel.x.ticks) / style.LETTER_WIDTH)
        tilted = room < min(10, widest(panel.x.ticks))
        texts = [folded_to(tick, 30 if tilted else room) for tick in panel.x.ticks]
        axes.set_xticks(range(len(texts)), texts, rotation=90 * tilted)
        axes.set_xlim(-0.4, len(texts) - 0.6)
    for limits, set_limits in ((panel.x.limits, axes.set_xlim), (panel.y.limits, axes.set_ylim)):
        if limits:
            set_limits(_padded(limits, 0.025))
    if panel.baseline is not None:
        axes.axhline(panel.baseline, color=MUTED, zorder=1)
    for at, label in panel.guides:
        axes.axvline(at, color=MUTED, linewidth=0.7, zorder=1)
        small_print(axes, label, (at, 1), (-2, -2), ("data", "axes fraction"), rotation=90, ha="right", va="top")


def _log_across(axes: Axes) -> None:
    axes.set_xscale("log")
    decades = np.ptp(np.log10(axes.get_xlim()))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    ticks = LogLocator(subs=(1, 3) if decades < 3.5 else (1,))
    axes.xaxis.set_major_locator(ticks if decades > 1 else MaxNLocator(4, steps=[1, 2, 5, 10]))


def _padded(limits: tuple[float, float], share: float) -> tuple[float, float]:
    low, high = limits
    return low - share * (high - low), high + share * (high - low)


def diagonal(axes: Axes, name: str) -> None:
    """Call this once the scales and the layout are fixed."""
    axes.set_box_aspect(1)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    if min(right, top) - max(left, bottom) > 0.2 * (right - left):
        axes.plot([-1, 2], [-1, 2], color=GREY, zorder=1, scalex=False, scaley=False)
        at = min(right, top) - 0.04 * (right - left)
        small_print(axes, name, (at, at), (2, -2), c=MUTED, rotation=45, rotation_mode="anchor", ha="right", va="top")


def _series(axes: Axes, one: Series, look: Look, panel: Chart) -> Line2D:
    ys = gapped(one.y)
    if one.y_interval and panel.has_band(one):
        axes.fill_between(one.x, *one.y_interval, color=look.colour, alpha=0.13, linewidth=0)
    elif one.y_interval:
        axes.vlines(one.x, *one.y_interval, color=look.colour, linewidth=0.9, alpha=0.55)
    if one.x_interval:
        axes.hlines(ys, *one.x_interval, color=look.colour, linewidth=0.9, alpha=0.55)
    known = np.r_[False, np.isfinite(ys), False]
    every = not one.joined or bool(one.labels) or (len(ys) <= _MOST_MARKERS and not panel.diagonal)
    marked = known[1:-1] & (every | ~(known[:-2] | known[2:]))
    dot = _CROWDED_DOT if not one.joined and len(ys) > _MOST_DOTS else _DOT
    (line,) = axes.plot(one.x, ys, color=look.colour, ls=look.dashes if one.joined else "", linewidth=1.6, zorder=3)
    line.set(marker=look.marker if marked.any() else "", markevery=marked.tolist(), **dot)
    return line


def _of_review(axes: Axes, one: Series, key: Key) -> Line2D:
    """The key has each group's colour and mark once. Gives the role's own entry, which among groups is black."""

    def drawn(colour: str, marker: str) -> dict[str, Any]:
        if one.joined:
            dashes, width = _REVIEW_LINES[one.role]
            return {"color": colour, "linestyle": dashes, "linewidth": width}
        face, edge = (colour, INK) if one.role == "pooled" else ("none", colour)
        return {"linestyle": "", "marker": marker, "markerfacecolor": face, "markeredgecolor": edge, "markersize": 7}

    if one.role == "link":
        return axes.plot(one.x, one.y, zorder=2, **drawn(GREY, ""))[0]
    colour, marker, *_ = key.look(one.name)
    if one.sizes is None:
        axes.plot(one.x, one.y, zorder=3 if one.joined else 5, **drawn(colour, marker))
    else:
        axes.scatter(one.x, one.y, s=8 + 110 * one.sizes, c="none", marker=marker, edgecolors=colour, linewidth=0.6)
    if one.name:
        key[one.name] = Line2D([], [], color=colour, marker=marker, linewidth=1.5, markersize=6)
    return Line2D([], [], **drawn(INK if one.name else colour, "o"))


def _rows(axes: Axes, rows: Sequence[str], label: str) -> None:
    axes.set_yticks(range(len(rows)), [folded_to(row, ROW_LETTERS) for row in rows])
    if all(set(row) <= set("+-?") for row in rows):
        axes.tick_params(axis="y", labelfontfamily="monospace")
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def ranges(axes: Axes, panel: Ranges, key: Key, width: float) -> None:
    _rows(axes, panel.rows, panel.axis.label)
    axes.grid(axis="x")
    step = 0.8 / len(panel.marks)
    for row in range(0, len(panel.rows), 2) if len(panel.marks) > 1 else ():
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    for row, cloud in enumerate(panel.clouds):
        _cloud(axes, finite(cloud), row)
    for place, mark in enumerate(panel.marks):
        ys, values = np.arange(len(panel.rows)) + step * (place - (len(panel.marks) - 1) / 2), gapped(mark.values)
        colour, marker, *_ = key.look(mark.name)
        if panel.bars:
            fill: dict[str, Any] = {"facecolor": colour, "hatch": "////" if place % 2 else "", "edgecolor": "white"}
            axes.barh(ys, np.nan_to_num(values), 0.85 * step, linewidth=0, **fill)
            key[mark.name] = Patch(**fill)
        else:
            (key[mark.name],) = axes.plot(values, ys, marker, color=colour, zorder=4, **_DOT)
        if mark.interval:
            far = 2 * np.abs(finite(np.r_[values, *mark.interval])).max(initial=1)
            ends = np.clip(mark.interval, -far, far)
            axes.hlines(ys, *ends, color=INK if panel.bars else colour, lw=1.6, zorder=3)
            axes.update_datalim(
                [(end, 0) for end in ends.ravel()], updatey=False
            )  # A log axis needs the least above 0.
        for y in ys[mark.values == np.inf]:
            arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", (1, y), (0 if panel.bars else 0.92, y), _BY_ROW, "data" if panel.bars else _BY_ROW, arrow)
        for y, text in zip(ys, mark.texts):
            small_print(axes, text, (1, y), (6, 0), _BY_ROW, va="center")
    if panel.reference is not None:
        axes.axvline(panel.reference, color=MUTED, zorder=2)
    if panel.axis.limits:
        axes.set_xlim(_padded(panel.axis.limits, 0 if panel.bars else 0.02))
    if panel.axis.log:
        _log_across(axes)
    else:
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 2.5, 5, 10])


def _cloud(axes: Axes, values: Array, row: int) -> None:
    """A dot for each value, or for many values their histogram."""
    if len(values) <= _MOST_DOTS:
        ys = row + 0.6 * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)
        axes.plot(np.sort(values), ys, "o", color="#999999", markersize=3, markeredgewidth=0, alpha=0.8)
    else:
        counts, edges = np.histogram(values, 50)
        half = 0.4 * np.repeat(counts, 2) / counts.max()
        axes.fill_between(np.repeat(edges, 2)[1:-1], row - half, row + half, color="#cccccc", linewidth=0)


def shares(axes: Axes, panel: Shares, key: Key, width: float) -> None:
    _rows(axes, panel.rows, panel.label)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter("{x:.0%}")
    values = np.nan_to_num(panel.values).T
    for name, widths, ends, colour in zip(panel.parts, values, values.cumsum(0), (style.VERMILION, PALE, style.BLUE)):
        bars = axes.barh(range(len(widths)), widths, 0.75, ends - widths, color=colour, edgecolor="white")
        texts = [percent(share, 0) if share >= 0.07 else "" for share in widths]
        axes.bar_label(bars, texts, label_type="center", size=style.SMALL_SIZE, c=INK if colour == PALE else "white")
        key[name] = Patch(facecolor=colour)


def heat_map(axes: Axes, panel: HeatMap, key: Key, width: float) -> None:
    axes.set(xlabel=folded_to(panel.x_label, 35), ylabel=folded_to(panel.y_label, 30))
    edges: Any = []
    for axis, values in ((axes.xaxis, panel.xs), (axes.yaxis, panel.ys)):
        step = np.diff(values)
        if len(values) > 7 and np.allclose(step, step[0], 1e-6, 0):
            edges += [values[0] - step[0] / 2, values[-1] + step[0] / 2]
        else:
            places = np.arange(0, len(values), -(-len(values) // 7))
            axis.set_ticks(places, [f"{value:.6g}" for value in values[places]])
            edges += [-0.5, len(values) - 0.5]
    colours = [PALE if name == "no clear winner" else key.look(name).area for name in panel.scale.ticks]
    key |= {name: Patch(facecolor=colour) for name, colour in zip(panel.scale.ticks, colours)}
    low, high = panel.scale.limits or (-0.5, len(colours) - 0.5)
    scale = ListedColormap(colours) if colours else "RdBu_r" if low == -high else "viridis"
    image = axes.imshow(panel.values, scale, vmin=low, vmax=high, extent=edges)
    if not colours:
        bar = axes.figure.colorbar(image, ax=axes, label=folded_to(panel.scale.label, 32), pad=0.01)
        bar.outline.set(visible=False)


def share_scales(drawn: Sequence[tuple[Axes, Panel]]) -> None:
    """Panels that show the same thing get the same scale, so that they can be compared by eye."""
    across = [(axes.get_xlabel(), axes.set_xlim, axes.get_xlim()) for axes, p in drawn if isinstance(p, Chart | Ranges)]
    up = [(axes.get_ylabel(), axes.set_ylim, axes.get_ylim()) for axes, panel in drawn if isinstance(panel, Chart)]
    for scales in (across, up):
        for label, set_limits, _ in scales:
            ends = [end for other, _, limits in scales if other == label for end in limits]
            flat = 0.05 * max(abs(max(ends)), 0.1) * (max(ends) - min(ends) < 1e-9)
            set_limits(min(ends) - flat, max(ends) + flat)
