from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from decidelang.accuracy.score import least
from decidelang.answers import rule_pictures
from decidelang.answers.incorporation import incorporated, unless_circular
from decidelang.answers.rule_pictures import About
from decidelang.answers.rules_compared import rules_compared
from decidelang.answers.scoreboard import FEW_RULES, scoreboard
from decidelang.answers.standings import Standings, pinned
from decidelang.answers.sureness import with_best_rule
from decidelang.core.errors import DecideError
from decidelang.core.quantities import interval_columns, with_intervals
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.words import counted, figure, fixed
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import formulas_among
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.topics.scoring.comparison import Comparison
from decidelang.topics.scoring.disagreements import disagreements
from decidelang.topics.scoring.for_a_paper import with_paper_views
from decidelang.topics.scoring.margin import margin_of, non_inferiority
from decidelang.topics.scoring.verdict import Verdict, cautions, no_answers, proviso

_WIDTH, _GAP = 80, 2


@statement(
    syntax="compare [REFERENCE] [RULES] [margin SHARE]",
    options={"margin": "by how much a rule's sens or spec may fall short of the reference's, for non-inferiority"},
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote A B C\ncompare ttb",
    first="combination",
    rest="combination",
    optional=True,
    query=True,
)
def run_compare(call: Invocation) -> Result:
    """Set the rules, combinations or single tests named against the first one named.

    With one name, every combination made so far is set against it; with more, those made of the same tests as a named
    rule. Alone, `compare` sets every rule that applies against `ttb`. The verdict rests on `loss` or, when tests and
    errors both have costs, on `total`. On data it calls a difference only when its interval supports it, allowing for
    every rule, group and sweep point. The extra table `disagree` lists the patterns on which the rules differ, and
    under a sweep `changes` lists where the winner changes.

    With `margin`, the verdict is whether each rule is no worse than the first by that much, in `sens` and in `spec`.
    """
    margin = margin_of(call)
    if (other := _of_another_kind(call)) is not None:
        if margin:
            raise DecideError("`margin` is for tests and rules with a yes/no outcome.", "Leave it out.")
        return other
    compared = rules_compared(call)
    evidence = evidence_for(call.state, compared.contenders)
    comparison = Comparison(evidence, compared.applicable(call, evidence), call.questions, margin)
    rows = comparison.rows
    board, winners = scoreboard(evidence, rows), None
    disagree, too_long = disagreements(evidence, [row.model for row in rows])
    extra = {**board.extra, "disagree": disagree}
    if evidence.grid.points:
        standings = standings_of(comparison)
        if incorporated(call.state, evidence.tests):
            standings = standings._replace(winners=standings.winners & False)
        (sentence, extra["changes"]), winners = sweep_verdict(comparison, standings), standings.winner_names
    result = replace(
        board,
        extra=extra,
        views=views(comparison, board),
        verdict=Verdict(comparison).sentences() if len(evidence.grid) == 1 else [sentence],
        claims=comparison.claims,
        notes=[*board.notes, *cautions(comparison), *too_long],
        methods=[board.methods[0], *comparison.methods, *board.methods],
        pictures=partial(rule_pictures.of_compare, About.of(evidence, rows), comparison.objective.name, winners),
    )
    result = with_paper_views(comparison, result)
    result = (
        non_inferiority(comparison, result) if margin else with_best_rule(result, evidence, rows, comparison.distinct)
    )
    return unless_circular(result, call.state, evidence.tests)


def _of_another_kind(call: Invocation) -> Result | None:
    """Judges, formulas for a number, and rules in simulated worlds are not compared by their calls on cases."""
    state, first = call.state, call.names[0].span.text if call.names else ""
    if first == "judges" and first not in (*state.tests, *state.models, *state.rules):
        from decidelang.topics.judges.compare import compared_with_judges

        return compared_with_judges(call)
    if state.worlds is not None:
        from decidelang.answers.in_worlds import compared_in_worlds

        return compared_in_worlds(call, rules_compared(call))
    if state.data and not state.data.outcome and formulas_among(state.models.values()) and first not in state.tests:
        from decidelang.sources.reading import predicts_number
        from decidelang.topics.formulas.numbers import compared_on_a_number

        return compared_on_a_number(call) if predicts_number(state.data) else None
    return None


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
    return [View(shown, "Over all thresholds", "Discrimination of each model", essential=True)] if len(table) else []


def _of_calls(comparison: Comparison, board: Result) -> list[View]:
    """A few rules get their intervals. More get a line each, ranked."""
    table, count = board.table, len(comparison.rows)
    points = len(comparison.evidence.grid)
    few = count <= FEW_RULES and points * comparison.groups == 1
    if comparison.tested and few:
        return [*board.shown, _against(comparison, table, board.axes)]
    shown, title = some_points(table, points)
    if points * comparison.groups == 1 and count > FEW_RULES:
        shown = shown.take(np.argsort(comparison.values("objective")[0].round(9), kind="stable"))
        reference = comparison.rows[0].name
        title = f"Best first, against {reference}" + (
            " (take the best: the most valid test)" if reference == "ttb" else ""
        )
    columns = _that_fit(comparison, shown, board.axes)
    return [View(shown.select(columns), title)]


def _against(comparison: Comparison, table: Table, axes: Sequence[str]) -> View:
    objective, reference = comparison.objective, comparison.rows[0].name
    table = some_points(table, len(comparison.evidence.grid))[0]
    others = table.take(np.arange(len(table)) % len(comparison.rows) > 0)
    differences = [f"{name}_diff" for name in (objective.column("sens"), objective.column("spec"), objective.name)]
    several = (len(comparison.distinct) - 1) * comparison.groups * len(comparison.evidence.grid) > 1
    alike = "p_value" in others and not (np.abs(others["p_value"] - others["p_adjusted"]) > 1e-8).any()
    p_value = "p_value" if alike and not several and objective.name == "loss" else "p_adjusted"
    shown = others.select([*axes, "rule", *with_intervals(differences), p_value])
    return View(shown, f"Against {reference}")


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


def sweep_verdict(comparison: Comparison, standings: Standings) -> tuple[str, Table]:
    exactly = None
    if not standings.tested:
        combinations = [comparison.rows[place].model for place in comparison.distinct]
        exactly = pinned(comparison.evidence, combinations, standings.changes, comparison.objective)
    sentence, changes = standings.in_words(proviso(comparison), exactly)
    return " ".join([sentence, *_prices(comparison), *_trade_offs(comparison), *no_answers(comparison)]), changes


def standings_of(comparison: Comparison) -> Standings:
    """With uncertain figures there is a winner only where the adjusted intervals support one."""
    losses = comparison.values("objective")
    places = [place for place in comparison.distinct if not (place and np.isnan(losses[:, place]).all())]
    losses, names = losses[:, places], [comparison.rows[place].name for place in places]
    winners = least(losses)
    if comparison.tested:
        clear = comparison.clear("objective")[:, places]
        contenders = clear & (losses < losses[:, :1])
        contenders[:, 0] = clear[:, 1:].all(1) & (len(places) > 1)
        winners = contenders & least(np.where(contenders, losses, np.inf))
    grid, crowned = comparison.evidence.grid, comparison.objective.names_winners
    return Standings(grid, names, losses, winners, comparison.tested, crowned)


def _prices(comparison: Comparison) -> list[str]:
    if comparison.objective.names_winners:
        return []
    prices = np.column_stack([row.figures["cost_per_error_avoided"] for row in comparison.rows])
    prices = prices[comparison.clear("objective") & ~np.isnan(prices)]
    if not len(prices):
        return []
    span = " to ".join(dict.fromkeys(figure(price, 1) for price in (prices.min(), prices.max())))
    return [f"Each error avoided costs {span} in tests; `costs` says whether that is worth it."]


def _trade_offs(comparison: Comparison) -> list[str]:
    """Where nothing wins, a trade-off is still a finding."""
    hidden = comparison.trades & ~comparison.clear("objective")
    if not (comparison.tested and hidden.any()):
        return []
    rival = int(hidden.sum(0).argmax())
    comparison.speak_of(rival, "sens", "spec")
    rises = comparison.differences["sens"].value[:, rival] > 0
    usually = rises[hidden[:, rival]].mean() >= 0.5
    points = int((comparison.trades[:, rival] & (rises == usually)).sum())
    sensitive, specific = (comparison.rows[place].name for place in ((rival, 0) if usually else (0, rival)))
    where = "every point" if points == len(rises) else counted(points, "point")
    return [f"At {where}, {sensitive} is more sensitive and {specific} more specific; `break_even` has where they tie."]
