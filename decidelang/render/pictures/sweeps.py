"""Figures along the axes of a sweep: curves for one axis, heat maps for two, and a panel for each value of the rest."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array, Vector
from decidelang.core.words import figure, listing
from decidelang.render.pictures import parts
from decidelang.render.pictures.lettering import short, together
from decidelang.render.pictures.parts import MOST_PANELS, label_of
from decidelang.render.pictures.shapes import Axis, Chart, Guide, HeatMap, Panel, Picture, Series, finite, gapped

_FEW_VALUES, _MOST_CURVES, _MOST_BANDS, _MOST_POINTS = 3, 12, 4, 2000
_MOST_CROSSINGS, _MOST_WINNERS = 6, 8


def varying(result: Result) -> list[str]:
    """The axes that have more than one value, those with the most first."""
    sizes = {axis: len(np.unique(result.table[axis])) for axis in result.axes}
    return sorted((axis for axis in sizes if sizes[axis] > 1), key=lambda axis: -sizes[axis])


def each_figure(result: Result, key: str, columns: Iterable[str], decides: str = "") -> parts.Choices:
    """A picture of each of these columns that the table has: along any sweep, and otherwise as dots."""
    names = [name for name in columns if name in result.table]
    if varying(result):
        return {name: partial(swept, result, key, [name], decides=decides) for name in names}
    return {name: partial(parts.dot_picture, result, key, name) for name in names}


def swept(
    result: Result, key: str, columns: Sequence[str], mapped: Sequence[str] = (), what: str = "", decides: str = ""
) -> Picture:
    """Columns along the sweep, for each value of `key`. Heat maps are drawn only for those in `mapped`, if given.

    Changes of winner are marked on the column that `decides` them.
    """
    axes, table = varying(result), result.table
    as_maps = len(axes) > 1 and len(np.unique(table[axes[1]])) > _FEW_VALUES
    drawn, rest = axes[: 1 + as_maps], axes[1 + as_maps :]
    caption, panels = list[str](), list[Panel]()
    for held, rows in _slices(table, rest, caption):
        for column in columns:
            tables = _by_key(table.take(rows), key)
            if as_maps:
                tables = {name: part for name, part in tables.items() if name in mapped or not mapped}
                scale = _scale(table[column][np.isin(table[key], list(tables))] if mapped else table[column], column)
                for name, part in _distinct(tables, column, MOST_PANELS // 2, caption).items():
                    panels.append(_map(part, drawn, part[column], scale, caption)._replace(title=_title(held, name)))
            else:
                chart = _curves(tables, drawn[0], column, result, caption)
                guides = _crossings(result, drawn[0], held, caption) if column.removesuffix("_diff") == decides else []
                panels.append(chart._replace(guides=guides, title=_title(held)))
    what = what or label_of(columns[0], result.quantities)
    return Picture(f"{what} across {listing(map(short, drawn))}", panels, caption + parts.undecided_note(table))


def winners(result: Result, named: Vector) -> Picture:
    """Which rule wins at each point of two or more axes, as `compare` judged it."""
    axes = varying(result)
    points = result.table.take(slice(None, None, len(result.table) // len(named)))
    codes, counts = np.unique(named.values[~named.missing], return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")]
    common = common[: _MOST_WINNERS - 1] if len(common) > _MOST_WINNERS else common
    places = np.full(len(named.levels), float(len(common)))
    places[common] = np.arange(len(common))
    best = [named.levels[code].split(" & ") for code in common]
    names = [f"tie: {together(rules, 12)}" if len(rules) > 1 else short(rules[0]) for rules in best]
    names += ["others"] if len(common) < len(codes) else []
    values, scale, caption = named.by_level(places), Axis("Least loss", ticks=names), list[str]()
    panels = [
        _map(points.take(rows), axes[:2], values[rows], scale, caption)._replace(title=_title(held))
        for held, rows in _slices(points, axes[2:], caption)
    ]
    return Picture("The rule with the least expected loss", panels, caption)


def _slices(table: Table, axes: Sequence[str], caption: list[str]) -> Iterator[tuple[dict[str, float], Array]]:
    """The rows at each combination of these axes' values, or at evenly spaced combinations if there are many."""
    levels = [np.unique(table[axis]) for axis in axes]
    shape = tuple(map(len, levels))
    count = int(np.prod(shape))
    chosen = np.arange(count) if count <= MOST_PANELS // 2 else np.linspace(0, count - 1, 4).round().astype(int)
    if len(chosen) < count:
        caption.append(f"The panels show {len(chosen)} of {count:,} settings of {listing(map(short, axes))}.")
    for number in chosen:
        held = {axis: values[at] for axis, values, at in zip(axes, levels, np.unravel_index(number, shape))}
        yield held, np.flatnonzero(np.all([np.ones(len(table), bool), *(table[a] == v for a, v in held.items())], 0))


def _title(held: dict[str, float], name: str = "") -> str:
    return "; ".join(filter(None, [name, ", ".join(f"{short(axis)} = {value:.6g}" for axis, value in held.items())]))


def _by_key(table: Table, key: str) -> dict[str, Table]:
    column = table.columns[key]
    firsts = np.sort(np.unique(column.values, return_index=True)[1])[: 8 * _MOST_CURVES]
    return {column.levels[code]: table.take(column.values == code) for code in column.values[firsts]}


def _distinct(tables: dict[str, Table], column: str, most: int, caption: list[str]) -> dict[str, Table]:
    """The parts that have figures, with those whose figures are equal as one."""
    names = [name for name, part in tables.items() if np.isfinite(part[column]).any()]
    caption += parts.not_drawn([name for name in tables if name not in names])
    same_length = len({len(tables[name]) for name in names}) == 1
    groups = parts.alike([tables[name][column] for name in names]) if same_length else [[n] for n in range(len(names))]
    if len(groups) > most:
        caption.append(f"Only {most} are drawn, the first and the last; the table has the rest.")
        groups = [*groups[: most - 1], groups[-1]]
    return {together(names[n] for n in group): tables[names[group[0]]] for group in groups}


def _curves(tables: dict[str, Table], axis: str, column: str, result: Result, caption: list[str]) -> Chart:
    series, shown = [], _distinct(tables, column, _MOST_CURVES, caption)
    for name, part in shown.items():
        order = np.unique(part[axis], return_index=True)[1]
        part = part.take(order[np.unique(np.linspace(0, len(order) - 1, _MOST_POINTS).round().astype(int))])
        band = parts.interval_of(part, column) if len(shown) <= _MOST_BANDS else None
        series.append(Series(name, part[axis], part[column], joined=True, y_interval=band))
    if any(not np.isfinite(one.y).all() for one in series):
        caption.append("Gaps are points with no finite figure.")
    xs = np.unique(result.table[axis])
    log = len(xs) > 2 and xs[0] > 0 and xs[-1] / xs[0] >= 50 and np.diff(xs).max() > 8 * np.diff(xs).min()
    zero = 0 if column.endswith("_diff") else None
    return Chart(_along(axis, bool(log)), Axis(label_of(column, result.quantities)), series, baseline=zero)


def _along(axis: str, log: bool = False) -> Axis:
    return Axis(("Base rate" if axis == "base_rate" else short(axis)) + (" (log scale)" if log else ""), log=log)


def _crossings(result: Result, axis: str, held: dict[str, float], caption: list[str]) -> list[Guide]:
    places = {
        row["crossing"]
        for row in result.extra["changes"].rows()
        if axis in (row["axis"], f"{row['axis']}_value")
        and all(row.get(name, row.get(name.removesuffix("_value"))) == value for name, value in held.items())
    }
    low, high = result.table[axis].min(), result.table[axis].max()
    crossings = sorted(place for place in places if isinstance(place, float) and low < place < high)
    if not 0 < len(crossings) <= _MOST_CROSSINGS:
        return []
    caption.append("A vertical line marks a change of winner.")
    return [Guide(place, figure(place, 4)) for place in crossings]


def _scale(values: Array, column: str) -> Axis:
    known = finite(values) if np.isfinite(values).any() else np.zeros(1)
    low, high = (-np.abs(known).max(), np.abs(known).max()) if column.endswith("_diff") else (known.min(), known.max())
    margin = 0.05 * (high - low < 1e-9)
    return Axis(label_of(column), (float(low - margin), float(high + margin)))


def _map(table: Table, axes: Sequence[str], values: Array, scale: Axis, caption: list[str]) -> HeatMap:
    (xs, columns), (ys, rows) = (np.unique(table[axis], return_inverse=True) for axis in axes)
    cells = np.full((len(ys), len(xs)), np.nan)
    cells[rows, columns] = gapped(values)
    if np.isnan(cells).any():
        caption.append("Blank cells have no figure.")
    return HeatMap(_along(axes[0]).label, _along(axes[1]).label, xs, ys, cells, scale)
