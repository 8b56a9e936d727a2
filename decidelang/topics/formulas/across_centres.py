"""How a formula does in each centre, on average, and as it may in a new one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.accuracy.calibration import errors, performance
from decidelang.accuracy.selection import rate_among
from decidelang.core.errors import NotApplicable
from decidelang.core.notes import paragraph
from decidelang.core.result import View
from decidelang.core.table import Table, interval_columns
from decidelang.core.vector import Array
from decidelang.core.words import fixed, listing
from decidelang.engine.cases import Cases
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import ANY, FISHER_Z, LOG, LOGIT, Scale
from decidelang.engine.learner import Predictions
from decidelang.engine.means import BaseRate
from decidelang.session.models import Formula
from decidelang.sources.evidence import outcome_name
from decidelang.sources.study import Study
from decidelang.stats.tails import t_quantile

FIGURES = {"auc": (LOGIT, 0.5), "r": (FISHER_Z, 0.0), "observed_expected": (LOG, 1.0), "calibration_slope": (ANY, 1.0)}
"""The scale on which each is pooled, and the value to set it against."""
FEWEST_TO_FORESEE = 4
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


def table(study: Study, formula: Formula) -> dict[str, Table]:
    """Nothing, unless the study is validated across centres."""
    if study.centres is None:
        return {}
    everyone, level = study.predictions(formula), study.state.settings.level
    known = ~np.isnan(everyone.by_cell(everyone.score))
    centre = study.centres.codes[study.judged_among_loaded]
    rows, each = list[dict[str, Any]](), list[dict[str, Estimate]]()
    _check_both_groups(study, study.centres.levels, centre[known], everyone.cases.take(known))
    for code in _in_order(np.unique(centre[known]).tolist(), study.centres.levels):
        own, name, rate = everyone.among(known & (centre == code)), study.centres.levels[code], study.rate_of_risks
        own = own.judged_as(study.in_centre(code).only(study.readings_of(formula)).take(known[centre == code]))
        rate = rate and rate_among(everyone.cases, centre == code, rate.value)
        row = {"centre": name, "n": own.cases.size}
        row |= {"cases": own.cases.sizes[0]} if own.cases.outcome.yes_no else {}
        each.append(_in_one_centre(own, rate))
        rows.append(row | {k: v for figure, one in each[-1].items() for k, v in one.columns(figure, level).items()})
    mean: dict[str, Any] = {"centre": "mean"}
    mean |= {k: sum(row[k] for row in rows) for k in ("n", "cases") if k in rows[0]}
    new: dict[str, Any] = {"centre": "new centre"}
    for figure in each[0]:
        value, interval, prediction = random_effects([one[figure] for one in each], FIGURES[figure][0], level)
        mean |= interval_columns(figure, (value, *interval))
        new |= interval_columns(figure, (value, *prediction))
    return {"centres": Table.from_rows([*rows, mean, new])}


def _in_order(codes: list[int], names: Array) -> list[int]:
    return sorted(codes, key=lambda code: int(names[code])) if all(map(str.isdecimal, names)) else codes


def _check_both_groups(study: Study, names: Array, centre: Array, cases: Cases) -> None:
    alike = [code for code in np.unique(centre).tolist() if not np.ptp(cases.plan.group[centre == code])]
    if cases.outcome.yes_no and alike:
        where = listing((names[code] for code in _in_order(alike, names)), most=12)
        where = f"centres {where}" if len(alike) > 1 else f"centre {where}"
        having = f"all of the cases or none have {outcome_name(study.state)}"
        remedy = "Join small centres into one, as in `derive place = ifelse(centre %in% c(2, 33), 2, centre)`."
        raise NotApplicable(f"In the {where}, {having}, so a formula cannot be checked there.", remedy)


def _in_one_centre(predictions: Predictions, rate: BaseRate | None) -> dict[str, Estimate]:
    """A centre is a second study to the model that left it out, so only imputing adds to its intervals. Each round
    is an imputation, and they are pooled by Rubin's rules."""

    def figures(each: Predictions) -> dict[str, Estimate]:
        found = dict(performance(each, rate))
        found |= {"observed_expected": errors(each, rate)["observed_expected"]} if each.cases.outcome.yes_no else {}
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


def random_effects(estimates: Sequence[Estimate], scale: Scale, level: float) -> tuple[float, list[float], list[float]]:
    """The mean, its limits, and those for a new centre. An estimate at an end of its scale, such as an area of 1,
    stands at the middle of its interval."""
    found = []
    for each in estimates:
        value, error = each.value, each.student.error
        if not math.isfinite(scale.slope(value)):
            low, high = each.limits(0.95)
            value, error = (low + high) / 2, (high - low) / 3.92
        found.append((float(scale.forward(value)), (error * scale.slope(value)) ** 2))
    values, variances = np.reshape([pair for pair in found if math.isfinite(sum(pair)) and pair[1] > 0], (-1, 2)).T
    if (centres := len(values)) < 2:
        return math.nan, [math.nan] * 2, [math.nan] * 2
    between = float(values.var())
    for _ in range(500):
        weights = 1 / (variances + between)
        mean = weights @ values / weights.sum()
        between = max(0.0, weights**2 @ ((values - mean) ** 2 - variances) / (weights @ weights) + 1 / weights.sum())
    variance = max(1.0, weights @ (values - mean) ** 2 / (centres - 1)) / weights.sum()
    margin = t_quantile(level, centres - 1) * math.sqrt(variance)
    spread = t_quantile(level, centres - 2) * math.sqrt(variance + between) if centres > 2 else math.nan
    limits, prediction = ([scale.back(mean + side * far) for side in (-1, 1)] for far in (margin, spread))
    return scale.back(mean), limits, prediction


def views(extra: Mapping[str, Table]) -> list[View]:
    if "centres" not in extra:
        return []
    shown = extra["centres"].figures("centre", "n", "cases", *FIGURES)
    caption = f"Performance in each of {len(shown) - 2} centres, their mean, and the range to expect in a new centre"
    return [View(shown, "", caption, essential=True)]


def verdict(extra: Mapping[str, Table]) -> list[str]:
    if "centres" not in extra:
        return []
    own, new = extra["centres"].take(slice(-2)), extra["centres"].take(slice(-1, None))
    words = {"auc": "the AUC", "r": "the correlation", "observed_expected": "observed over expected"}
    words = {name: text for name, text in words.items() if name in own and not own.columns[name].missing.any()}
    if not words or len(own) < 2:
        return []
    seen = (f"{text} runs from {fixed(own[x].min())} to {fixed(own[x].max())}" for x, text in words.items())
    said = [f"Across the {len(own)} centres {listing(seen)}."]
    if len(own) < FEWEST_TO_FORESEE or any(new.columns[f"{name}_low"].missing[0] for name in words):
        return [*said, "So few centres say little of what to expect in a new one."]
    ranges = (f"{text} from {fixed(new[f'{x}_low'][0])} to {fixed(new[f'{x}_high'][0])}" for x, text in words.items())
    return [*said, f"In a new centre, expect {listing(ranges)}."]
