"""What `combine`, `compare` and `increment` answer while simulated worlds stand."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from decidelang.accuracy.increment import gain, r_squared, table_moments
from decidelang.accuracy.score import AMONG_DECIDED, COMPARED, SHARES, Figures, like_for_like, settled
from decidelang.answers import world_pictures
from decidelang.answers.combining import RulesCompared
from decidelang.answers.scoreboard import ACCURACY
from decidelang.answers.standings import Standings, least
from decidelang.core.errors import check_limit
from decidelang.core.notes import assumption, paragraph, warning
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import figure, listing, percent
from decidelang.language.sweeps import MAX_CELLS
from decidelang.session.driver import some_points
from decidelang.session.invocation import Invocation
from decidelang.session.models import Combination, NamedModel, alone, is_alone, rules_among
from decidelang.session.state import WorldTest
from decidelang.sources.evidence import Batch
from decidelang.sources.worlds import Simulated, Summary, WorldRule

Summaries = Mapping[tuple[int, str, str], Summary]
"""By point, rule and statistic."""
_AGAINST = ("diff_mean", "worse", "same", "better")
_GAINS = ("r2_base", "r2_full", "delta_r2", "f2")
WORLDS = paragraph(
    "Simulated worlds",
    "A world is a base rate and a joint table of test results, taken from a grid within stated limits, after"
    " McGrath. Every rule was fitted and scored exactly in each world. The summaries weigh the worlds equally, so"
    " they describe the grid and not how often such worlds occur in practice.",
    "McGrath RE (2008). Predictor combination in binary decision-making situations."
    " Psychological Assessment 20, 195-205.",
)
_INDEPENDENT = "`if independent` is how a rule would score if the same tests did not err on the same people."
_AMONG_DECIDED = "Where a rule leaves people undecided, its sens, spec and accuracy omit them and are not compared."
_WEIGHTED_SUM = "R2 is for a weighted sum of the results; a vote may gain far less, or lose."


def combined_in_worlds(call: Invocation, combination: Combination) -> Result:
    """Each test and the rule, set against the most valid of the tests."""
    contenders: list[NamedModel] = [*map(alone, sorted(combination.tests)), combination]
    return compared_in_worlds(call, RulesCompared(call, contenders, combination.tests, [], {}))


def compared_in_worlds(call: Invocation, compared: RulesCompared) -> Result:
    evidence = Simulated(call.state, compared.contenders)
    summaries = _summaries(evidence, compared)
    contenders, objective, is_compare = [*_contenders(compared)], evidence.objective, call.statement.verb == "compare"
    table, axes = _table(evidence, summaries, [each.name for each in contenders], evidence.statistics)
    notes = [assumption("if_independent", _INDEPENDENT)] if any(each.if_independent for each in contenders) else []
    gaps = table.take((table["undefined"] + table["infinite"] > 0) & np.isin(table["statistic"], SHARES))
    if which := listing(dict.fromkeys(f"{row['statistic']} of {row['rule']}" for row in gaps.rows()), most=6):
        text = f"Worlds where a figure is undefined are left out of it (see `undefined`): {which}."
        notes.append(warning("undefined", text))
    abstaining = set(table["rule"][(table["statistic"] == "inconclusive") & (table["mean"] > 0)])
    notes += [assumption("among_decided", _AMONG_DECIDED)] if abstaining else []
    reference, *rivals = (model.name for model in compared.contenders)
    rivals, points, extra = rivals if is_compare else rivals[-1:], range(len(evidence.grid)), {}
    verdict = [_verdict(evidence, summaries, reference, rivals)] if len(points) == 1 else []
    if len(points) > 1 and is_compare:
        names = [reference, *rivals]
        losses = np.array([[summaries[at, name, objective.name].values.mean for name in names] for at in points])
        standings = Standings(evidence.grid, names, losses, least(losses), crowned=objective.names_winners)
        sentence, extra["changes"] = standings.in_words(f"By mean {objective.words} over the worlds, ")
        verdict = [sentence]
    columns = partial(_rule_columns, evidence, contenders, abstaining, sorted(compared.tests))
    return Result(
        table,
        extra,
        _views(evidence, table, axes, reference, rivals),
        verdict=verdict,
        notes=[*notes, *evidence.assumptions(), evidence.cost_note()],
        axes=axes,
        details=cache(partial(_details, evidence, columns)),
        methods=[ACCURACY, WORLDS],
        pictures=partial(world_pictures.of_rules, objective.name),
    )


def _contenders(compared: RulesCompared) -> Iterator[WorldRule]:
    """A rule that was made or asked for is also scored as if the tests were independent."""
    for made in rules_among(compared.contenders):
        yield WorldRule(made)
        asked = made not in compared.unasked and not is_alone(made) and made.rule.name != "ttb"
        if asked or made in compared.call.state.models.values():
            yield WorldRule(made, if_independent=True)


def _summaries(evidence: Simulated, compared: RulesCompared) -> Summaries:
    """Each contender's statistics, set against the first's."""
    found: Summaries = defaultdict(Summary)
    for which, batch in evidence.chunks("Scoring the worlds"):
        point, reference = int(batch.points[0]), Figures()
        for contender in _contenders(compared):
            with compared.scoring(contender.combination):
                figures = evidence.in_each_world(contender, which, batch)
                reference = reference or figures
                abstains = figures["inconclusive"].any() or reference["inconclusive"].any()
                for name in evidence.statistics:
                    unlike = abstains and name in AMONG_DECIDED and figures is not reference
                    found[point, contender.name, name].add(figures[name], None if unlike else reference[name])
    return found


def _table(
    evidence: Simulated, summaries: Summaries, rules: Sequence[str], statistics: Sequence[str]
) -> tuple[Table, tuple[str, ...]]:
    keys = product(range(len(evidence.grid)), rules, statistics)
    rows = [{"rule": rule, "statistic": name, **summaries[at, rule, name].row(name)} for at, rule, name in keys]
    return evidence.grid.table(Table.from_rows(rows).columns)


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
    losses = {name: summaries[0, name, objective.name].row(objective.name) for name in [reference, *rivals]}
    best = min(rivals, key=lambda name: round(losses[name]["mean"], 9))
    row, digits = losses[best], evidence.settings.digits
    lead = f"Of {len(rivals)} rules, {best} has the least mean {objective.words}. It" if len(rivals) > 1 else best
    if row["same"] == 1:
        return f"{lead} ties with {reference} in every world."
    loss, cost = (summaries[0, best, name].row(name)["diff_mean"] for name in ("loss", "cost"))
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
    evidence = Simulated(free_of_costs, [*map(alone, names)])
    summaries: Summaries = defaultdict(Summary)
    for _, batch in evidence.chunks("Scoring the worlds"):
        figures = _increment(batch, added, base)
        for name in _GAINS:
            summaries[0, label, name].add(figures[name], figures["r2_base"] if name == "r2_full" else None)
    table = _table(evidence, summaries, [label], _GAINS)[0]
    before, after = (figure(mean, call.digits) for mean in table["mean"][:2])
    return Result(
        table,
        views=[View(table.select(["statistic", "worlds", "mean", "sd"]))],
        verdict=[f"Adding {listing(added)} takes the mean R2 from {before} to {after}."],
        notes=[assumption("weighted_sum", _WEIGHTED_SUM), *evidence.assumptions()],
        details=cache(partial(_details, evidence, lambda _, batch: _increment(batch, added, base))),
        methods=[WORLDS],
        pictures=world_pictures.of_increment,
    )


def _increment(batch: Batch, added: Sequence[str], base: Sequence[str]) -> Figures:
    return gain(*r_squared(table_moments(batch.joint, [*base, *added]), len(base)))


def _rule_columns(
    evidence: Simulated, rules: list[WorldRule], abstaining: set[str], tests: list[str], which: slice, batch: Batch
) -> Figures:
    columns, reference = _increment(batch, tests[1:], tests[:1]), Figures()
    for contender in rules:
        figures, own = evidence.in_each_world(contender, which, batch), Figures()
        for names in (COMPARED, ["total"] if "total" in figures else []):
            own |= {name: figures[name] for name in names}
            for name in names if reference else ():
                own[f"{name}_diff"] = settled(figures[name] - like_for_like(name, figures, reference))
        own |= {"inconclusive": figures["inconclusive"]} if contender.name in abstaining else {}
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
        remedy = "Compare fewer rules, or simulate fewer worlds with `draws`."
        check_limit(rows * len(part), 2 * MAX_CELLS, "cells of details", remedy)
        columns = columns or {name: np.empty(rows) for name in part}
        for name, values in part.items():
            columns[name][done : done + len(batch.joint)] = values
        done += len(batch.joint)
    return evidence.grid.table(columns, np.repeat(evidence.points, len(evidence.worlds)))[0]
