"""Pictures for `bounds` and `increment`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.lettering import line
from decidelang.render.pictures.parts import SHARE, Choices, label_of, require_figures
from decidelang.render.pictures.shapes import Axis, Mark, Picture, Ranges
from decidelang.session.answers.increment_picture import STAGES, explained

_ENDS = {"high": "highest possible", "assumed": "as assumed elsewhere", "low": "lowest possible"}
EXPLAINED = "Share of the outcome's variance explained (R2)"


def of_bounds(result: Result) -> Choices:
    table = result.table
    if not sweeps.varying(result):
        return {"ranges": partial(_ranges, result)}
    names = sorted(table.columns["statistic"].levels, key=lambda name: name != "accuracy_diff")
    each = {name: partial(_along, result, table.take(table["statistic"] == name), _ENDS, name) for name in names}
    return {"sweep": each[names[0]], **each}


def _ranges(result: Result) -> Picture:
    require_figures(result.table["low"])
    lead = result.table["statistic"] == "accuracy_diff"
    panels = []
    for part, axis, zero in ((~lead, Axis("Proportion", SHARE), None), (lead, Axis("Lead over ttb"), 0)):
        if len(table := result.table.take(part)):
            rows = [label_of(name.removesuffix("_diff")) for name in table["statistic"]]
            panels.append(
                Ranges(axis, rows, [Mark("", table["assumed"], (table["low"], table["high"]))], reference=zero)
            )
    key = "A line covers every joint table that fits what was declared; the dot is the one that other results assume."
    return Picture("What holds whatever the dependence between the tests", panels, [*map(line, result.verdict), key])


def _along(result: Result, table: Table, curves: Mapping[str, str], column: str) -> Picture:
    """Several columns of a table as curves of one figure along a sweep."""
    parts = [table.select(result.axes).with_columns({"": name, column: table[own]}) for own, name in curves.items()]
    picture = sweeps.swept(replace(result, table=Table.stacked(parts)), "", [column])
    return picture._replace(caption=[*map(line, result.verdict), *picture.caption])


def of_increment(result: Result) -> Choices:
    if sweeps.varying(result):
        gain = partial(_along, result, result.table, {"delta_r2": ""}, "delta_r2")
        return {"sweep": partial(_along, result, result.table, STAGES, "r2"), "delta_r2": gain}
    return {"r2": lambda: explained(result, np.array([result.table[name][0] for name in STAGES]), EXPLAINED)}
