"""What `pool by` and `pool over` add to the pooled figures."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from decidelang.accuracy.pooling.covariates import Comparison, Contrast, Regression
from decidelang.accuracy.pooling.fitting import GREATEST_SD
from decidelang.accuracy.pooling.summary import SIDES
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, Note, assumption, paragraph, warning
from decidelang.core.quantities import Quantity
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Table, interval_columns, with_intervals
from decidelang.core.vector import folded
from decidelang.core.words import counted, fixed, hundredths, listing, p_phrase
from decidelang.engine.estimate import Family
from decidelang.session.invocation import Invocation
from decidelang.topics.literature.pictures import of_pool
from decidelang.topics.literature.studies import Studies

WORDS = ("sensitivity", "specificity")
MAX_COMPARED = 20
_FEWEST_FOR_SLOPE = 4
_MOST_PAIRS_TOLD, _MOST_GROUPS_TOLD = 3, 4
_YES_NO = ("true", "false", "yes", "no", "y", "n")
_DIRECT, _ALL = "direct", "all studies"
_FEW_STUDIES = (
    " With few studies the likelihood ratio exceeds chi-squared, so between studies it was referred to the F"
    " distribution that it has in a normal linear model."
)
GROUPS = paragraph(
    "Comparisons",
    "Each group was pooled by itself. To compare them, the group entered one bivariate model as a covariate, with a"
    " study's random effects shared by its rows, and was tested by likelihood ratio. A direct comparison uses only the"
    f" studies that have both groups.{_FEW_STUDIES} As groups may vary by different amounts, and a difference may vary"
    " between studies, each pair's own pooled logits were also compared by Welch's test, with the correlation that"
    " their shared studies give them. The larger P value and the outer limits are reported. Three groups or more"
    " were also tested at once, by likelihood ratio and, where studies have several, by Simes' test of the pairs.",
    "Takwoingi Y, Leeflang MMG, Deeks JJ (2013). Empirical evidence of the importance of comparative studies of"
    " diagnostic test accuracy. Annals of Internal Medicine 158, 544-554.",
    "Pipper CB, Ritz C, Bisgaard H (2012). A versatile method for confirmatory evaluation of the effects of a"
    " covariate in multiple models. Journal of the Royal Statistical Society C 61, 315-326.",
)
SLOPES = Method(
    "Meta-regression",
    "The covariate entered the bivariate model as a straight line in each logit. Each slope was tested by likelihood"
    f" ratio, and has a profile-likelihood interval.{_FEW_STUDIES}",
)


def with_slopes(call: Invocation, result: Result, studies: Studies) -> Result:
    column, known = call.column(node := call.options["over"]), np.isfinite(studies.covariate)
    x, right, total = studies.covariate[known], studies.right[known], studies.total[known]
    sides = [n for n in (0, 1) if len(own := x[total[:, n] > 0]) >= _FEWEST_FOR_SLOPE and own.min() < own.max()]
    if not sides:
        problem = f"A slope needs {_FEWEST_FOR_SLOPE} or more studies with a `{column}`, and not the same in all."
        raise DecideError(problem, "Leave out `over`.", node.span)
    if not known.all():
        lacking = listing(studies.names[~known], most=5)
        call.warn("no_covariate", f"Left out of the slopes for having no {column}: {lacking}.")
    model = Regression(np.arange(len(x)), right, total, (x[:, None] - x.mean()) / x.std())
    family, rows, shown, verdict = call.family(len(sides)), [], [], []
    for side, name in enumerate(SIDES):
        if side not in sides or not model.modelled[side] or model.sd[side] >= GREATEST_SD:
            rows.append({"figure": name, **dict.fromkeys([*with_intervals(["slope"]), "se", "p_value"], math.nan)})
            verdict.append(f"The studies cannot show how {WORDS[side]} changes with {column}.")
            continue
        slope, lr_p_value = model.effect(side, x.std())
        claim, error = family.claim("slope", name, slope), model.combined(side, np.array([0, 1]))[1] / x.std()
        p_values = _p_values(slope.p_value(), claim, lr_p_value)
        rows.append({"figure": name, **slope.columns("slope", family.level), "se": error, **p_values})
        shown.append({"figure": WORDS[side].capitalize(), **claim.columns("slope"), "p_adjusted": claim.p_value})
        changes = ("does not clearly change", "rises", "falls")[claim.side]
        size = f"its logit moves by {fixed(slope.value, call.digits)} for each unit"
        verdict.append(f"{WORDS[side].capitalize()} {changes} with {column}: {size} ({_adjusted(claim)}).")
    caption = f"Change in accuracy with {column}, allowing for every comparison"
    views = [View(Table.from_rows(shown), caption=caption, essential=True)] if shown else []
    extra = {"slopes": Table.from_rows(rows)}
    return result.adding(extra=extra, views=views, verdict=[" ".join(verdict)], methods=[SLOPES])


def _p_values(own: float, claim: Claim, lr_p_value: float) -> dict[str, float]:
    return {"p_value": own, "p_adjusted": claim.p_value, "lr_p_value": lr_p_value}


def _adjusted(claim: Claim) -> str:
    return f"adjusted {p_phrase(claim.p_value)}"


def between_groups(call: Invocation, result: Result, bases: Mapping[str, Studies]) -> Result:
    notes = [note._replace(kind="method") if note.key == "correlation_at_limit" else note for note in result.notes]
    views = list(result.shown)
    if "sens_next" in (whole := views[1].table):
        lead = takewhile(lambda name: name != "studies", whole.columns)
        views.insert(1, View(whole.figures(*lead, "sens_next", "spec_next"), only="screen"))
    groups = {label: group for label, group in bases.items() if len(group.names) > 1}
    if alone := [label for label in bases if label not in groups]:
        notes.append(warning("group_not_tested", f"Not compared, for having one study: {listing(alone, most=5)}."))
    if scattered := [label for label, group in groups.items() if group.pooled.scattered.any()]:
        notes.append(
            warning("group_not_tested", f"Not compared, for lacking an average: {listing(scattered, most=5)}.")
        )
        groups = {label: group for label, group in groups.items() if label not in scattered}
    if len(groups) > MAX_COMPARED:
        notes.append(warning("group_not_tested", f"The groups are past the limit of {MAX_COMPARED} to be compared."))
    result = replace(result, views=views, notes=notes, pictures=partial(of_pool, list(bases.values())))
    arms = [group.pooled for group in groups.values()]
    if not 1 < len(arms) <= MAX_COMPARED or not (comparison := Comparison(arms)).contrasts:
        return result
    report, caption = _Report(call, groups, comparison), "{}, allowing for every comparison".format
    slopes = [f"{label}: {text}" for label, own in result.groups.items() for text in own.verdict[1:]]
    names = {word: Quantity(name, "share") for word, name in zip(("first", "second"), report.names)}
    return replace(result, verdict=[*report.verdict, *slopes]).adding(
        extra={"groups": Table.from_rows(report.rows)},
        views=[View(Table.from_rows(rows), "", caption(what), essential=True) for what, rows in report.shown.items()],
        notes=report.notes(),
        methods=[GROUPS],
        quantities={} if report.several else names,
    )


class _Report:
    """The `rows` of the table `groups`, the few that are `shown` under each caption, and the `verdict`.

    With many groups, the findings are whether any differ, and the direct comparisons. `fragile` words those that are
    clear only in the shared model, and `uneven` those where it does not fit.
    """

    def __init__(self, call: Invocation, groups: Mapping[str, Studies], comparison: Comparison) -> None:
        self.labels, self.groups, self.comparison = list(groups), list(groups.values()), comparison
        self.rows, self.shown = list[dict[str, Any]](), dict[str, list[dict[str, Any]]]()
        self.fragile, self.uneven = list[str](), list[str]()
        self.several, few, found = len(groups) > 2, len(groups) <= _MOST_GROUPS_TOLD, comparison.contrasts
        values = [each.group for each in self.groups]
        are_names = all(re.search(r"[^\W\d]", value) and folded(value) not in _YES_NO for value in values)
        self.names = values if are_names else self.labels
        sens, spec = (listing(text for _, text in self._averages(side)) for side in (0, 1))
        self.verdict = [f"Sensitivity averages {sens}; specificity {spec}."] if few else []
        if self.several:
            family = call.family(len(sides := sorted({each.side for each in found})))
            self.verdict.append(" ".join(self._overall(family, side) for side in sides))
        family, sentences = call.family(len(found)), dict[tuple[int, int, bool], list[tuple[Contrast, Claim]]]()
        for each in found:
            if not (each.direct or few):
                self._add_row(Family(len(found), family.level), each)
                continue
            self._show(family, each, claim := self._add_row(family, each))
            if claim.clear or not self.several:
                sentences.setdefault((each.first, each.second, each.direct), []).append((each, claim))
        self.verdict += map(self._sentence, list(sentences.values())[:_MOST_PAIRS_TOLD])
        if len(sentences) > _MOST_PAIRS_TOLD:
            self.verdict.append(f"The table has {counted(len(sentences) - _MOST_PAIRS_TOLD, 'more such comparison')}.")
        elif few and not sentences:
            self.verdict[-1] = self.verdict[-1].removesuffix(".") + "; no single pair clearly differs."

    def notes(self) -> Iterator[Note]:
        text = "Differences come from a model that the groups share."
        if shared := np.count_nonzero(self.comparison.rows_a_study > 1):
            studies = counted(shared, "study has", "studies have")
            text += f" By {self.groups[0].named_by}, {studies} rows in more than one."
        yield assumption("shared_model", text)
        if fragile := listing(self.fragile, most=4):
            text = "More would be clear if a difference were the same in every study, which is not assumed."
            yield warning("difference_may_vary", f"{text} That model's likelihood ratio gives {fragile}.")
        if uneven := listing(self.uneven, most=4):
            text = "so the shared model's is not that of the groups' own figures. The interval allows for both."
            yield warning("difference_varies", f"The difference varies between studies in {uneven}, {text}")

    def _averages(self, side: int) -> list[tuple[float, str]]:
        shares = (group.pooled.estimates[side] for group in self.groups)
        return [(share, f"{hundredths(share)}% for {name}") for share, name in zip(shares, self.names)]

    def _note_if_fragile(self, family: Family, claim: Claim, lr_p_value: float, what: str) -> None:
        if not claim.clear and family.adjusted_p(lr_p_value) < 1 - family.level:
            self.fragile.append(f"{p_phrase(lr_p_value)} for {what}")

    def _overall(self, family: Family, side: int) -> str:
        (p_value, lr_p_value), rows_a_study = self.comparison.overall(side), self.comparison.rows_a_study
        claim, studies = family.test(SIDES[side], "all", p_value), len(rows_a_study)
        lead = {"figure": SIDES[side], "evidence": _ALL, "group": "all", "against": None, "studies": studies}
        self.rows.append(lead | _p_values(p_value, claim, lr_p_value))
        shown = {"figure": WORDS[side].capitalize(), "studies": studies, "p_adjusted": claim.p_value}
        self.shown.setdefault("Whether any of the groups differ", []).append(shown)
        if rows_a_study.max() > 1:
            self._note_if_fragile(family, claim, lr_p_value, f"{WORDS[side]} over all the groups")
        (_, low), *_, (_, high) = sorted(self._averages(side))
        differs = "differs" if claim.clear else "does not clearly differ"
        extent = f": from {low} to {high}" if len(self.groups) > _MOST_GROUPS_TOLD else ""
        return f"{WORDS[side].capitalize()} {differs} between the groups ({_adjusted(claim)}){extent}."

    def _add_row(self, family: Family, contrast: Contrast) -> Claim:
        group, against, gap = self.labels[contrast.second], self.labels[contrast.first], contrast.logit_diff
        claim = family.claim(f"{SIDES[contrast.side]}_diff", group, contrast.difference, against)
        with np.errstate(over="ignore"):
            odds = np.exp([gap.value, *gap.limits(family.level)]).tolist()
        self.rows.append(
            {"figure": SIDES[contrast.side], "evidence": _DIRECT if contrast.direct else _ALL}
            | {"group": group, "against": against, "studies": contrast.studies, **contrast.fitted}
            | contrast.difference.columns("difference", family.level)
            | gap.columns("logit_diff", family.level)
            | {"se": contrast.se, **interval_columns("odds_ratio", odds)}
            | _p_values(gap.p_value(), claim, contrast.lr_p_value)
        )
        return claim

    def _show(self, family: Family, contrast: Contrast, claim: Claim) -> None:
        word, evidence = WORDS[contrast.side], _DIRECT if contrast.direct else _ALL
        caption, first, second = "Differences between groups", self.names[contrast.first], self.names[contrast.second]
        row: dict[str, Any] = {"figure": word.capitalize(), "evidence": evidence}
        if self.several:
            row |= {"group": second, "against": first, "studies": contrast.studies}
            evidence += f", {second} against {first}"
        else:
            row |= {"studies": contrast.studies, **contrast.fitted}
            caption += f": {second} less {first}"
        self.shown.setdefault(caption, []).append(row | claim.columns("difference") | {"p_adjusted": claim.p_value})
        if np.isin(self.groups[contrast.first].keys, self.groups[contrast.second].keys).any():
            self._note_if_fragile(family, claim, contrast.lr_p_value, f"{word} ({evidence})")
            self.uneven += [f"{word} ({evidence})"] if contrast.uneven else []

    def _sentence(self, found: Sequence[tuple[Contrast, Claim]]) -> str:
        contrast, parts = found[0][0], []
        for each, claim in found:
            estimate, low, high = (hundredths(round(x, 3) or x) for x in claim.turned(1))
            differs = ("does not clearly differ", "is higher", "is lower")[claim.side]
            parts.append(f"{WORDS[each.side]} {differs} ({estimate} points, {low} to {high}; {_adjusted(claim)})")
        studies = counted(max(each.studies for each, _ in found), "study", "studies")
        source = f"In the {studies} with a direct comparison" if contrast.direct else f"Over all {studies}"
        if not contrast.direct and any(each.direct for each in self.comparison.contrasts):
            source += " (a partly indirect comparison)"
        pair = f"{self.names[contrast.second]} against {self.names[contrast.first]}"
        return f"{source}, for {pair}, {' and '.join(parts)}."
