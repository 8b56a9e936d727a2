"""Pictures for `bounds` and `increment`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.answers.rule_pictures import STAGES, explained
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.render.pictures import sweeps
from decidelang.render.pictures.parts import SHARE, Choices, label_of
from decidelang.render.pictures.shapes import Axis, Mark, Picture, Ranges

_ENDS = {"high": "highest possible", "assumed": "as assumed elsewhere", "low": "lowest possible"}
_ON_UNSEEN_CASES = {"auc": ("Area under the ROC curve", 0.5), "r": ("Correlation", 0.0)}
EXPLAINED = "Share of the outcome's variance explained (R2)"


def of_bounds(result: Result) -> Choices:
    table = result.table
    if not sweeps.varying(result):
        return {"ranges": partial(_ranges, result)}
    names = sorted(table.columns["statistic"].levels, key=lambda name: name != "accuracy_diff")
    each = {name: partial(_along, result, table.take(table["statistic"] == name), _ENDS, name) for name in names}
    return {"sweep": each[names[0]], **each}


def _ranges(result: Result) -> Picture:
    lead = result.table["statistic"] == "accuracy_diff"
    panels = []
    for part, axis, zero in ((~lead, Axis("Proportion", SHARE), None), (lead, Axis("Lead over ttb"), 0)):
        if len(table := result.table.take(part)):
            rows = [label_of(name.removesuffix("_diff")) for name in table["statistic"]]
            marks = [Mark("", table["assumed"], (table["low"], table["high"]))]
            panels.append(Ranges(axis, rows, marks, reference=zero))
    key = "A line covers every joint table that fits what was declared; the dot is the one that other results assume."
    return Picture("What holds whatever the dependence between the tests", panels, [*result.verdict, key])


def _along(result: Result, table: Table, curves: Mapping[str, str], column: str) -> Picture:
    """Several columns of a table as curves of one figure along a sweep."""
    parts = [table.select(result.axes).with_columns({"": name, column: table[own]}) for own, name in curves.items()]
    picture = sweeps.swept(replace(result, table=Table.stacked(parts)), "", [column])
    return picture._replace(caption=[*result.verdict, *picture.caption])


def of_increment(result: Result) -> Choices:
    table = result.table
    measure = next((name for name in _ON_UNSEEN_CASES if f"{name}_diff" in table), None)
    stages = dict(zip((f"{measure}_base", f"{measure}_full"), STAGES.values()))
    if sweeps.varying(result):
        r2 = partial(_along, result, table, STAGES, "r2")
        gain = partial(_along, result, table, {"delta_r2": ""}, "delta_r2")
        if measure and np.ptp(table[f"{measure}_full"]) + np.ptp(table[f"{measure}_base"]) > 0:
            return {"sweep": partial(_along, result, table, stages, measure), "r2": r2, "delta_r2": gain}
        return {"sweep": r2, "delta_r2": gain}
    fitted = {"r2": lambda: explained(result, np.array([table[name][0] for name in STAGES]), EXPLAINED)}
    return {measure: partial(_before_and_after, result, measure), **fitted} if measure else fitted


def _before_and_after(result: Result, measure: str) -> Picture:
    row = result.table.figures(f"{measure}_base", f"{measure}_full")
    values, low, high = np.reshape([row[name][0] for name in row.columns], (2, 3)).T
    label, chance = _ON_UNSEEN_CASES[measure]
    axis, marks = Axis(f"{label}, on unseen cases"), [Mark("", values, (low, high))]
    return Picture("Incremental validity", [Ranges(axis, [*STAGES.values()], marks, reference=chance)], result.verdict)
