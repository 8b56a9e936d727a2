"""What `pool by` and `pool over` add to the pooled figures."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from decidelang.accuracy.pooling.covariates import Comparison, Contrast, Regression
from decidelang.accuracy.pooling.summary import SIDES
from decidelang.core.errors import DecideError
from decidelang.core.notes import Method, assumption, warning
from decidelang.core.quantities import Quantity, interval_columns, with_intervals
from decidelang.core.result import Claim, Result, View
from decidelang.core.table import Table
from decidelang.core.vector import folded
from decidelang.core.words import counted, fixed, hundredths, listing, p_phrase
from decidelang.engine.estimate import Family
from decidelang.session.invocation import Invocation
from decidelang.topics.literature.pictures import of_pool
from decidelang.topics.literature.studies import Group, Studies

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
GROUPS = Method(
    "Comparisons",
    "Each group was pooled by itself. To compare them, the group entered one bivariate model as a covariate, with a"
    " study's random effects shared by its rows, and was tested by likelihood ratio. A direct comparison uses only the"
    f" studies that have both groups.{_FEW_STUDIES} As groups may vary by different amounts, and a difference may vary"
    " between studies, each pair's own pooled logits were also compared by Welch's test, with the correlation that"
    " their shared studies give them. The larger P value and the outer limits are reported. Three groups or more"
    " were also tested at once, by likelihood ratio and, where studies have several, by Simes' test of the pairs.",
    (
        "Takwoingi Y, Leeflang MMG, Deeks JJ (2013). Empirical evidence of the importance of comparative studies of"
        " diagnostic test accuracy. Annals of Internal Medicine 158, 544-554.",
        "Pipper CB, Ritz C, Bisgaard H (2012). A versatile method for confirmatory evaluation of the effects of a"
        " covariate in multiple models. Journal of the Royal Statistical Society C 61, 315-326.",
    ),
)
SLOPES = Method(
    "Meta-regression",
    "The covariate entered the bivariate model as a straight line in each logit. Each slope was tested by likelihood"
    f" ratio, and has a profile-likelihood interval.{_FEW_STUDIES}",
)


def with_slopes(call: Invocation, result: Result, studies: Studies) -> Result:
    assert studies.covariate is not None
    column, known = call.column(node := call.options["over"]), np.isfinite(studies.covariate)
    x, right, total = studies.covariate[known], studies.right[known], studies.total[known]
    sides = [n for n in (0, 1) if len(own := x[total[:, n] > 0]) >= _FEWEST_FOR_SLOPE and own.min() < own.max()]
    if not sides:
        problem = f"A slope needs {_FEWEST_FOR_SLOPE} or more studies with a `{column}`, and not the same in all."
        raise DecideError(problem, "Leave out `over`.", node.span)
    if not known.all():
        lacking = listing(np.array(studies.names)[~known], most=5)
        call.note(warning("no_covariate", f"Left out of the slopes for having no {column}: {lacking}."))
    model = Regression(np.arange(len(x)), right, total, (x[:, None] - x.mean()) / x.std())
    family, rows, shown, verdict = call.family(len(sides)), [], [], []
    for side, name in enumerate(SIDES):
        if side not in sides or not model.modelled[side]:
            rows.append({"figure": name, **dict.fromkeys([*with_intervals(["slope"]), "se", "p_value"], math.nan)})
            verdict.append(f"The studies cannot show how {WORDS[side]} changes with {column}.")
            continue
        slope, lr_p_value = model.effect(side, x.std())
        claim, error = family.claim("slope", name, slope), model.combined(side, np.array([0, 1]))[1] / x.std()
        p_values = _p_values(slope.p_value(), claim, lr_p_value)
        rows.append({"figure": name, **slope.columns("slope", family.level), "se": error, **p_values})
        adjusted = interval_columns("slope", claim.turned(1)) | {"p_adjusted": claim.p_value}
        shown.append({"figure": WORDS[side].capitalize(), **adjusted})
        changes = ("does not clearly change", "rises", "falls")[claim.side]
        size = f"its logit moves by {fixed(slope.value, call.digits)} for each unit"
        verdict.append(f"{WORDS[side].capitalize()} {changes} with {column}: {size} ({_adjusted(claim)}).")
    caption = f"Change in accuracy with {column}, allowing for every comparison"
    return replace(
        result,
        extra={**result.extra, "slopes": Table.from_rows(rows)},
        views=[*result.shown, *([View(Table.from_rows(shown), caption=caption, essential=True)] if shown else [])],
        verdict=[*result.verdict, " ".join(verdict)],
        methods=[*result.methods, SLOPES],
    )


def _p_values(own: float, claim: Claim, lr_p_value: float) -> dict[str, float]:
    return {"p_value": own, "p_adjusted": claim.p_value, "lr_p_value": lr_p_value}


def _adjusted(claim: Claim) -> str:
    return f"adjusted {p_phrase(claim.p_value)}"


def between_groups(call: Invocation, result: Result, bases: Mapping[str, Group]) -> Result:
    notes = [note._replace(kind="method") if note.key == "correlation_at_limit" else note for note in result.notes]
    views, elsewhere = list(result.shown), with_intervals(["sens_next", "spec_next"])
    if "sens_next" in (whole := views[1].table):
        lead = takewhile("studies".__ne__, whole.columns)
        views.insert(1, View(whole.select([*lead, *elsewhere]), only="screen"))
    result = replace(result, views=views, notes=notes, pictures=partial(of_pool, list(bases.values())))
    groups = {label: group for label, group in bases.items() if len(group.studies.names) > 1}
    if alone := [label for label in bases if label not in groups]:
        notes.append(warning("group_not_tested", f"Not compared, for having one study: {listing(alone, most=5)}."))
    if len(groups) > MAX_COMPARED:
        notes.append(warning("group_not_tested", f"The groups are past the limit of {MAX_COMPARED} to be compared."))
    arms = [group.pooled for group in groups.values()]
    if not 1 < len(arms) <= MAX_COMPARED or not (comparison := Comparison(arms)).contrasts:
        return result
    report, text = _Report(call, groups, comparison), "Differences come from a model that the groups share."
    if shared := np.count_nonzero(comparison.rows_a_study > 1):
        column = next(iter(groups.values())).studies.named_by
        text += f" By {column}, {counted(shared, 'study has', 'studies have')} rows in more than one."
    notes.append(assumption("shared_model", text))
    if report.fragile:
        text = (
            "More would be clear if a difference were the same in every study, which is not assumed. That model's"
            f" likelihood ratio gives {listing(report.fragile, most=4)}."
        )
        notes.append(warning("difference_may_vary", text))
    if report.uneven:
        text = (
            f"The difference varies between studies in {listing(report.uneven, most=4)}, so the shared model's is not"
            " that of the groups' own figures. The interval allows for both."
        )
        notes.append(warning("difference_varies", text))
    slopes = [f"{label}: {text}" for label, own in result.groups.items() for text in own.verdict[1:]]
    told = [
        View(Table.from_rows(rows), caption=f"{caption}, allowing for every comparison", essential=True)
        for caption, rows in report.shown.items()
    ]
    names = {word: Quantity(name, "share") for word, name in zip(("first", "second"), report.names)}
    return replace(
        result,
        extra={**result.extra, "groups": Table.from_rows(report.rows)},
        views=[*views, *told],
        verdict=[*report.verdict, *slopes],
        methods=[*result.methods, GROUPS],
        quantities={**result.quantities, **({} if report.several else names)},
    )


class _Report:
    """The `rows` of the table `groups`, the few that are `shown` under each caption, and the `verdict`.

    With many groups, the findings are whether any differ, and the direct comparisons. `fragile` words those that are
    clear only in the shared model, and `uneven` those where it does not fit.
    """

    def __init__(self, call: Invocation, groups: Mapping[str, Group], comparison: Comparison) -> None:
        self.labels, self.groups, found = list(groups), list(groups.values()), comparison.contrasts
        self.rows: list[dict[str, Any]] = []
        self.shown: dict[str, list[dict[str, Any]]] = {}
        self.fragile: list[str] = []
        self.uneven: list[str] = []
        self.several, few = len(groups) > 2, len(groups) <= _MOST_GROUPS_TOLD
        speaking = all(re.search(r"[^\W\d]", each.name) and folded(each.name) not in _YES_NO for each in self.groups)
        self.names = [each.name for each in self.groups] if speaking else self.labels
        self.verdict = [self._own_figures()] if few else []
        if sides := sorted({each.side for each in found}) if self.several else []:
            family = call.family(len(sides))
            self.verdict.append(" ".join(self._overall(family, comparison, side) for side in sides))
        family, sentences = call.family(len(found)), dict[tuple[int, int, bool], list[tuple[Contrast, Claim]]]()
        for each in found:
            told = each.direct or few
            claim = self._pair(family if told else Family(len(found), family.level), each, told)
            if told and (claim.clear or not self.several):
                sentences.setdefault((each.first, each.second, each.direct), []).append((each, claim))
        mixed = any(each.direct for each in found)
        self.verdict += [self._sentence(pair, mixed) for pair in list(sentences.values())[:_MOST_PAIRS_TOLD]]
        if len(sentences) > _MOST_PAIRS_TOLD:
            self.verdict.append(f"The table has {counted(len(sentences) - _MOST_PAIRS_TOLD, 'more such comparison')}.")
        elif few and not sentences:
            self.verdict[-1] = self.verdict[-1].removesuffix(".") + "; no single pair clearly differs."

    def _own_figures(self) -> str:
        def of(side: int) -> str:
            shares = (f"{hundredths(group.pooled.estimates[side])}%" for group in self.groups)
            return listing(f"{share} for {name}" for share, name in zip(shares, self.names))

        return f"Sensitivity averages {of(0)}; specificity {of(1)}."

    def _overall(self, family: Family, comparison: Comparison, side: int) -> str:
        p_value, lr_p_value = comparison.overall(side)
        claim, studies = family.test(SIDES[side], "all", p_value), len(comparison.rows_a_study)
        lead = {"figure": SIDES[side], "evidence": _ALL, "group": "all", "against": None, "studies": studies}
        self.rows.append(lead | _p_values(p_value, claim, lr_p_value))
        shown = {"figure": WORDS[side].capitalize(), "studies": studies, "p_adjusted": claim.p_value}
        self.shown.setdefault("Whether any of the groups differ", []).append(shown)
        shared = len(comparison.keys) > studies
        if shared and not claim.clear and family.adjusted_p(lr_p_value) < 1 - family.level:
            self.fragile.append(f"{p_phrase(lr_p_value)} for {WORDS[side]} over all the groups")
        shares = sorted(zip((group.pooled.estimates[side] for group in self.groups), self.names))
        low, high = (f"{hundredths(share)}% for {name}" for share, name in (shares[0], shares[-1]))
        differs = "differs" if claim.clear else "does not clearly differ"
        extent = f": from {low} to {high}" if len(shares) > _MOST_GROUPS_TOLD else ""
        return f"{WORDS[side].capitalize()} {differs} between the groups ({_adjusted(claim)}){extent}."

    def _pair(self, family: Family, contrast: Contrast, told: bool) -> Claim:
        group, against, gap = self.labels[contrast.second], self.labels[contrast.first], contrast.logit_diff
        claim = family.claim(f"{SIDES[contrast.side]}_diff", group, contrast.difference, against)
        evidence, fitted = _DIRECT if contrast.direct else _ALL, dict(zip(("first", "second"), contrast.fitted))
        with np.errstate(over="ignore"):
            odds = np.exp([gap.value, *gap.limits(family.level)]).tolist()
        self.rows.append(
            {"figure": SIDES[contrast.side], "evidence": evidence, "group": group, "against": against}
            | {"studies": contrast.studies, **fitted}
            | contrast.difference.columns("difference", family.level)
            | gap.columns("logit_diff", family.level)
            | {"se": contrast.se, **interval_columns("odds_ratio", odds)}
            | _p_values(gap.p_value(), claim, contrast.lr_p_value)
        )
        if told:
            self._show(contrast, claim, evidence, fitted)
            which = [evidence, *([self._between(contrast)] if self.several else [])]
            what = f"{WORDS[contrast.side]} ({', '.join(which)})"
            if np.isin(self.groups[contrast.first].pooled.keys, self.groups[contrast.second].pooled.keys).any():
                is_fragile = not claim.clear and family.adjusted_p(contrast.lr_p_value) < 1 - family.level
                self.fragile += [f"{p_phrase(contrast.lr_p_value)} for {what}"] if is_fragile else []
                self.uneven += [what] if contrast.uneven else []
        return claim

    def _show(self, contrast: Contrast, claim: Claim, evidence: str, fitted: dict[str, float]) -> None:
        row: dict[str, Any] = {"figure": WORDS[contrast.side].capitalize(), "evidence": evidence}
        caption, first, second = "Differences between groups", self.names[contrast.first], self.names[contrast.second]
        if self.several:
            row |= {"group": second, "against": first, "studies": contrast.studies}
        else:
            row, caption = row | {"studies": contrast.studies, **fitted}, f"{caption}: {second} less {first}"
        row |= interval_columns("difference", claim.turned(1)) | {"p_adjusted": claim.p_value}
        self.shown.setdefault(caption, []).append(row)

    def _between(self, contrast: Contrast) -> str:
        return f"{self.names[contrast.second]} against {self.names[contrast.first]}"

    def _sentence(self, found: Sequence[tuple[Contrast, Claim]], mixed: bool) -> str:
        contrast, parts = found[0][0], []
        for each, claim in found:
            estimate, low, high = (hundredths(round(x, 3) or x) for x in claim.turned(1))
            size = f"{estimate} points, {low} to {high}; {_adjusted(claim)}"
            parts.append(
                f"{WORDS[each.side]} {('does not clearly differ', 'is higher', 'is lower')[claim.side]} ({size})"
            )
        studies = counted(max(each.studies for each, _ in found), "study", "studies")
        source = f"In the {studies} with a direct comparison" if contrast.direct else f"Over all {studies}"
        source += " (a partly indirect comparison)" if mixed and not contrast.direct else ""
        return f"{source}, for {self._between(contrast)}, {' and '.join(parts)}."
