"""Where declared figures are uncertain: in what share of their draws a choice is the best one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidelang.accuracy.score import Figures, score
from decidelang.answers.standings import least
from decidelang.core.notes import Method
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.vector import TOLERANCE, Array
from decidelang.session.models import Combination
from decidelang.sources.declared import TARGETS, Declared
from decidelang.sources.evidence import Evidence, Objective, Row

_MOST_SEARCHES, _FEWEST_FOR_A_SHARE = 1000, 100
_METHOD = Method(
    "How sure the choice is",
    "Each rule's decisions were held fixed and scored in every draw of the uncertain figures. Its share is that of the"
    " draws in which no other rule did better; a design's rival is the best design for that draw. For a new setting,"
    " each pooled test was drawn from its prediction, independently of the others.",
)
_QUANTITIES = {
    "share_best": Quantity("Best in this share of draws", "share"),
    "share_best_next": Quantity("Best in this share of new settings", "share"),
    "share_on_target": Quantity("On target in this share of draws", "share"),
    "share_on_target_next": Quantity("On target in this share of new settings", "share"),
}


def with_best_rule(result: Result, evidence: Evidence, rows: Sequence[Row], distinct: list[int]) -> Result:
    """`distinct` are the places of the rows that do not repeat an earlier one."""
    if not (isinstance(evidence, Declared) and evidence.uncertain):
        return result
    objective = Objective.of(evidence)

    def shares(point: int, elsewhere: bool) -> Figures:
        drawn = (evidence.in_draws(row.model, point, elsewhere) for row in rows)
        losses = np.array([objective.read(figures)["objective"] for figures in drawn])
        return {"share_best": least(losses.T).mean(0)}

    result, columns = _with_shares(result, evidence, len(rows), shares)
    if len(evidence.grid) > 1 or len(distinct) < 2:
        return result
    losses = np.round([objective.read(row.figures)["objective"][0] for row in rows], 9)
    best = distinct[np.lexsort([-columns["share_best"][distinct], losses[distinct]])[0]]
    does = "does best" if objective.names_winners else "makes the fewest errors"
    return result.adding(verdict=[f"Of these, {rows[best].name} {does} {_how_often(columns, best)}."])


def with_best_design(result: Result, evidence: Evidence, row: Row) -> Result:
    if not (isinstance(evidence, Declared) and evidence.uncertain and isinstance(made := row.model, Combination)):
        return result
    targets = {name: made.keywords[name] for name in TARGETS if name in made.keywords}

    def shares(point: int, elsewhere: bool) -> dict[str, float]:
        at, tables = evidence.grid.point(point), evidence.drawn_tables(made.tests, point, elsewhere)
        some = tables[: made.strategy(at).most_refits or _MOST_SEARCHES]
        own, costs = evidence.in_draws(made, point, elsewhere), evidence.costs(made.tests, at).repeated(len(some))
        rival = score(some, made.strategy(at).apply(some, costs)[0], costs)
        same = [np.isclose(own[name][: len(some)], rival[name], 1e-9, TOLERANCE) for name in ("loss", "cost")]
        met = [own[name] >= at.numbers(target) - TOLERANCE for name, target in targets.items()]
        return {"share_best": np.all(same, 0).mean()} | ({"share_on_target": np.all(met, 0).mean()} if met else {})

    result, columns = _with_shares(result, evidence, 1, shares)
    if len(evidence.grid) > 1:
        return result
    tried = min(made.strategy(evidence.grid).most_refits or _MOST_SEARCHES, evidence.settings.resamples)
    said = f"This design is the best one {_how_often(columns, 0, tried)}."
    if met := [_rounded(values[0]) for name, values in columns.items() if name.startswith("share_on_target")]:
        which = "all draws" if tried < _FEWEST_FOR_A_SHARE else "them"
        said += f" It meets its targets in {' and '.join(met)} of {which}."
    return result.adding(verdict=[said])


def _with_shares(
    result: Result, evidence: Declared, rows: int, shares: Callable[[int, bool], Mapping[str, Array | float]]
) -> tuple[Result, Figures]:
    """And the columns that were added. `shares` gives them at one point, on average or in a new setting."""
    columns: Figures = {}
    for point in evidence.points:
        for ending in ("", "_next") if evidence.settings_differ else ("",):
            for name, values in shares(point, bool(ending)).items():
                column = columns.setdefault(name + ending, np.full(len(evidence.grid) * rows, np.nan))
                column[point * rows : (point + 1) * rows] = values
    table = result.table.with_columns(columns)
    view = View(table.select([*result.axes, "rule", *columns]), "", "How sure the choice is", "paper")
    return replace(result, table=table).adding(views=[view], methods=[_METHOD], quantities=_QUANTITIES), columns


def _rounded(share: float) -> str:
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"{share:.0%}"


def _how_often(columns: Figures, row: int, draws: int = _FEWEST_FOR_A_SHARE) -> str:
    """As a share or, of only a few draws, as a count."""
    few, shares = draws < _FEWEST_FOR_A_SHARE, [columns[name][row] for name in columns if name.startswith("share_best")]
    here, *elsewhere = (f"{round(share * draws)} of {draws}" if few else f"{_rounded(share)} of" for share in shares)
    source = (
        f"of the tests' averages, and in {elsewhere[0]} new settings" if elsewhere else "from the uncertain figures"
    )
    return f"in {here}{'' if few else ' the'} draws {source}"
