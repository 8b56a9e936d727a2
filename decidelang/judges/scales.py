"""Judges who use the scale backwards or use another range, and the panel with them put on the others' scale."""

from statistics import NormalDist, median_low

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.panel import Panel
from decidelang.judges.validity import Criterion
from decidelang.stats.least_squares import defined_mean, quotient

_FALSE_ALARMS = 0.01
_MOST_BACKWARDS = 0.4
_LEAST_WEIGHT = 0.01
_FEWEST_CASES = 5
_SUSPECT, _PLAINLY, _WIDER, _NARROWER, _SHIFTED = 1.5, 4, 1.75, 2, 5
_MOST_PASSES = 200


class Alignment:
    """`factor` is what each judge's ratings were multiplied by in the `panel`: negative for one who was turned round.

    `opposed` marks one side of a panel that is split too evenly to say who is backwards; they are left as they are. So
    are those who run against the rest and are `borne_out` by the criterion.
    """

    def __init__(self, panel: Panel, criterion: Array | None = None, wanted: bool = True) -> None:
        """Odd judges who weigh too little to move the panel's figures are left alone: a large panel always has some."""
        self.panel, self.factor = panel, np.ones(panel.judges)
        self.rescaled, self.opposed, self.borne_out = np.zeros((3, panel.judges), bool)
        if not wanted:
            return
        agreement = _agreement(panel)
        against = _clearly_negative(agreement, panel)
        against &= panel.sizes[against].sum() >= _LEAST_WEIGHT * panel.sizes.sum()
        divided = against.sum() > _MOST_BACKWARDS * (against | (agreement > 0)).sum()
        backwards, self.opposed = against & ~divided, against & divided
        rescaled, mean, their_sd = _other_ranges(panel, np.where(against, -agreement, agreement), backwards)
        if criterion is not None and backwards.any():
            valid = Criterion(criterion, False)(panel.ratings).values
            self.borne_out = backwards & (valid > np.fmax(defined_mean(valid[~backwards]), 0))
            backwards &= ~self.borne_out
        self.rescaled = rescaled & (not panel.yes_no)
        self.factor = np.where(backwards, -1.0, 1.0) * np.where(self.rescaled, quotient(their_sd, panel.sds), 1.0)
        if (changed := backwards | self.rescaled).any():
            offset = 1.0 if panel.yes_no else mean - self.factor * panel.means
            self.panel = panel.transformed(self.factor, np.where(changed, offset, 0.0))


def _agreement(panel: Panel) -> Array:
    """Each judge's correlation with the rest, once those of the rest who clearly run the other way are turned round."""
    scale, signs = quotient(1.0, panel.sds, 0.0), np.ones(panel.judges)
    for _ in range(_MOST_PASSES):
        turned = panel.deviations * (scale * signs).repeat(panel.sizes)
        others = panel.per_case(turned)[panel.case] - turned
        r = quotient(panel.per_judge(turned * others), np.sqrt(panel.sizes * panel.per_judge(others**2)), 0.0)
        against = np.flatnonzero(_clearly_negative(r, panel))
        if len(against) * 10 < panel.judges:
            break
        signs[against[np.argsort(r[against], kind="stable")[: max(len(against) // 8, 1)]]] *= -1
    return r * signs * (-1 if np.sign(r * signs).sum() < 0 else 1)


def _clearly_negative(r: Array, panel: Panel) -> Array:
    z = np.arctanh(np.clip(r, -0.99, 0.99)) * np.sqrt(np.maximum(panel.sizes - 3, 0))
    return z < NormalDist().inv_cdf(_FALSE_ALARMS / panel.judges)


def _other_ranges(panel: Panel, agreement: Array, backwards: Array) -> tuple[Array, Array, Array]:
    """The judges on another range, and the mean and spread that the ordinary judges give to each judge's cases.

    A noisy judge is wide too, and a lazy one narrow, but neither follows the cases as closely as the rest do.
    """
    counts = (panel.sds > 0) & (panel.sizes >= _FEWEST_CASES)
    if counts.sum() < 2:
        return np.zeros(panel.judges, bool), panel.means, panel.sds
    usual = median_low(panel.sds[counts].tolist())
    apart = np.abs(np.log(np.where(counts, panel.sds / usual, 1)))
    away = np.abs(panel.means - np.median(panel.means[counts]))
    far = away > max(_SHIFTED * usual, 6 * np.median(away[counts]))
    suspect = counts & (far | (apart > np.maximum(np.log(_SUSPECT), 3 / np.sqrt(2 * np.maximum(panel.sizes, 1)))))
    ordinary = counts & ~suspect & ~backwards
    if not ordinary.any() or not (suspect | backwards).any():
        return np.zeros(panel.judges, bool), panel.means, panel.sds
    mean, their_sd, outside = _as_others_rate(panel, ordinary)
    ratio, shift = quotient(panel.sds, their_sd, 1.0), quotient(np.abs(panel.means - mean), their_sd, 0.0)
    follows = quotient(agreement, np.median(agreement[ordinary]), 0.0)
    wide = (ratio > _PLAINLY) | ((ratio > _WIDER) & (follows * np.sqrt(ratio) > 1) & (outside > 0.03))
    narrow = (ratio < 1 / _PLAINLY) | ((ratio < 1 / _NARROWER) & (shift > 0.75))
    narrow &= (follows > 0.5) & (apart > min(6 * median_low(apart[counts].tolist()), np.log(_PLAINLY)))
    odd = suspect & (wide | narrow | (far & (shift > _SHIFTED)))
    weight = panel.sizes * np.where(narrow & ~far, 1, np.maximum(ratio, shift) ** 2)
    return odd & (weight[odd].sum() >= _LEAST_WEIGHT * panel.sizes.sum()), mean, their_sd


def _as_others_rate(panel: Panel, ordinary: Array) -> tuple[Array, Array, Array]:
    """For each judge's cases, the ordinary judges' mean and spread; and the share of own ratings beyond theirs."""
    cells = ordinary[panel.judge]
    raters = panel.per_case(cells)

    def on_own_cases(values: Array) -> Array:
        by_case = quotient(panel.per_case(values * cells), raters, values[cells].mean())
        return panel.judge_means(by_case[panel.case])

    their_sd = np.sqrt(np.maximum(on_own_cases(panel.deviations**2) - on_own_cases(panel.deviations) ** 2, 0))
    beyond = (panel.rating < panel.rating[cells].min()) | (panel.rating > panel.rating[cells].max())
    return on_own_cases(panel.rating), their_sd, panel.judge_means(beyond)
