"""A picture as plain data. Topics make these from results; `paint` turns them into a figure or into text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.core.words import fixed, percent

Interval = tuple[Array, Array]
Tone = Literal["plain", "positive", "negative", "neither"]
Role = Literal["", "study", "pooled", "curve", "confidence", "prediction", "link", "heading"]
"""What a part of a review's picture stands for, which settles how it is drawn."""
ROLES = {
    "study": "studies",
    "pooled": "pooled",
    "curve": "summary curve",
    "confidence": "confidence region",
    "prediction": "prediction region",
    "link": "same study",
}


def finite(values: Array) -> Array:
    return values[np.isfinite(values)]


def gapped(values: Array) -> Array:
    """With NaN for whatever cannot be drawn."""
    return np.where(np.isfinite(values), values, np.nan)


class Axis(NamedTuple):
    """Without `limits` the axis fits the data. `ticks` names the positions 0, 1, 2 and so on."""

    label: str
    limits: tuple[float, float] | None = None
    ticks: Sequence[str] = ()
    log: bool = False


class Series(NamedTuple):
    """Series of one name look alike throughout a picture. `labels` has a text, perhaps empty, for each point.

    `sizes`, from 0 to 1, scale the points of studies.
    """

    name: str
    x: Array
    y: Array
    joined: bool = False
    x_interval: Interval | None = None
    y_interval: Interval | None = None
    labels: Sequence[str] = ()
    role: Role = ""
    sizes: Array | None = None

    @property
    def labelled(self) -> list[tuple[str, tuple[float, float]]]:
        return [(text, (x, y)) for text, x, y in zip(self.labels, self.x, self.y) if text and np.isfinite(x + y)]


class Guide(NamedTuple):
    """A vertical line."""

    at: float
    label: str = ""


class Chart(NamedTuple):
    """Points and lines on two axes. `diagonal` names the line y = x, and makes the chart square; `baseline` is a y."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    diagonal: str = ""
    baseline: float | None = None
    title: str = ""

    def has_band(self, one: Series) -> bool:
        """Whether a series' interval is drawn as a band around it, and not as a line at each point."""
        return bool(one.y_interval and one.joined and not self.x.ticks)

    def explanations(self, level: float) -> Iterator[str]:
        """What a caption must say of the intervals and the sizes of marks."""
        for one in self.series:
            if one.x_interval or one.y_interval:
                drawn_as = "Bands" if self.has_band(one) else "Lines" if one.x_interval else "Vertical lines"
                yield f"{drawn_as} show {percent(level)} confidence intervals."
            if one.sizes is not None:
                yield "Larger studies have larger marks."


class Mark(NamedTuple):
    """A value for each row of a `Ranges`."""

    name: str
    values: Array
    interval: Interval | None = None

    @property
    def texts(self) -> list[str]:
        """Each value as it is written beside its row."""
        digits = 3 if np.abs(finite(self.values)).max(initial=0) < 100 else 1
        lows, highs = self.interval or np.full((2, len(self.values)), np.nan)
        ends = ["" if np.isnan(a) else f" ({fixed(a, digits)} to {fixed(b, digits)})" for a, b in zip(lows, highs)]
        return [fixed(value, digits) + text for value, text in zip(self.values.tolist(), ends)]


class Ranges(NamedTuple):
    """Named rows along one axis, with dots or bars. `clouds` has, for each row, the individual values behind it."""

    axis: Axis
    rows: Sequence[str]
    marks: Sequence[Mark]
    bars: bool = False
    clouds: Sequence[Array] = ()
    reference: float | None = None
    title: str = ""


class ForestRow(NamedTuple):
    """`values` is (figures, 3): each estimate and its limits, from 0 to 1. A heading has only its name."""

    name: str
    role: Role
    cells: Sequence[str] = ()
    values: Array | None = None


class Forest(NamedTuple):
    """A table of studies, with `columns` of text and then each of its `figures` in numbers and as a line."""

    columns: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[ForestRow]
    title: str = ""


class Shares(NamedTuple):
    """Bars that each divide a whole into a bad, a middling and a good part. `values` is (rows, 3)."""

    label: str
    rows: Sequence[str]
    parts: tuple[str, str, str]
    values: Array
    title: str = ""


class HeatMap(NamedTuple):
    """`values` is (ys, xs), both ascending: figures within `scale.limits`, or else positions in `scale.ticks`."""

    x_label: str
    y_label: str
    xs: Array
    ys: Array
    values: Array
    scale: Axis
    title: str = ""


class Box(NamedTuple):
    """A node of a tree, and the label on the branch that leads to it. A root's `aside` leaves the stem below it."""

    text: str
    children: Sequence["Box"] = ()
    branch: str = ""
    tone: Tone = "plain"
    aside: str = ""

    @property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1


class Tree(NamedTuple):
    root: Box
    title: str = ""


Panel = Chart | Ranges | Forest | Shares | HeatMap | Tree


class Picture(NamedTuple):
    """`width` is in centimetres; without it the picture takes what suits it. `level` is that of its intervals."""

    title: str
    panels: Sequence[Panel]
    caption: Sequence[str] = ()
    width: float | None = None
    level: float = 0.95

    @property
    def legend(self) -> str:
        """The caption of a figure, whose charts have intervals that those in text lack."""
        said = [text for panel in self.panels if isinstance(panel, Chart) for text in panel.explanations(self.level)]
        return " ".join(dict.fromkeys([*said, *self.caption]))

    @property
    def is_blank(self) -> bool:
        return all(map(_is_blank, self.panels))


def reworded(part: Any, phrase: Callable[[str], Any], sentence: Callable[[str], Any]) -> Any:
    """A picture with `phrase` applied to its every text, whatever its shapes, but `sentence` to its caption."""
    if isinstance(part, str):
        return phrase(part)
    if hasattr(part, "_fields"):
        ways = {"caption": sentence, "role": str, "tone": str}
        return part._make(reworded(each, ways.get(name, phrase), sentence) for name, each in part._asdict().items())
    return type(part)(reworded(each, phrase, sentence) for each in part) if isinstance(part, tuple | list) else part


def _is_blank(panel: Panel) -> bool:
    if isinstance(panel, Chart):
        return not any(np.isfinite(one.x + one.y).any() for one in panel.series)
    if isinstance(panel, Ranges):
        return all(np.isnan([mark.values, *(mark.interval or ())]).all() for mark in panel.marks)
    return isinstance(panel, HeatMap) and bool(np.isnan(panel.values).all())
