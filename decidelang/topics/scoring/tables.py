"""The tables of `compare`: on the screen, in a paper, and the patterns on which the rules differ."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from decidelang.answers.scoreboard import FEW_RULES, decision_words, occurring
from decidelang.core.notes import method
from decidelang.core.quantities import Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns, with_intervals
from decidelang.core.vector import Array, Vector
from decidelang.core.words import fixed, percent
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import formulas_among, rules_among, tests_of
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.verdict import Verdict

_WIDTH, _GAP = 80, 2
_MOST_DISAGREEMENTS, _MOST_CELLS = 100_000, 1_000_000


def screen_views(comparison: Comparison, board: Result) -> list[View]:
    """Differences are shown with the intervals that the verdict rests on."""
    for name, column in comparison.columns.items():
        if comparison.tested and f"{column}_diff" in board.table:
            limits = interval_columns(f"{column}_diff", comparison.differences[name][:3])
            board = replace(board, table=board.table.with_columns(limits))
    views = _of_calls(comparison, board)
    if comparison.points == 1 and "auc" in board.table and not np.isnan(board.table["auc"]).all():
        table = board.table.take(~np.isnan(board.table["auc"]))
        shown = table.select(["rule", *with_intervals(["auc", "auc_diff"] if len(table) > 1 else ["auc"]), "brier"])
        views.append(View(shown, "Over all thresholds", "Discrimination of each model", essential=True))
    return views


def _of_calls(comparison: Comparison, board: Result) -> list[View]:
    """A few rules get their intervals. More get a line each, ranked."""
    few, once = len(comparison.rows) <= FEW_RULES, comparison.points * comparison.groups == 1
    if comparison.tested and few and once:
        return [*board.shown, _against(comparison, board.table, board.axes)]
    shown, title = some_points(board.table, comparison.points)
    if once and not few:
        shown = shown.take(np.argsort(comparison.values("objective")[0].round(9), kind="stable"))
        reference = comparison.rows[0].name
        title = f"Best first, against {'ttb (take the best: the most valid test)' if reference == 'ttb' else reference}"
    return [View(shown.select(_that_fit(comparison, shown, board.axes)), title)]


def _against(comparison: Comparison, table: Table, axes: Sequence[str]) -> View:
    others, columns = table.take(slice(1, None)), [comparison.columns[name] for name in _differing(comparison)]
    alike = "p_value" in others and not (np.abs(others["p_value"] - others["p_adjusted"]) > 1e-8).any()
    p_value = "p_value" if alike and comparison.made <= 1 and columns[-1] == "loss" else "p_adjusted"
    shown = others.select([*axes, "rule", *with_intervals(f"{name}_diff" for name in columns), p_value])
    return View(shown, f"Against {comparison.rows[0].name}")


def _differing(comparison: Comparison) -> list[str]:
    """The figures whose differences are shown. Rules that leave different people undecided have none in the shares."""
    known = (name for name in ("sens", "spec") if not np.isnan(comparison.differences[name][0][:, 1:]).all())
    return [*known, "objective"]


def _that_fit(comparison: Comparison, table: Table, axes: Sequence[str]) -> list[str]:
    """What the verdict rests on, then as many more columns as leave each rule one line."""
    objective, digits = comparison.objective, comparison.evidence.settings.digits
    change = with_intervals([f"{objective.name}_diff"])

    def width(names: Sequence[str]) -> int:
        cells = [table[name].tolist() for name in names if name in table]
        if not cells:
            return _WIDTH
        lengths = [max(len(c if isinstance(c, str) else fixed(c, digits)) for c in column) for column in cells]
        brackets = len(" ( to )") - 2 * (max(lengths) <= digits + 3) if len(cells) > 1 else 0
        return max(len(names[0]), sum(lengths) + brackets) + _GAP

    needed = [*axes, "rule", objective.column("sens"), objective.column("spec"), objective.name, *occurring(table)]
    room, chosen = _WIDTH + _GAP - sum(width([name]) for name in needed), set(needed)
    singles = [*(["loss"] if objective.counts_tests else []), "ppv", "npv", "accuracy"]
    wishes = [[change, ["p_adjusted"], change[:1]], *([[name]] for name in singles)]
    if comparison.groups > 1:
        chosen, wishes = chosen | set(change), []
    for choices in wishes[: 1 if objective.fills_gaps else None]:
        if fitting := next((names for names in choices if width(names) <= room), None):
            room, chosen = room - width(fitting), chosen | set(fitting)
    order = [*needed[: len(axes) + 3], "ppv", "npv", "accuracy", "inconclusive", "loss", "cost", objective.name]
    return [name for name in dict.fromkeys([*order, *change, "p_adjusted"]) if name in chosen]


def with_paper_views(verdict: Verdict, result: Result) -> Result:
    """A paper has errors in the verdict's units, and differences its way round."""
    comparison, objective, points = verdict.comparison, verdict.objective, verdict.comparison.points
    scale = verdict.scale if points == 1 else 1
    errors = "errors" if scale == 1 else f"errors_in_{scale}"
    gaps = not objective.fills_gaps and "inconclusive" in occurring(result.table)
    what = f"{'wrong or inconclusive' if gaps else 'wrong'} calls per {scale:,} people"
    what = f"expected {objective.words} per person" if scale == 1 else what
    quantities = {
        errors: Quantity(what.capitalize(), "number" if scale == 1 else "count"),
        f"{errors}_diff": Quantity(f"Difference in {what}", "number" if scale == 1 else "count"),
        "comparison": Quantity("Comparison"),
        "crossing": Quantity("Crossing", "exact"),
    }
    table = result.table.with_columns({errors: _in_people(comparison, comparison.values("objective").ravel(), scale)})
    shares = ["sens", "spec", "ppv", "npv", *(["sens_complete", "spec_complete"] if objective.fills_gaps else [])]
    further = occurring(table) + (["scored"] if {row.scored for row in comparison.rows} - {"observed", "exact"} else [])
    shown, title = some_points(table.select([*result.axes, "rule", *with_intervals(shares), errors, *further]), points)
    views = [
        *(view._replace(only="screen") for view in result.shown_on("screen") if not view.essential),
        View(shown, title, "Accuracy of each test or rule", "paper"),
        _differences(verdict, result, errors, scale),
        *(view for view in result.shown if view.essential),
    ]
    if len(changes := result.extra.get("changes", Table())):
        views.append(View(changes, "", "Where the best rule changes", "paper"))
    return replace(result, views=views, quantities={**result.quantities, **quantities})


def _in_people(comparison: Comparison, shares: Array, scale: int) -> Array:
    """Whole people, where those tell the rules apart."""
    losses = comparison.values("objective")[0]
    if scale == 1 or len(set((losses * scale).round())) < len(set(losses.round(9))):
        return shares * scale
    return np.where(np.abs(shares * scale) >= 1.5, (shares * scale).round(), shares * scale)


def _differences(verdict: Verdict, result: Result, errors: str, scale: int) -> View:
    comparison, points, rules = verdict.comparison, verdict.comparison.points, verdict.names
    reference, turned = rules[0], points * comparison.groups == 1 and verdict.reference_wins
    names = Vector.of([f"{reference} minus {name}" if turned else f"{name} minus {reference}" for name in rules])
    place = np.tile(np.arange(len(rules)), points)
    table = result.table.select(result.axes).with_columns({"comparison": names.take(place)})
    for name in _differing(comparison):
        column, unit = (errors, scale) if name == "objective" else (comparison.columns[name], 1)
        value, low, high = (_in_people(comparison, part, unit) for part in comparison.differences[name][:3])
        figures = (-value, -high, -low) if turned else (value, low, high)
        table = table.with_columns(interval_columns(f"{column}_diff", figures[: 3 if comparison.tested else 1]))
    several, p_value = comparison.made * points > 1, result.table.columns.get("p_adjusted")
    further = {} if p_value is None else {"p_adjusted" if several else "p_value": p_value}
    if comparison.trades.any():
        further |= result.table.figures("break_even").columns
    table = some_points(table.with_columns(further), points)[0]
    allowing = f"; the {percent(comparison.level)} intervals allow for all comparisons"
    caption = f"Differences in accuracy{allowing if several and comparison.tested else ''}"
    rivals = table.take(np.arange(len(table)) % len(comparison.rows) > 0)
    return View(rivals, "", caption, "paper", essential=comparison.tested)


def disagreements(call: Invocation, comparison: Comparison) -> Table | Callable[[], Table]:
    """The table `disagree`. That of a sweep is made only when it is read, if it is sure to be short enough."""
    evidence, models, rules = comparison.evidence, comparison.models, rules_among(comparison.models)

    def say(what: str) -> None:
        call.note(method("disagree", f"The table `disagree` {what}."))

    def too_long() -> Table:
        say("is left empty: there are too many patterns to list")
        return Table()

    def listed() -> Table:
        parts: list[Table] = []
        for batch in evidence.batches(tests):
            theirs, joint = batch.calls(reference), batch.joint
            calls = np.stack([batch.calls(other) for other in others], axis=1)
            point, rule, pattern = np.nonzero((calls != theirs[:, None]) & (joint.present + joint.absent > 0)[:, None])
            if sum(map(len, parts)) + len(point) > _MOST_DISAGREEMENTS:
                return too_long()
            columns = {
                "rule": Vector.of([other.name for other in others]).take(rule),
                "pattern": Vector("text", pattern, tuple(joint.names)),
                "decision": decision_words(calls[point, rule, pattern]),
                "reference_decision": decision_words(theirs[point, pattern]),
                "present": joint.present[point, pattern],
                "absent": joint.absent[point, pattern],
            }
            parts.append(batch.at.table(columns, point)[0])
        return Table.stacked(parts)

    if formulas_among(models):
        say("leaves out formulas, which decide by no pattern")
    if models[0] not in rules or len(rules) < 2:
        return Table()
    tests = tuple(test for test in evidence.tests if test in tests_of(rules))
    if (most := evidence.table_size(tests) * (len(rules) - 1)) > _MOST_CELLS:
        return too_long()
    apart = [made for made in rules if evidence.has_own_cuts(made)]
    for made in apart:
        say(f"leaves out {made.name}, which has cut-offs or groups of its own")
    reference, others = rules[0], [other for other in rules[1:] if other not in apart]
    if reference in apart or not others:
        return Table()
    return listed if comparison.points > 1 and most <= _MOST_DISAGREEMENTS else listed()
