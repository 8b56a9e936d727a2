"""How well a formula does, and whether it had cases enough."""

import math
from collections.abc import Mapping

import numpy as np

from decidelang.accuracy.formulas.formula import FormulaFit
from decidelang.core.words import counted, fixed, percent
from decidelang.engine.discrimination import CHANCE, measure_of
from decidelang.engine.estimate import Estimate, Family
from decidelang.session.invocation import Invocation
from decidelang.session.models import Formula
from decidelang.sources.evidence import outcome_name
from decidelang.sources.study import Study
from decidelang.stats.logistic import deviance, logit

SOUND_SLOPE = 0.9
"""Riley et al.'s (2019) criterion: the shrinkage to be expected should be no more than a tenth."""


_EVENTS_A_TERM = 10
"""Peduzzi et al.'s (1996). With so many, a formula that is no better than chance does not lack cases."""


def verdict_on(
    call: Invocation, family: Family, study: Study, formula: Formula, found: Mapping[str, Estimate]
) -> list[str]:
    measure, outcome = measure_of(study.cases), outcome_name(study.state)
    if math.isnan(found[measure].value):
        return []
    claim = family.claim(measure, formula.name, found[measure], null=CHANCE[measure])
    allowing = f", allowing for {call.questions} groups" if call.questions > 1 else ""
    if measure == "auc":
        size = f"{percent(claim.estimate)} of the time ({percent(claim.low)} to {percent(claim.high)}{allowing})"
        does = f"ranks a person with {outcome} ahead of one without {size}"
    else:
        does = (
            f"correlates {fixed(claim.estimate)} with {outcome} ({fixed(claim.low)} to {fixed(claim.high)}{allowing})"
        )
    useful, (encoding, _, _, cases) = claim.low > CHANCE[measure], study.fit(formula).encoded
    ample = min(filter(None, cases.plan.units_by_group)) >= _EVENTS_A_TERM * len(encoding.terms)
    slope = [] if ample and not useful else _on_slope(call, study, formula, found["calibration_slope"])
    return [f"On unseen cases, {formula.name} {does}{'' if useful else ': not clearly better than chance'}.", *slope]


def _on_slope(call: Invocation, study: Study, formula: Formula, slope: Estimate) -> list[str]:
    if not slope.value < SOUND_SLOPE:
        return []
    fit, clear = study.fit(formula), call.family().claim("calibration_slope", formula.name, slope, null=1).clear
    extreme = f"its predictions {'are' if clear else 'are likely to be'} too extreme"
    extreme += f" (calibration slope {fixed(slope.value, 2)}, where 1 is right)"
    cases = fit.encoded.cases.size
    few = f"{cases:,} cases are too few for {counted(len(formula.tests), 'predictor')}"
    if study.validated:
        return [f"In the second file {extreme}: {few}, or the two files differ."] if clear else []
    if not cases < (needed := cases_needed(fit)) < math.inf:
        return [f"{few}: {extreme}."] if clear or needed == math.inf else []
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return [f"{few}: {extreme}. It would take about {math.ceil(needed / unit) * unit:,}."]


def cases_needed(fit: FormulaFit) -> float:
    """For SOUND_SLOPE, from Cox and Snell's R2 after van Houwelingen's shrinkage. NaN but for an ordinary
    regression."""
    score, examples = fit.equation.score, fit.examples
    if not score.estimated or score.kept is None:
        return math.nan
    terms, outcome, weight, fitted = int(score.kept.sum()) - 1, examples.aim, examples.weight, score.of(examples.values)
    mean, cases = np.average(outcome, weights=weight), float(weight.sum())
    if score.scale == "log_odds":
        chi2 = float(
            np.subtract(
                *(deviance(x, weight * outcome, weight * (1 - outcome)) for x in (fitted * 0 + logit(mean), fitted))
            )
        )
    else:
        chi2 = cases * math.log(weight @ (outcome - mean) ** 2 / max(weight @ (outcome - fitted) ** 2, 1e-300))
    if chi2 <= terms:
        return math.inf
    explained = (1 - terms / chi2) * -math.expm1(-chi2 / cases)
    return terms / ((SOUND_SLOPE - 1) * math.log(max(1 - explained / SOUND_SLOPE, 1e-300)))
