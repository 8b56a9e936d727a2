"""What `combine`, `compare` and `increment` answer while simulated worlds stand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from decidelang.accuracy.increment import gain, r_squared, table_moments
from decidelang.accuracy.score import COMPARED, SHARES, Figures, settled
from decidelang.accuracy.summaries import Summary
from decidelang.answers import world_pictures
from decidelang.answers.rules_compared import RulesCompared, left_out
from decidelang.answers.scoreboard import ACCURACY
from decidelang.answers.standings import Standings, least
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, assumption, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import figure, listing, percent
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, NamedModel, alone, is_alone, rules_among, tests_of
from decidelang.session.state import WorldTest
from decidelang.sources.evidence import Batch
from decidelang.sources.worlds import Simulated, WorldRule

Summaries = Mapping[str, Sequence[Mapping[str, Summary]]]
_AGAINST = ("diff_mean", "worse", "same", "better")
WORLDS = Method(
    "Simulated worlds",
    "A world is a base rate and a joint table of test results, taken from a grid within stated limits, after"
    " McGrath. Every rule was fitted and scored exactly in each world. The summaries weigh the worlds equally, so"
    " they describe the grid and not how often such worlds occur in practice.",
    (
        "McGrath RE (2008). Predictor combination in binary decision-making situations."
        " Psychological Assessment 20, 195-205.",
    ),
)
_INDEPENDENT = assumption(
    "if_independent", "`if independent` is how a rule would score if the same tests did not err on the same people."
)
_WEIGHTED_SUM = assumption(
    "weighted_sum", "R2 is for a weighted sum of the results; a vote may gain far less, or lose."
)


def combined_in_worlds(call: Invocation, combination: Combination) -> Result:
    """Each test and the rule, set against the most valid of the tests."""
    tests = [WorldRule(alone(test)) for test in sorted(combination.tests)]
    return _summarised(call, [*tests, WorldRule(combination), WorldRule(combination, True)], combination.tests, [])


def compared_in_worlds(call: Invocation, compared: RulesCompared) -> Result:
    contenders = []
    for made in rules_among(compared.contenders):
        asked = made not in compared.unasked and not is_alone(made) and made.rule.name != "ttb"
        twinned = asked or made in call.state.models.values()
        contenders += [WorldRule(made), WorldRule(made, True)] if twinned else [WorldRule(made)]
    return _summarised(call, contenders, compared.tests, compared.unasked)


def _summarised(
    call: Invocation, contenders: list[WorldRule], tests: Sequence[str], unasked: Sequence[NamedModel]
) -> Result:
    combinations = [contender.combination for contender in contenders]
    axes = call.state.axes_in_use.union(*(made.axes for made in combinations))
    evidence = Simulated(call.state, tests_of(combinations), axes)
    found = evidence.summaries(contenders, unasked, lambda error: call.note(left_out(error)))
    summaries, reference = {contender.name: points for contender, points in found.items()}, contenders[0].name
    table, columns = _table(evidence, summaries)
    notes = [_INDEPENDENT] if any(contender.if_independent for contender in found) else []
    gaps = table.take((table["undefined"] + table["infinite"] > 0) & np.isin(table["statistic"], SHARES))
    if which := listing(dict.fromkeys(f"{row['statistic']} of {row['rule']}" for row in gaps.rows()), most=6):
        text = f"Worlds where a figure is undefined are left out of it (see `undefined`): {which}."
        notes.append(warning("undefined", text))
    notes += [*evidence.assumptions(), evidence.cost_note()]
    rivals = [contender.name for contender in list(found)[1:] if not contender.if_independent]
    rivals = rivals if call.statement.verb == "compare" else rivals[-1:]
    verdict = [_verdict(evidence, summaries, reference, rivals)] if len(evidence.grid) == 1 else []
    extra = {}
    if len(evidence.grid) > 1 and call.statement.verb == "compare":
        names, objective = [reference, *rivals], evidence.objective
        losses = np.array([[point[objective.name].values.mean for point in summaries[name]] for name in names]).T
        standings = Standings(evidence.grid, names, losses, least(losses), crowned=objective.names_winners)
        sentence, extra["changes"] = standings.in_words(f"By mean {objective.words} over the worlds, ")
        verdict = [sentence]
    abstains = {each: any(at["inconclusive"].values.mean > 0 for at in points) for each, points in found.items()}
    details = cache(partial(_details, evidence, partial(_rule_columns, evidence, abstains, sorted(tests))))
    views = _views(evidence, table, columns, reference, rivals)
    pictures = partial(world_pictures.of_rules, evidence.objective.name)
    result = Result(table, extra, views, verdict=verdict, notes=notes, axes=columns, details=details)
    return replace(result, methods=[ACCURACY, WORLDS], pictures=pictures)


def _table(evidence: Simulated, summaries: Summaries) -> tuple[Table, tuple[str, ...]]:
    points = len(evidence.grid)
    rows = [
        {"rule": rule, "statistic": statistic, **summary.row()}
        for point in range(points)
        for rule, by_point in summaries.items()
        for statistic, summary in by_point[point].items()
    ]
    return evidence.grid.table(Table.from_rows(rows).columns, np.repeat(np.arange(points), len(rows) // points))


def _views(evidence: Simulated, table: Table, axes: tuple[str, ...], reference: str, rivals: list[str]) -> list[View]:
    statistic = table["statistic"]
    further = [name for name in ("inconclusive", "cost") if (table["mean"][statistic == name] > 0).any()]
    objective = evidence.objective.name
    shown = list(dict.fromkeys([*SHARES, *further, "loss", objective]))
    rows = {name: table.take(statistic == name) for name in shown}
    means = rows["loss"].select([*axes, "rule"]).with_columns({name: rows[name]["mean"] for name in shown})
    means, part = some_points(means, len(evidence.grid))
    told = shown if len(evidence.grid) == 1 and len(rivals) <= 2 else [objective]
    told = [name for name in told if name != "loss" or len(told) == 1 or evidence.stated_costs or further]
    against = table.take(np.isin(table["rule"], rivals) & np.isin(statistic, told))
    against = some_points(against.select([*axes, "rule", "statistic", *_AGAINST]), len(evidence.grid))[0]
    return [
        View(means, f"Means over the worlds{part and ', at '}{part}"),
        View(against, f"Against {reference}: the difference, and the share of worlds"),
    ]


def _verdict(evidence: Simulated, summaries: Summaries, reference: str, rivals: list[str]) -> str:
    objective = evidence.objective
    losses = {name: summaries[name][0][objective.name].row() for name in [reference, *rivals]}
    best = min(rivals, key=lambda name: round(losses[name]["mean"], 9))
    row, digits = losses[best], evidence.settings.digits
    lead = f"Of {len(rivals)} rules, {best} has the least mean {objective.words}. It" if len(rivals) > 1 else best
    if row["same"] == 1:
        return f"{lead} ties with {reference} in every world."
    loss, cost = (summaries[best][0][name].row()["diff_mean"] for name in ("loss", "cost"))
    unweighed = not objective.names_winners and loss * cost < 0
    price = f" Each error avoided costs {figure(-cost / loss, 1)} in tests, on average." if unweighed else ""
    better, worse = ("beats", "loses") if objective.names_winners else ("errs less than", "errs more")
    return (
        f"{lead} {better} {reference} in {percent(row['better'])} of the worlds, ties in {percent(row['same'])} and"
        f" {worse} in {percent(row['worse'])}; its mean {objective.words} is {figure(row['mean'], digits)} against"
        f" {figure(losses[reference]['mean'], digits)}.{price}"
    )


def increment_in_worlds(call: Invocation) -> Result:
    names = call.tests([*call.lists["over"], *call.names])
    base, added = names[: -len(call.names)], names[-len(call.names) :]
    label = f"{' '.join(added)} over {' '.join(base)}"
    free_of_costs = replace(call.state, costs=None, tests=dict.fromkeys(call.state.tests, WorldTest()))
    evidence = Simulated(free_of_costs, [*base, *added], frozenset())
    summaries = {name: Summary() for name in ("r2_base", "r2_full", "delta_r2", "f2")}
    for _, batch in evidence.chunks("Scoring the worlds"):
        figures = _increment(batch, added, base)
        for name, summary in summaries.items():
            summary.add(figures[name], figures["r2_base"] if name == "r2_full" else None)
    table = _table(evidence, {label: [summaries]})[0]
    before, after = (figure(summaries[name].values.mean, call.state.settings.digits) for name in ("r2_base", "r2_full"))
    details = cache(partial(_details, evidence, lambda _, batch: _increment(batch, added, base)))
    return Result(
        table,
        views=[View(table.select(["statistic", "worlds", "mean", "sd"]))],
        verdict=[f"Adding {listing(added)} takes the mean R2 from {before} to {after}."],
        notes=[_WEIGHTED_SUM, *evidence.assumptions()],
        details=details,
        methods=[WORLDS],
        pictures=world_pictures.of_increment,
    )


def _increment(batch: Batch, added: Sequence[str], base: Sequence[str]) -> Figures:
    return gain(*r_squared(table_moments(batch.joint, [*base, *added]), len(base)))


def _rule_columns(
    evidence: Simulated, abstains: Mapping[WorldRule, bool], tests: Sequence[str], which: slice, batch: Batch
) -> Figures:
    columns, reference = _increment(batch, tests[1:], tests[:1]), Figures()
    for contender in abstains:
        figures, own = evidence.in_each_world(contender, which, batch), Figures()
        for names in (COMPARED, ["total"] if "total" in figures else []):
            own |= {name: figures[name] for name in names}
            own |= {f"{name}_diff": settled(figures[name] - reference[name]) for name in names if reference}
        own |= {"inconclusive": figures["inconclusive"]} if abstains[contender] else {}
        reference = reference or figures
        prefix = contender.combination.name + ("_if_independent" if contender.if_independent else "")
        columns |= {f"{prefix}.{name}": values for name, values in own.items()}
    return columns


def _details(evidence: Simulated, answers: Callable[[slice, Batch], Figures]) -> Table:
    """A row a world, worked out again only when it is asked for."""
    rows, done = len(evidence.points) * len(evidence.worlds), 0
    columns: dict[str, Array] = {}
    for which, batch in evidence.chunks("Listing the details"):
        part = evidence.worlds.description(batch.joint) | answers(which, batch)
        if rows * len(part) > 2 * MAX_CELLS:
            problem = f"{rows:,} rows of {len(part)} columns are past the limit of {2 * MAX_CELLS:,} cells."
            raise DecideError(problem, "Compare fewer rules, or simulate fewer worlds with `draws`.")
        columns = columns or {name: np.empty(rows) for name in part}
        for name, values in part.items():
            columns[name][done : done + len(batch.joint)] = values
        done += len(batch.joint)
    return evidence.grid.table(columns, np.repeat(evidence.points, len(evidence.worlds)))[0]
