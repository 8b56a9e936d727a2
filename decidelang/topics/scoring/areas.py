"""What `roc` sets side by side: markers as they were measured, and formulas on cases that they have not seen."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.cuts import Cutoff
from decidelang.answers.paired_groups import PAIRED_GROUPS, are_paired, claim_among, readers_in_groups
from decidelang.answers.scoreboard import as_claimed
from decidelang.core.labels import UNLABELLED
from decidelang.core.notes import Method, Note, assumption, hint, warning
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Deferred, Table, with_intervals
from decidelang.core.vector import Array, Vector
from decidelang.core.words import fixed, listing, p_phrase, percent
from decidelang.engine.discrimination import curve, difference, discrimination
from decidelang.engine.estimate import UNKNOWN, Estimate, Family
from decidelang.engine.learner import Predicted, Predictions, answered
from decidelang.engine.plan import Plan
from decidelang.session.driver import GROUPS
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.session.naming import naming_of
from decidelang.sources.evidence import outcome_name
from decidelang.sources.notes import study_notes
from decidelang.sources.predictor_notes import predictor_notes
from decidelang.sources.reading import Reading
from decidelang.sources.study import Study
from decidelang.topics.scoring.pictures import of_roc

_FEWEST_POINTS, _MOST_POINTS, _POINTS_DRAWN = 20, 10_000, 2000
_MOST_PAIRS_SHOWN = 10
_MOST_QUOTED = 4
Line = dict[str, Any]
_BEST_CUTOFF = Method(
    "ROC curves",
    "The best cut-off has the highest Youden index in these cases or, where errors had costs, the least loss.",
    about=("best cut-off",),
)
_ROC = Method(
    "ROC curves",
    "The area under the empirical ROC curve is the chance that a case with the condition is ranked ahead of one"
    " without it, ties counting half.",
)


class Ranking(NamedTuple):
    """A marker whose direction the data leave in doubt has predictions both `ways`, the one that is used first."""

    name: str
    label: str
    ways: list[Predictions]
    biased: bool
    rising: bool = True
    cutoff: Cutoff | None = None
    reader: Any = None

    @staticmethod
    def of(study: Study, source: Formula | str) -> "Ranking":
        """Taking whichever direction scores better on the same cases would lift every useless marker above chance."""
        biased = study.by_design.bias is not None
        if isinstance(source, Formula):
            return Ranking(source.name, source.name, [study.predictions(source)], biased)
        reading = Reading.of_test(study.state, source)
        learned = (study.loaded if source in study.tests else study.chosen).only({source: reading})
        area = discrimination(Predictions.of(learned, Predicted(score=learned.columns[source].scores)))
        falling = area.value < 0.5 and (study.validated or area.side(study.state.settings.level, 0.5) < 0)
        ways = [False] if falling else [True, False] if area.value < 0.5 else [True]
        cutoff = study.cutter.cutoff(learned, source, not falling) if min(learned.sizes) else None
        label = study.by_design.label(source)
        return Ranking(source, label, [study.marker(reading, way) for way in ways], biased, ways[0], cutoff)

    @property
    def area(self) -> Estimate:
        return UNKNOWN if self.biased else discrimination(self.ways[0])

    def by_reader(self) -> "list[Ranking]":
        """Readers' ratings are never pooled into one curve."""
        each = self.ways[0].cases.plan.each_reader().items()
        return [self._replace(ways=[self.ways[0].among(cells)], reader=reader) for reader, cells in each] or [self]

    def less(self, other: "Ranking") -> Estimate:
        """Its area less the other's, on the cases that both rank, whichever of a marker's directions is right."""
        gaps = (difference(*pair) for pair in product(self.ways, other.ways))
        return UNKNOWN if self.biased else next(gaps).spanning(*gaps)

    def points(self, most: int, drawn: bool = False) -> dict[str, Array]:
        """A formula's cut-offs are probabilities; its picture is of the scores that its area ranks."""
        (known,), sign = answered(self.ways[0]), 1 if self.rising else -1
        found = curve(known, known.score if drawn else known.expected * sign, most)
        factor = np.nan if self.biased else 1
        return {name: values * (sign if name == "cutoff" else factor) + 0.0 for name, values in found.items()}


def areas(call: Invocation, study: Study, markers: list[Ranking], points: int) -> Result:
    """At one of so many `points` of a sweep."""
    level, each = call.level, [one.area for one in markers]
    rows = [_row(call, study, one, area) for one, area in zip(markers, each)]
    found = (((two, one), markers[two].less(markers[one])) for one, two in combinations(range(len(markers)), 2))
    gaps = {pair: gap.compact() if len(markers) > 2 else gap for pair, gap in found}
    family, pairs = call.family(gaps.values() or 1), []
    for (second, first), gap in gaps.items():
        one, other = markers[second], markers[first]
        claim = family.claim("auc", one.name, gap, other.name)
        paired = {"p_value": gap.p_value(), "n_paired": answered(one.ways[0], other.ways[0])[0].cases.size}
        figures = call.columns_of({"auc_diff": gap}) | paired | {"p_adjusted": claim.p_value}
        pairs.append({"test": one.name, "against": other.name, **figures})
        rows[second] |= {} if first else figures
    if not gaps:
        family.claim("auc", markers[0].name, each[0], null=0.5)
    table, known = Table.from_rows(rows), not all(math.isnan(area.value) for area in each)
    extra = {"differences": partial(Table.from_rows, pairs)} if pairs else {}
    curves = [own for one in markers for own in one.by_reader()]
    if study.cases.plan.readers:
        extra["readers"] = partial(_of_readers, curves, level)
    if study.cases.plan.clusters and points == 1:
        call.compare_groups(partial(_between_groups, call), (study.cases.plan, dict(zip(table["test"], each))))
    verdict = [_verdict(call, study, family.claims, pairs)] if known else []
    notes = [*(_notes(rows) if known and points == 1 else ()), *study_notes(study), *predictor_notes(study, gaps=False)]
    quoted = (f"{fixed(x['auc'])} ({fixed(x['auc_low'])} to {fixed(x['auc_high'])}) for {x['test']}" for x in rows)
    each_area = f"The area under the ROC curve ({percent(level)} CI) is {listing(quoted)}."
    return Result(
        table,
        Deferred({**extra, "points": partial(_points, curves, max(_FEWEST_POINTS, _MOST_POINTS // points))}),
        _views(study, markers, table, pairs, family),
        verdict=verdict,
        on_paper={text: f"{each_area} {text}" for text in verdict if 1 < len(rows) <= _MOST_QUOTED},
        notes=notes,
        methods=[_ROC, _BEST_CUTOFF, *study.methods()],
        pictures=partial(of_roc, [partial(one.points, _POINTS_DRAWN, True) for one in curves]),
    )


def _row(call: Invocation, study: Study, marker: Ranking, area: Estimate) -> Line:
    measured, cutoff = answered(marker.ways[0])[0].cases, None if marker.biased else marker.cutoff
    return {
        "test": marker.label,
        **call.columns_of({"auc": area}),
        "direction": cutoff and cutoff.direction,
        "cutoff": cutoff.value if cutoff else math.nan,
        **measured.size_columns,
        "inconclusive": 1 - measured.size / study.cases.size,
        "scored": marker.ways[0].scored,
    }


def _points(curves: list[Ranking], most: int) -> Table:
    tables = []
    for one in curves:
        lead = {"marker": one.name} | ({} if one.reader is None else {"reader": one.reader})
        tables.append(Table({**lead, **one.points(most), "direction": ">=" if one.rising else "<="}))
    return Table.stacked(tables)


def _of_readers(curves: list[Ranking], level: float) -> Table:
    figures = ({**one.area.columns("auc", level), "n": one.ways[0].cases.size} for one in curves)
    return Table.from_rows([{"test": one.label, "reader": one.reader, **own} for one, own in zip(curves, figures)])


def _views(study: Study, markers: list[Ranking], table: Table, pairs: list[Line], family: Family) -> list[View]:
    def cut(marker: Ranking) -> str | None:
        if marker.biased or marker.cutoff is None or not math.isfinite(marker.cutoff.value):
            return None
        return f"{marker.cutoff.written('')} {naming_of(study.state).labels.get(marker.name, UNLABELLED).unit}".strip()

    cuts = [*map(cut, markers)]
    columns = ["test", *with_intervals(["auc"]), *(["best cut-off"] if any(cuts) else []), "n", "clusters", "readers"]
    columns += ["scored"] if any(one.ways[0].made.call is not None for one in markers) else []
    table = table.with_columns({"best cut-off": Vector.of(cuts)})
    views = [View(table.select(columns), "", "Area under each ROC curve")]
    if not pairs:
        return [as_claimed(views[0], family)]
    centre = _leader(family.claims)[0] if len(pairs) > _MOST_PAIRS_SHOWN else None
    screen, paper = [], []
    for pair, claim, ahead in zip(pairs, family.claims, map(_ahead_first, family.claims)):
        if centre in (None, claim.rule, claim.against):
            screen.append(pair | claim.columns("auc_diff"))
            comparison = {"comparison": f"{ahead.rule} minus {ahead.against}"}
            paper.append(pair | ahead.columns("auc_diff") | comparison)
    figures = [*with_intervals(["auc_diff"]), "p_adjusted" if family.size > 1 else "p_value"]
    figures += ["n_paired"] if table["inconclusive"].any() else []
    lead, title = (["test", "against"], "Differences") if pairs[1:] else (["test"], f"Against {markers[0].name}")
    allowing = ", allowing for every comparison" if family.size > 1 else ""
    caption = f"Differences in area under the ROC curve{allowing}"
    return [
        *views,
        View(Table.from_rows(screen).select([*lead, *figures]), title + allowing, only="screen"),
        View(Table.from_rows(paper).select(["comparison", *figures]), "", caption, "paper", essential=True),
    ]


def _ahead_first(claim: Claim) -> Claim:
    turned = Claim(claim.figure, claim.against, claim.rule, *claim.turned(-1), claim.p_value, claim.clear)
    return turned if claim.estimate < 0 else claim


def _leader(claims: Sequence[Claim]) -> tuple[str, list[Claim]]:
    """The marker that is clearly ahead of most others, and those leads; or else the one with the largest lead."""
    leads = [_ahead_first(claim) for claim in claims if not math.isnan(claim.low)]
    clear = [claim.rule for claim in leads if claim.clear]
    leader = max(clear, key=clear.count) if clear else max(leads or claims, key=lambda claim: claim.estimate).rule
    return leader, [claim for claim in leads if claim.rule == leader and (claim.clear or not clear)]


def _verdict(call: Invocation, study: Study, claims: list[Claim], pairs: list[Line]) -> str:
    counts = ((len(pairs), "comparisons"), (call.questions, "groups"))
    allowing = listing(f"{count} {what}" for count, what in counts if count > 1)

    def interval(claim: Claim, written: Callable[[float], str]) -> str:
        limits = f"{written(claim.low)} to {written(claim.high)}"
        return f"({percent(call.level)} interval {limits}{allowing and ', allowing for '}{allowing})"

    if not pairs:
        (claim,), outcome = claims, outcome_name(study.state)
        ending = ": worse than chance" if claim.high < 0.5 else ""
        ending = ending if claim.clear else ": not clearly better than chance"
        ranks = f"ranks a person with {outcome} ahead of one without {percent(claim.estimate)} of the time"
        return f"{claim.rule} {ranks} {interval(claim, percent)}{ending}."
    leader, leads = _leader(claims)
    if not leads:
        return "The data cannot tell the markers' areas apart."
    beaten, rest = [claim.against for claim in leads], ""
    if leads[0].clear:
        lead = min(leads, key=lambda claim: claim.estimate)
        nearest = f"above {lead.against}'s" if len(beaten) > 1 else "greater"
        finding = f"{leader} separates the groups better than {listing(beaten)}: its area is {nearest} by"
        names = dict.fromkeys(pair[side] for pair in pairs for side in ("against", "test"))
        if level_with := [name for name in names if name not in (leader, *beaten)]:
            rest = f" It is not clearly better than {listing(level_with, 'or')}."
    else:
        lead = max(leads, key=lambda claim: claim.estimate)
        finding = f"No marker is clearly better than another: {leader}'s area is above {lead.against}'s by"
    paired = next(pair["n_paired"] for pair in pairs if {pair["test"], pair["against"]} == {leader, lead.against})
    among = " among the cases that have both" if paired < study.cases.size else ""
    return f"{finding} {fixed(lead.estimate)}{among} {interval(lead, fixed)}.{rest}"


def _notes(rows: Sequence[Line]) -> Iterator[Note]:
    if gaps := [f"{row['test']} in {percent(row['inconclusive'])}" for row in rows if row["inconclusive"]]:
        yield warning("no_value", f"No value for {listing(gaps)} of the cases; areas describe the rest.")
    if len(rows) > 1 and (unclear := [row["test"] for row in rows if row["auc_low"] <= 0.5 <= row["auc_high"]]):
        yield warning("chance", f"Not clearly better than chance: {listing(unclear)}.")
    if falling := [row["test"] for row in rows if row["direction"] == "<="]:
        yield assumption("falling", f"Lower values count as positive for {listing(falling)}.")
    if leaning := [row["test"] for row in rows if row["auc"] < 0.5 and row["scored"] == "observed"]:
        text = (
            f"Lower values did better for {listing(leaning)}, but not clearly enough to turn the direction round. If"
            " you know beforehand that lower means positive, derive the negative of the marker and use that."
        )
        yield hint("direction", text)
    yield hint("cut_best", "For a cut-off's sensitivity and specificity on new cases, declare `test NAME cut best`.")


def _between_groups(call: Invocation, result: Result, bases: Mapping[str, tuple[Plan, dict[str, Estimate]]]) -> Result:
    """Whether an area differs between groups of `by` that hold the same people, from each one's plan and areas."""
    if not are_paired(plan for plan, _ in bases.values()):
        return result.adding(methods=[GROUPS])
    names, lines, verdict = list(dict.fromkeys(result.table["test"])), [], []
    family = call.family(len(names))
    for name in names:
        areas = {label: each.get(name, UNKNOWN) for label, (_, each) in bases.items()}
        own, claim = (
            claim_among(each, "auc", name, areas, lambda first, second: second.less_other_rows(first))
            for each in (Family(1, family.level), family)
        )
        gap = own.columns("difference") if len(bases) == 2 else {}
        lines.append({"test": name, "figure": "auc", **gap, "p_value": own.p_value, "p_adjusted": claim.p_value})
        verdict += [_difference_told(claim, areas, family)] if claim.p_value >= 0 else []
    first, second, *_ = bases
    caption = f"Differences in area{f': {second}, less {first}' if len(bases) == 2 else ''}"
    groups, readers = Table.from_rows(lines), partial(readers_in_groups, name="test", figures=["auc"])
    if len(names) == 1:
        shown = View(result.table.select(result.shown[0].table.columns))
        result = replace(result, views=[shown], verdict=[], claims=Claim.table([]))
    view = View(groups.without("figure"), "", caption, "paper")
    result = result.adding(extra={"groups": groups}, views=[view], verdict=verdict, methods=[PAIRED_GROUPS])
    return replace(result, pictures=readers) if "readers" in result.extra else result


def _difference_told(claim: Claim, areas: Mapping[str, Estimate], family: Family) -> str:
    ranked = sorted((area.value, label) for label, area in areas.items() if area.value >= 0)
    lowest, highest = (f"{fixed(value)} where {label}" for value, label in (ranked[0], ranked[-1]))
    span, size = f"from {lowest} to {highest}", ""
    if len(areas) == 2:
        gap, low, high = map(fixed, claim.turned(claim.estimate))
        span = f"{highest} against {lowest}"
        size = f"difference {gap}; {percent(family.level)} interval {low} to {high}, "
    differs = "differs" if claim.clear else "does not clearly differ"
    adjusted = "adjusted " if family.size > 1 or len(areas) > 2 else ""
    return f"The area of {claim.rule} {differs}: {span} ({size}{adjusted}{p_phrase(claim.p_value)})."
