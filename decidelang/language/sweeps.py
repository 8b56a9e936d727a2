"""Values that vary along the axes of a sweep, and the grid of points that the axes span."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decidelang.core.errors import DecideError, check_limit
from decidelang.core.result import Result
from decidelang.core.table import Table, free_name
from decidelang.core.vector import Array, Vector, cell_text
from decidelang.core.words import listing

MAX_CELLS, MAX_GRID, MAX_ROWS = 100_000_000, 1_000_000, 4_000_000

Points = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Swept:
    """A value that depends on axes. `at` takes many points at once if `vectorised`, and otherwise one."""

    axes: frozenset[str]
    at: Callable[[Points], Vector]
    vectorised: bool = True

    @staticmethod
    def along(axis: str) -> "Swept":
        return Swept(frozenset([axis]), lambda points: Vector("number", points[axis]))


Figure = float | Swept


def axes_of(values: Iterable[object]) -> frozenset[str]:
    return frozenset().union(*(value.axes for value in values if isinstance(value, Swept)))


def lifted(function: Callable[..., Vector], operands: Sequence[object], elementwise: bool = True) -> Vector | Swept:
    """`function` of the operands: now if none is swept, and otherwise at whichever points are asked for later."""
    axes = axes_of(operands)
    if not axes:
        return function(*operands)
    vectorised = elementwise and all(
        operand.vectorised if isinstance(operand, Swept) else isinstance(operand, Vector) and len(operand) == 1
        for operand in operands
    )
    return Swept(axes, lambda at: function(*(o.at(at) if isinstance(o, Swept) else o for o in operands)), vectorised)


class Grid:
    """Points of a sweep: a value of each axis at each point. With no axes there is one point."""

    def __init__(self, points: Points | None = None, shape: tuple[int, ...] = ()) -> None:
        self.points: Points = points or {}
        self.shape = shape
        self.place = 0
        """Where a single point stands in the grid that it was taken from."""

    @staticmethod
    def crossing(declared: Mapping[str, Array], used: Container[str]) -> "Grid":
        """Every combination of the values of the axes that are used, the last declared changing fastest."""
        axes = {name: values for name, values in declared.items() if name in used}
        shape = tuple(len(values) for values in axes.values())
        check_limit(math.prod(shape), MAX_GRID, "sweep points", "Use a coarser sweep.")
        crossed = np.meshgrid(*axes.values(), indexing="ij")
        return Grid({name: values.ravel() for name, values in zip(axes, crossed)}, shape)

    def __len__(self) -> int:
        return len(next(iter(self.points.values()))) if self.points else 1

    def __getitem__(self, which: slice | Array) -> "Grid":
        return Grid({name: values[which] for name, values in self.points.items()})

    def point(self, index: int) -> "Grid":
        point = self[index : index + 1]
        point.place = index
        return point

    def numbers(self, figure: Figure) -> Array:
        """A figure's value at each point."""
        if not isinstance(figure, Swept):
            return np.full(len(self), figure)
        if figure.vectorised:
            return figure.at(self.points).floats()
        values = [figure.at(self.point(index).points) for index in range(len(self))]
        if any(len(value) != 1 for value in values):
            raise DecideError("This gives several numbers at each point of the sweep.", "It must give one.")
        return Vector.joined(values).floats()

    def neighbours(self, axis: str, possible: Array) -> tuple[Array, Array]:
        """Each possible point, and the next one up along an axis."""
        place = list(self.points).index(axis)
        lines = np.moveaxis(np.arange(len(self)).reshape(self.shape), place, -1).reshape(-1, self.shape[place])
        lines = lines[:, np.argsort(self.points[axis][lines[0]], kind="stable")]
        line_of, points = np.nonzero(possible[lines])[0], lines[possible[lines]]
        same_line = line_of[1:] == line_of[:-1]
        return points[:-1][same_line], points[1:][same_line]

    def label(self, index: int) -> str:
        return listing(f"{name} = {cell_text(float(f'{values[index]:.6g}'))}" for name, values in self.points.items())

    def table(self, columns: Mapping[str, Any], point_of_row: Array | None = None) -> tuple[Table, tuple[str, ...]]:
        """A table that leads with a column for each axis, and those columns' names. Unless it is said which point each
        row is at, the points have equally many in turn."""
        if point_of_row is None:
            columns = (figures := Table(columns)).columns
            point_of_row = np.repeat(np.arange(len(self)), max(1, len(figures) // len(self)))
        leading = {free_name(name, columns): values[point_of_row] for name, values in self.points.items()}
        return Table({**leading, **columns}), tuple(leading)

    def table_by(self, key: str, labels: Sequence[str], columns: Mapping[str, object]) -> tuple[Table, tuple[str, ...]]:
        """As `table`, with a row for each label at each point, from columns of (points, labels)."""
        return self.table({key: Vector.of(labels).take(np.tile(np.arange(len(labels)), len(self))), **columns})


def check_size(points: int, patterns: int) -> None:
    cells = f"cells, from {points:,} sweep points by {patterns:,} patterns,"
    check_limit(points * patterns, MAX_CELLS, cells, "Use a coarser sweep, or fewer tests.")


def check_rows(points: int, each: int) -> None:
    rows = f"rows, from {points:,} sweep points with {each:,} each,"
    check_limit(points * each, MAX_ROWS, rows, "Use a coarser sweep, or name fewer rules or tests.", "rows")


Value = Vector | Swept | Result
