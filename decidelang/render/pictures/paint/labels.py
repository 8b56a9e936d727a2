"""Puts each point's label where it covers the least: no other label, no point and, if it can, no line."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from decidelang.core.vector import Array
from decidelang.render.pictures.lettering import folded_to
from decidelang.render.pictures.paint.style import INK, small_print
from decidelang.render.pictures.shapes import Chart

_LETTERS, _NEEDS_POINTER, _ROUNDS = 22, 8, 3
_GAPS = (5, 8, 16, 26, 38, 54, 74, 100)
_ANGLES = np.radians([45, 135, -45, -135, 0, 90, 180, -90, 20, -20, 160, -160, 70, -70, 110, -110, -10, -32, -58])
_GAP, _ANGLE = (grid.ravel() for grid in np.meshgrid(_GAPS, _ANGLES, indexing="ij"))
_HEADING = np.column_stack([np.cos(_ANGLE), np.sin(_ANGLE)])
_POINTED = _GAP > _NEEDS_POINTER
_STEPS = np.linspace(0, 1, 30)[:, None, None]
_POINTER = {"arrowstyle": "-", "color": INK, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2.5}


class _Places:
    """The places open to one label, and how bad each is before other labels are considered. Units are points."""

    def __init__(self, spot: Array, half: Array, frame: Array, points: Array, lines: Array) -> None:
        self.spot, self.ends = spot, spot + _HEADING * _GAP[:, None]
        self.centres = self.ends + np.clip(_HEADING * 2.5, -1, 1) * half
        self.boxes = boxes = np.hstack([self.centres - half, self.centres + half])
        self.pointers = spot + _STEPS * (self.ends - spot)
        strangers = points[np.hypot(*(points - spot).T) > 0.01]
        outside = np.maximum(frame[:2] - boxes[:, :2], 0).sum(1) + np.maximum(boxes[:, 2:] - frame[2:], 0).sum(1)
        grazes = (np.abs(self.pointers[3:, :, None] - strangers) < 4).all(3).any(0).sum(1)
        like_an_interval = _POINTED & (np.abs(_HEADING).min(1) < 0.01)
        self.faults = (
            _GAP
            + np.arange(len(_GAP)) % len(_ANGLES) / 4
            + 60 * outside
            + 300 * _covered(boxes, points, 3).sum(1)
            + 25 * _covered(boxes, lines, 0).any(1)
            + 60 * ~_POINTED * _covered(boxes, strangers, 9).any(1)
            + 40 * (grazes + like_an_interval)
        )

    def clashes(self, other: "_Places", at: int) -> Array:
        """How bad each place is beside another label that is at one of its own."""
        box = other.boxes[at : at + 1]
        overlap = (np.minimum(self.boxes[:, 2:], box[:, 2:]) > np.maximum(self.boxes[:, :2], box[:, :2])).all(1)
        crosses = _covered(box, self.pointers.reshape(-1, 2), 0).reshape(len(_STEPS), -1).any(0)
        crossed = _covered(self.boxes, other.pointers[:, at], 0).any(1)
        return 500 * overlap + 120 * (crosses | crossed)


def place_labels(axes: Axes, chart: Chart) -> None:
    """Call this once the layout is fixed."""
    wanted = [each for one in chart.series for each in one.labelled]
    if not wanted:
        return
    axes.apply_aspect()
    unit = 72 / axes.figure.dpi
    points = axes.transData.transform(np.vstack([np.column_stack([one.x, one.y]) for one in chart.series])) * unit
    lines, frame = axes.transData.transform(_along_lines(chart)) * unit, np.array(axes.bbox.extents) * unit
    labels = [small_print(axes, folded_to(text, _LETTERS), at, (0, 0), ha="center", va="center") for text, at in wanted]
    halves = [np.array(label.get_window_extent().size) * unit / 2 + 1 for label in labels]
    spots = axes.transData.transform([label.xy for label in labels]) * unit
    every = [_Places(spot, half, frame, points, lines) for spot, half in zip(spots, halves)]
    for label, places, at in zip(labels, every, _settled(every)):
        label.set_position(places.centres[at] - places.spot)
        if _POINTED[at]:
            small_print(axes, "", label.xy, places.ends[at] - places.spot, arrowprops=_POINTER)


def _settled(every: list[_Places]) -> list[int]:
    """Each label in turn takes its best place given the others', starting with those that have the least room."""
    chosen: dict[int, int] = {}
    for label in sorted(range(len(every)), key=lambda n: -np.median(every[n].faults)) * _ROUNDS:
        clashes = sum(every[label].clashes(every[other], at) for other, at in chosen.items() if other != label)
        chosen[label] = int((every[label].faults + clashes).argmin())
    return [chosen[label] for label in range(len(every))]


def _covered(boxes: Array, points: Array, margin: float) -> Array:
    """(boxes, points): whether the point lies within a margin of the box."""
    return np.all((points >= boxes[:, None, :2] - margin) & (points <= boxes[:, None, 2:] + margin), axis=2)


def _along_lines(chart: Chart) -> Array:
    """Points spread along every line of the chart."""
    ends = [(0, 0, 1, 1)] if chart.diagonal else list[Any]()
    for one in chart.series:
        ends += [(one.x[:-1], one.y[:-1], one.x[1:], one.y[1:])] if one.joined else []
        ends += [(one.x_interval[0], one.y, one.x_interval[1], one.y)] if one.x_interval else []
        ends += [(one.x, one.y_interval[0], one.x, one.y_interval[1])] if one.y_interval else []
    segments = np.vstack([np.zeros((0, 4)), *map(np.column_stack, ends)])
    return (segments[:, :2] + _STEPS * (segments[:, 2:] - segments[:, :2])).reshape(-1, 2)
