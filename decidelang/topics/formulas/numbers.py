"""The table of formulas whose aim is a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decidelang.accuracy.formulas.agreement import OF_NUMBERS, performance
from decidelang.accuracy.formulas.formula import AIM
from decidelang.accuracy.formulas.validity import Validity, answered
from decidelang.accuracy.learner import Calls
from decidelang.core.progress import tracked
from decidelang.core.quantities import interval_columns
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.session.answers.scoreboard import some_points, with_intervals
from decidelang.session.evidence.of_numbers import OfNumbers
from decidelang.session.formula import KeptFormula
from decidelang.stats.multiplicity import level_over_looks, p_over_looks

_MOST_CASES_DRAWN = 1000


def scores(evidence: OfNumbers, formulas: Sequence[KeptFormula], groups: int = 1) -> Result:
    """Several formulas are each set against the first. `adjusted_diff` allows for every formula, point and group."""
    level, grid, rows = evidence.settings.level, evidence.grid, []
    looks = (len(formulas) - 1) * len(grid) * groups
    for point in tracked(range(len(grid)), "Sweeping"):
        learned = [evidence.learned(formula, point) for formula in formulas]
        for formula, (calls, predictor) in zip(formulas, learned):
            row: dict[str, Any] = {"rule": formula.name, **performance(calls, None, level), "scored": calls.scored}
            row |= {"n": sum(answered(calls)[0].sample.cases), "n_fitted": sum(predictor.material.sample.cases)}
            row |= {} if calls.sample.clusters is None else {"clusters": calls.sample.clusters}
            if looks:
                own, first = map(Validity.of, answered(calls, learned[0][0]))
                row |= own.against(first, level)
                row["p_value"] = np.nan if formula is formulas[0] else row["p_value"]
                adjusted = own.against(first, level_over_looks(level, looks)).values()
                row |= interval_columns("adjusted_diff", adjusted)
                row["p_adjusted"] = float(p_over_looks(row["p_value"], looks))
            rows.append(row)
    table, axes = grid.table(Table.from_rows(rows).columns, np.repeat(np.arange(len(grid)), len(formulas)))
    shown, title = some_points(table, len(grid))
    columns = [*with_intervals(["r"]), "rmse", *with_intervals(["r_diff"]), "p_adjusted"]
    view = shown.select([*axes, "rule", *(columns if looks else with_intervals(OF_NUMBERS))])
    caption = f"Prediction of {evidence.outcome} in unseen cases"
    return Result(
        table, views=[View(view, title, caption)], notes=evidence.assumptions(), axes=axes, methods=evidence.methods()
    )


def against_aim(calls: Calls) -> Table:
    """What was predicted for some of the cases, and what they had."""
    assert calls.probability is not None
    sample = calls.sample
    cells = np.unique(np.linspace(0, len(sample.counts) - 1, min(len(sample.counts), _MOST_CASES_DRAWN)).astype(int))
    aim = sample.markers[AIM].levels[sample.codes[AIM]]
    return Table({"predicted": calls.by_cell(calls.probability)[cells], "observed": aim[cells]})
