"""What is shown of a comparison: the columns that bear on the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidelang.answers.scoreboard import FEW_RULES
from decidelang.core.quantities import interval_columns, with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import fixed, percent
from decidelang.session.driver import some_points
from decidelang.topics.scoring.comparison import Comparison

_WIDTH, _GAP = 80, 2


def views(comparison: Comparison, board: Result) -> list[View]:
    """Differences are shown with the intervals that the verdict rests on."""
    objective = comparison.objective
    for name in ("objective", "sens", "spec", "auc") if comparison.tested else ():
        column = f"{objective.name if name == 'objective' else name if name == 'auc' else objective.column(name)}_diff"
        if column in board.table:
            limits = interval_columns(column, (part.ravel() for part in comparison.differences[name][:3]))
            board = replace(board, table=board.table.with_columns(limits))
    return [*_of_calls(comparison, board), *_of_formulas(comparison, board)]


def _of_formulas(comparison: Comparison, board: Result) -> list[View]:
    if "auc" not in board.table or len(comparison.evidence.grid) > 1:
        return []
    table = board.table.take(~np.isnan(board.table["auc"]))
    change = with_intervals(["auc_diff"]) * (len(table) > 1)
    shown = table.select(["rule", *with_intervals(["auc"]), *change, "brier"])
    return [View(shown, "Over all thresholds", "Discrimination of each formula")] if len(table) else []


def _of_calls(comparison: Comparison, board: Result) -> list[View]:
    """A few rules get their intervals. More get a line each, ranked; a paper has room for everything."""
    table, count = board.table, len(comparison.rows)
    points = len(comparison.evidence.grid)
    few = count <= FEW_RULES and points * comparison.groups == 1
    if comparison.tested and few:
        return [*board.shown, _against(comparison, table, board.axes)]
    paper = [*board.shown, _against(comparison, table, board.axes)] if comparison.tested else []
    shown, title = some_points(table, points)
    if points * comparison.groups == 1 and count > FEW_RULES:
        shown = shown.take(np.argsort(comparison.values("objective")[0].round(9), kind="stable"))
        reference = comparison.rows[0].name
        title = f"Best first, against {reference}" + (
            " (take the best: the most valid test)" if reference == "ttb" else ""
        )
    columns = _that_fit(comparison, shown, board.axes)
    line_each = View(
        shown.select(columns), title, f"Each rule against {comparison.rows[0].name}", "screen" if paper else ""
    )
    return [line_each, *(view._replace(only="paper") for view in paper)]


def _against(comparison: Comparison, table: Table, axes: Sequence[str]) -> View:
    objective, reference = comparison.objective, comparison.rows[0].name
    table = some_points(table, len(comparison.evidence.grid))[0]
    others = table.take(np.arange(len(table)) % len(comparison.rows) > 0)
    differences = [f"{name}_diff" for name in (objective.column("sens"), objective.column("spec"), objective.name)]
    several = (len(comparison.distinct) - 1) * comparison.groups * len(comparison.evidence.grid) > 1
    p_value = "p_adjusted" if several or objective.name != "loss" else "p_value"
    shown = others.select([*axes, "rule", *with_intervals(differences), p_value])
    allowing = f"; the {percent(comparison.level)} intervals allow for all comparisons" if several else ""
    return View(shown, f"Against {reference}", f"Differences from {reference}{allowing}")


def _that_fit(comparison: Comparison, table: Table, axes: Sequence[str]) -> list[str]:
    """What the verdict rests on, then as many more columns as leave each rule one line."""
    objective, digits = comparison.objective, comparison.evidence.settings.digits
    change = with_intervals([f"{objective.name}_diff"])

    def width(names: Sequence[str]) -> int:
        cells = [table[name].tolist() for name in names if name in table]
        if not cells:
            return _WIDTH
        lengths = [max(len(c if isinstance(c, str) else fixed(c, digits)) for c in column) for column in cells]
        return (
            max(len(names[0]), sum(lengths) + (len(" ( to )") - 2 * (max(lengths) <= digits + 3)) * (len(cells) > 1))
            + _GAP
        )

    needed = [*axes, "rule", objective.column("sens"), objective.column("spec"), objective.name]
    needed += [name for name in ("inconclusive", "cost") if (table[name] > 0).any()]
    room, chosen = _WIDTH + _GAP - sum(width([name]) for name in needed), set(needed)
    wishes = [
        [change, ["p_adjusted"], change[:1]],
        [["loss"]] if objective.counts_tests else [],
        [["ppv"]],
        [["npv"]],
        [["accuracy"]],
    ]
    if comparison.groups > 1:
        chosen, wishes = chosen | set(change), []
    for choices in wishes[: 1 if objective.fills_gaps else None]:
        if fitting := next((names for names in choices if width(names) <= room), None):
            room, chosen = room - width(fitting), chosen | set(fitting)
    order = [*needed[: len(axes) + 3], "ppv", "npv", "accuracy", "inconclusive", "loss", "cost", objective.name]
    return [name for name in dict.fromkeys([*order, *change, "p_adjusted"]) if name in chosen]
