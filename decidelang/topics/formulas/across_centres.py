"""How a formula does in each centre, on average, and as it may in a new one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.calibration import performance
from decidelang.accuracy.selection import rate_among
from decidelang.core.errors import NotApplicable
from decidelang.core.notes import paragraph
from decidelang.core.result import Result, View
from decidelang.core.table import Table, interval_columns
from decidelang.core.words import fixed, listing
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import ANY, FISHER_Z, LOG, LOGIT, Scale
from decidelang.engine.learner import Predictions
from decidelang.engine.means import BaseRate
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.sources.evidence import outcome_name
from decidelang.sources.study import Study
from decidelang.stats.tails import t_quantile

FIGURES = {"auc": (LOGIT, 0.5), "r": (FISHER_Z, 0.0), "observed_expected": (LOG, 1.0), "calibration_slope": (ANY, 1.0)}
"""The scale on which each is pooled, and the value to set it against."""
FEWEST_TO_FORESEE = 4
_TOO_FEW = "So few centres say little of what to expect in a new one."
POOLING = paragraph(
    "Centres",
    "The centres' figures were pooled by random-effects meta-analysis: areas as logits, and observed over expected as"
    " logarithms. The variance between centres is by restricted maximum likelihood, and the mean has Hartung and"
    " Knapp's interval, never narrower than the usual t interval. With three or more centres, the range for a new one"
    " uses t with two degrees of freedom fewer than the centres. A centre's imputations were pooled by Rubin's"
    " rules.",
    "Debray TPA, Damen JAAG, Snell KIE, et al. (2017). A guide to systematic review and meta-analysis of prediction"
    " model performance. BMJ 356, i6460.",
)


def table(call: Invocation, study: Study, formula: Formula) -> Table:
    """A row for each centre, then one for their mean and one for a new centre."""
    assert study.centres is not None
    everyone, names, stated = study.predictions(formula), study.centres.levels, study.rate_of_risks
    known, centre = ~np.isnan(everyone.by_cell(everyone.score)), study.centres.codes[study.judged_among_loaded]
    codes, yes_no = np.unique(centre[known]).tolist(), everyone.cases.outcome.yes_no
    if all(map(str.isdecimal, names)):
        codes.sort(key=lambda code: int(names[code]))
    alike = [names[code] for code in codes if not np.ptp(everyone.cases.plan.group[known & (centre == code)])]
    if yes_no and alike:
        where = f"{'centres' if len(alike) > 1 else 'centre'} {listing(alike)}"
        having = f"all of the cases or none have {outcome_name(study.state)}"
        remedy = "Join small centres into one, as in `derive place = ifelse(centre %in% c(2, 33), 2, centre)`."
        raise NotApplicable(f"In the {where}, {having}, so a formula cannot be checked there.", remedy)
    rows, each = list[dict[str, Any]](), []
    for code in codes:
        own = everyone.among(known & (centre == code))
        own = own.judged_as(study.in_centre(code).only(study.readings_of(formula)).take(known[centre == code]))
        each.append(_in_one_centre(own, stated and rate_among(everyone.cases, centre == code, stated.value)))
        sizes = {"n": own.cases.size} | ({"cases": own.cases.sizes[0]} if yes_no else {})
        rows.append({"centre": names[code], **sizes, **call.columns_of(each[-1])})
    mean, new = {"centre": "mean"} | {name: sum(row[name] for row in rows) for name in sizes}, {"centre": "new centre"}
    for figure in each[0]:
        pooled, predicted = random_effects([one[figure] for one in each], FIGURES[figure][0], call.level)
        mean |= interval_columns(figure, pooled)
        new |= interval_columns(figure, predicted)
    return Table.from_rows([*rows, mean, new])


def _in_one_centre(predictions: Predictions, rate: BaseRate | None) -> dict[str, Estimate]:
    """A centre is a second study to the model that left it out, so only imputing adds to its intervals. Each round
    is an imputation, and they are pooled by Rubin's rules."""

    def figures(each: Predictions) -> dict[str, Estimate]:
        found = performance(each, rate)
        return {name: found[name] for name in FIGURES if name in found}

    predictions, rounds = replace(predictions, refit=None), predictions.folds.rounds
    pooled = figures(predictions)
    if rounds == 1 or predictions.cases.complete().all():
        return pooled
    each = [figures(predictions.in_rounds(np.array([turn]))) for turn in range(rounds)]
    for name, estimate in pooled.items():
        between = (1 + 1 / rounds) * np.var([one[name].value for one in each], ddof=1)
        total = np.mean([one[name].student.error ** 2 for one in each]) + between
        if between > 0 and np.isfinite(total):
            df = min(estimate.student.df, (rounds - 1) * (total / between) ** 2)
            rubins = estimate.student._replace(error=math.sqrt(total), df=df)
            pooled[name] = estimate.with_intervals(*estimate.intervals, rubins)
    return pooled


def random_effects(estimates: Sequence[Estimate], scale: Scale, level: float) -> tuple[list[float], list[float]]:
    """The mean with its limits, and with those for a new centre. An estimate at an end of its scale, such as an
    area of 1, stands at the middle of its interval."""
    found = []
    for each in estimates:
        value, error = each.value, each.student.error
        if not math.isfinite(scale.slope(value)):
            low, high = each.limits(0.95)
            value, error = (low + high) / 2, (high - low) / 3.92
        found.append((float(scale.forward(value)), (error * scale.slope(value)) ** 2))
    values, variances = np.reshape([pair for pair in found if math.isfinite(sum(pair)) and pair[1] > 0], (-1, 2)).T
    if (centres := len(values)) < 2:
        return [math.nan] * 3, [math.nan] * 3
    between = float(values.var())
    for _ in range(500):
        weights = 1 / (variances + between)
        mean = weights @ values / weights.sum()
        between = max(0.0, weights**2 @ ((values - mean) ** 2 - variances) / (weights @ weights) + 1 / weights.sum())
    variance = max(1.0, weights @ (values - mean) ** 2 / (centres - 1)) / weights.sum()
    margin = t_quantile(level, centres - 1) * math.sqrt(variance)
    spread = t_quantile(level, centres - 2) * math.sqrt(variance + between) if centres > 2 else math.nan
    pooled, predicted = ([scale.back(each) for each in (mean, mean - far, mean + far)] for far in (margin, spread))
    return pooled, predicted


def shown(result: Result) -> Result:
    """With the view and the verdict of its table of centres."""
    centres = result.extra["centres"]
    caption = f"Performance in each of {len(centres) - 2} centres, their mean, and the range to expect in a new centre"
    view = View(centres.figures("centre", "n", "cases", *FIGURES), "", caption, essential=True)
    return result.adding(views=[view], verdict=_verdict(centres.take(slice(-2)), centres.take(slice(-1, None))))


def _verdict(own: Table, new: Table) -> Iterator[str]:
    words = {"auc": "the AUC", "r": "the correlation", "observed_expected": "observed over expected"}
    words = {name: text for name, text in words.items() if name in own and not own.columns[name].missing.any()}
    if not words or len(own) < 2:
        return
    seen = (f"{text} runs from {fixed(own[x].min())} to {fixed(own[x].max())}" for x, text in words.items())
    yield f"Across the {len(own)} centres {listing(seen)}."
    foreseen = len(own) >= FEWEST_TO_FORESEE and not any(new.columns[f"{name}_low"].missing[0] for name in words)
    ranges = (f"{text} from {fixed(new[f'{x}_low'][0])} to {fixed(new[f'{x}_high'][0])}" for x, text in words.items())
    yield f"In a new centre, expect {listing(ranges)}." if foreseen else _TOO_FEW
