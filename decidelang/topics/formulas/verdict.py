"""How well a formula does, and whether it had cases enough."""

import math
from typing import Any

from decidelang.accuracy.formulas.formula import FormulaPredictor
from decidelang.accuracy.formulas.validity import Validity
from decidelang.accuracy.learner import Calls
from decidelang.core.words import counted, fixed, percent

SOUND_SLOPE = 0.9
_LEAST_SLOPE_TO_PLAN_BY = 0.5
_AMPLE_CASES_A_TERM = 20


def verdict_on(
    row: dict[str, Any], calls: Calls, predictor: FormulaPredictor, aim: str, level: float, groups: int
) -> list[str]:
    """`level` allows for the number of `groups`."""
    if row.get("auc", row.get("r")) is None:
        return []
    validity = Validity.of(calls)
    low, high = validity.interval(level)
    allowing = f", allowing for {groups} groups" if groups > 1 else ""
    if validity.name == "auc":
        chance, size = 0.5, f"{percent(validity.estimate)} of the time ({percent(low)} to {percent(high)}{allowing})"
        does = f"ranks a person with {aim} ahead of one without {size}"
    else:
        chance, does = (
            0.0,
            f"correlates {fixed(validity.estimate)} with {aim} ({fixed(low)} to {fixed(high)}{allowing})",
        )
    sentence = f"On unseen cases, {row['rule']} {does}"
    if not low > chance:
        material = predictor.material
        ample = min(material.sample.independent) >= _AMPLE_CASES_A_TERM * len(material.measures.terms)
        return [f"{sentence}: not clearly better than chance.", *([] if ample else _on_slope(row, predictor))]
    return [f"{sentence}.", *_on_slope(row, predictor)]


def _on_slope(row: dict[str, Any], predictor: FormulaPredictor) -> list[str]:
    slope, cases = row["calibration_slope"], sum(predictor.material.sample.cases)
    if slope is None or slope >= SOUND_SLOPE:
        return []
    clear = row["calibration_slope_high"] < 1
    are = "are" if clear else "are likely to be"
    extreme = f"its predictions {are} too extreme (calibration slope {fixed(slope, 2)}, where 1 is right)"
    few = f"{cases:,} cases are too few for {counted(len(predictor.measures.each), 'predictor')}"
    if row["scored"] == "validation":
        return [f"In the second file {extreme}: {few}, or the two files differ."] * clear
    if (needed := cases * _times_the_cases(slope, predictor)) <= cases:
        return []
    if slope < _LEAST_SLOPE_TO_PLAN_BY:
        return [f"{few} so weak: {extreme}."]
    unit = 10 ** max(1, math.floor(math.log10(needed)) - 1)
    return [f"{few}: {extreme}. It would take about {math.ceil(needed / unit) * unit:,}."]


def _times_the_cases(slope: float, predictor: FormulaPredictor) -> float:
    """How many times as many cases would bring the slope in new cases to SOUND_SLOPE.

    Its shortfall from 1, as odds, shrinks in proportion to the cases. Cross-validation overstates that shortfall as if
    there were two more terms.
    """
    derived = predictor.equation.score.derived
    terms = max(len(predictor.measures.terms), len(derived.terms) if derived else 0)
    return (1 / max(slope, 1e-9) - 1) * (terms - 1) / (terms + 1) / (1 / SOUND_SLOPE - 1)
