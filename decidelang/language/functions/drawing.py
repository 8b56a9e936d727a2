"""R's two quick looks at columns."""

import math
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError, located
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.language.coding import numbers
from decidelang.language.expressions import Scope
from decidelang.language.function import function
from decidelang.language.functions.vectors import whole_number
from decidelang.language.weights import Sample, end_to_end
from decidelang.render.pictures import picture_text
from decidelang.render.pictures.lettering import line
from decidelang.render.pictures.shapes import Axis, Chart, Picture, Series
from decidelang.syntax.nodes import Member, Node

_MOST_BARS, _MOST_POINTS = 200, 5000
Looks = dict[str, Node]


def _values(scope: Scope, node: Node) -> tuple[Sample, str]:
    """With their heading."""
    with located(node.span):
        vector = scope.for_summaries().vector(node)
        name = node.column.name if isinstance(node, Member) else node.span.text
        return Sample.of(numbers(vector), end_to_end([vector])), vector.label.heading(name)


def _drawn(scope: Scope, table: Table, series: Series, words: dict[str, str], said: list[str], looks: Looks) -> Result:
    given = {name: scope.vector(node).as_text() for name, node in looks.items() if name in words}
    words = words | {name: line(str(texts[0])) for name, texts in given.items() if texts}
    chart = Chart(Axis(words["xlab"]), Axis(words["ylab"]), [series])
    whole = Result(table, pictures=lambda _: {"chart": lambda: Picture(words["main"], [chart], said)})
    return replace(whole, views=(), blocks=[picture_text(whole)], drawn=whole)


def _left_out(every: Sample, known: Array) -> list[str]:
    cases = math.ceil(every.counts[~known].sum().round(6))
    return [f"Left out for having no value: {counted(cases, 'case')}."] if cases else []


def _round_breaks(low: float, high: float, bars: int) -> Array:
    """R's `pretty`: steps of 1, 2 or 5 times a power of ten, leaning to the larger."""
    wanted = (high - low) / bars or max(abs(low), 1)
    base = 10.0 ** math.floor(math.log10(wanted))
    step = base * (1 if wanted <= 1.4 * base else 2 if wanted <= 2.8 * base else 5 if wanted <= 7 * base else 10)
    first, last = math.floor(low / step + 1e-7), math.ceil(high / step - 1e-7)
    return np.arange(first - (first == last), last + 1) * step


@function("hist", "syntax", "hist(c(1, 2, 2, 3, 3, 3, 4, 9))")
def hist(scope: Scope, x: Node, breaks: Node | None = None, **looks: Node) -> Result:
    """A histogram with about so many `breaks`, or else Sturges' number. Kept with `<-`, it is a table of the bars.

    Under `sampling`, a bar's count is its total weight.
    """
    every, name = _values(scope, x)
    sample = every.among(known := np.isfinite(every.values))
    if not len(values := sample.values):
        raise DecideError("There is no value to draw.", "Check the column with `summary(data)`.", x.span)
    sturges = math.ceil(math.log2(max(sample.cases, 1)) + 1)
    bars = sturges if breaks is None else whole_number(scope.vector(breaks), "`breaks`")
    if not 0 < bars <= _MOST_BARS:
        raise DecideError(f"`breaks` cannot be {bars:,}.", f"Give from 1 to the limit of {_MOST_BARS}.")
    edges = _round_breaks(float(values.min()), float(values.max()), bars)
    bar = np.searchsorted(edges + 1e-7 * (edges[1] - edges[0]), values).clip(1, len(edges) - 1) - 1
    counts = np.bincount(bar, sample.weights, len(edges) - 1)
    table = Table({"above": edges[:-1], "up_to": edges[1:], "count": counts})
    across = np.column_stack([edges[:-1], edges[:-1], edges[1:], edges[1:]]).ravel()
    words = {"main": f"Histogram of {name}", "xlab": name, "ylab": "Frequency"}
    outline = Series("", across, np.outer(counts, [0.0, 1, 1, 0]).ravel(), True)
    return _drawn(scope, table, outline, words, _left_out(every, known), looks)


@function("plot", "syntax", "plot(1:5, c(2, 4, 5, 4, 7))")
def scatter(scope: Scope, x: Node, y: Node, **looks: Node) -> Result:
    """A point for each pair of values. Here and in `hist`, `main`, `xlab` and `ylab` word the picture; R's colours and
    the like are ignored."""
    (every, x_name), (heights, y_name) = _values(scope, x), _values(scope, y)
    across, up = every.values, heights.values
    if len(across) != len(up):
        raise DecideError(f"Lengths {len(across):,} and {len(up):,} do not match.", "`plot` needs values in pairs.")
    is_pair = np.isfinite(across + up)
    if not len(known := np.flatnonzero(is_pair & (every.counts > 0))):
        raise DecideError("There is no pair of values to draw.", "Check the columns with `summary(data)`.")
    some = known[:: math.ceil(len(known) / _MOST_POINTS)]
    words = {"main": f"{y_name} against {x_name}", "xlab": x_name, "ylab": y_name}
    table = Table({"x": across[known], "y": up[known]})
    said = _left_out(every, is_pair) + (["Sampling weights are not used."] if scope.weights.sampling else [])
    said += [f"{len(some):,} of the {len(known):,} points are drawn."] if len(some) < len(known) else []
    return _drawn(scope, table, Series("", across[some], up[some], False), words, said, looks)
