"""Extra tables, with some rows for each rule at each point of a sweep."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from decidelang.core.table import Table
from decidelang.session.evidence.base import Evidence, Row

Line = Mapping[str, Any]


def at_point(row: Row, point: int) -> dict[str, float]:
    return {name: float(values[point]) for name, values in row.figures.items()}


def tabulated(evidence: Evidence, rows: Sequence[Row], lines: Callable[[Row, int], Iterable[Line]]) -> Table:
    """Led by the axes and `rule`. It has no columns if there are no lines."""
    points = np.flatnonzero(evidence.possible).tolist()
    found = [(point, {"rule": row.name, **line}) for point in points for row in rows for line in lines(row, point)]
    if not found:
        return Table()
    columns = Table.from_rows([line for _, line in found]).columns
    return evidence.grid.table(columns, np.array([point for point, _ in found]))[0]
