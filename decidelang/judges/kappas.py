"""Agreement in categories or grades: each measure is one less the disagreement seen over what it is set against.

A figure is an array: its value, then each case's influence on it.
"""

from functools import cached_property, partial

import numpy as np

from decidelang.core.notes import paragraph
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import WILSON, Wilson
from decidelang.engine.plan import Plan
from decidelang.stats.least_squares import quotient
from decidelang.stats.tails import t_quantile

SHARES = ("agreement", "positive_agreement", "negative_agreement")
_FEW_CASES = 10
KRIPPENDORFF = "Krippendorff K (1980). Content analysis: an introduction to its methodology. Sage."
KAPPAS = paragraph(
    "Agreement",
    "Kappa is Cohen's for two raters, on the cases that both rated, and Fleiss's for more. Fleiss's kappa and Gwet's"
    " AC1 take the shares of the categories from every rating. Intervals are for these raters on new cases, by the"
    " delta method on the arcsine scale. With under ten cases of disagreement the lower limit, and with under ten of"
    " agreement on any but the commonest answer the upper, reaches at least as far as Wilson's limit for the share of"
    " agreement, with agreement by chance held fixed.",
    "Cohen J (1960). A coefficient of agreement for nominal scales. Educational and Psychological"
    " Measurement 20, 37-46.",
    "Fleiss JL (1971). Measuring nominal scale agreement among many raters. Psychological Bulletin 76, 378-382.",
    "Gwet KL (2008). Computing inter-rater reliability and its variance in the presence of high agreement."
    " British Journal of Mathematical and Statistical Psychology 61, 29-48.",
    KRIPPENDORFF,
    "Moss J (2024). Measures of agreement with multiple raters: Fréchet variances and inference."
    " Psychometrika 89, 517-541.",
    *WILSON.sources,
)
WEIGHTED_KAPPA = paragraph(
    "Agreement",
    "For grades, kappa is also given with quadratic weights over the whole scale, and Krippendorff's alpha is ordinal.",
    "Cohen J (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement or"
    " partial credit. Psychological Bulletin 70, 213-220.",
)


class Codes:
    """An entry for each rating, in order of case. `code` is its place among the categories, and `cell` is shared by one
    judge's repeats of one case. `steps` has each category's place on the scale.

    Each case stands for `counts` cases like it, each of some `mass`. A judge's repeats each have a `share` in it.
    """

    def __init__(self, case: Array, judge: Array, code: Array, steps: Array, plan: Plan) -> None:
        cell = case.astype(np.int64) * (judge.max() + 1) + judge
        order = np.argsort(cell, kind="stable")
        self.case, self.judge, self.code, self.steps = case[order], judge[order], code[order], steps
        self.counts, self.mass, self.weight = plan.counts, plan.case_weight, plan.mass
        self.cell = np.cumsum(np.diff(cell[order], prepend=-1) > 0) - 1
        self.share = 1 / np.bincount(self.cell)[self.cell]
        self.raters = self.per_case(self.share).round()
        self.paired = self.raters > 1

    def per_case(self, values: Array) -> Array:
        return np.bincount(self.case, values, len(self.counts))

    def disagreement(self, places: Array | None) -> Array:
        """In each case, the mean over pairs of judges: of whether they differ, or of the squared distance."""
        pairs = self.raters * (self.raters - 1)
        if places is None:
            own = self._matches(self.cell) if self.cell[-1] + 1 < len(self.cell) else self.raters
            return quotient(pairs - self._matches(self.case) + own, pairs, 0.0)
        value = places[self.code] - quotient(self.per_case(places[self.code] * self.share), self.raters)[self.case]
        of_cells = self.per_case(value * self.share * np.bincount(self.cell, value * self.share)[self.cell])
        return quotient(2 * ((self.raters - 1) * self.per_case(value**2 * self.share) + of_cells), pairs, 0.0)

    def _matches(self, group: Array) -> Array:
        alike = group.astype(np.int64) * len(self.steps) + self.code
        if alike.max() > 10 * len(alike):
            alike = np.unique(alike, return_inverse=True)[1]
        return self.per_case(self.share * np.bincount(alike, self.share)[alike])

    def mean(self, totals: Array, sizes: Array) -> Array:
        whole = self.weight @ sizes
        value = quotient(self.weight @ totals, whole)
        return np.r_[value, quotient(totals - value * sizes, whole)]

    def shares(self, parts: Array) -> Array:
        """The share of each category, where each rating counts for its part."""
        totals = np.bincount(self.code, parts * self.weight[self.case], len(self.steps))
        return quotient(totals, totals.sum())

    def by_chance(self, first: Array, second: Array, places: Array | None) -> Array:
        """The disagreement of two ratings of unrelated cases, drawn by these parts."""

        def seen_from(parts: Array, other: Array) -> Array:
            shares = self.shares(other)
            if places is None:
                distance = 1 - shares
            else:
                squares = (places - shares @ places) ** 2
                distance = squares + shares @ squares
            return self.mean(self.per_case(parts * distance[self.code]), self.per_case(parts))

        one = seen_from(first, second)
        return np.r_[one[0], one[1:] + (one if first is second else seen_from(second, first))[1:]]


def measures(codes: Codes, graded: bool, yes_no: bool) -> dict[str, Array]:
    """Cohen's kappa for two judges, on the cases that both rated; Fleiss's and Gwet's use every rating."""
    two, paired, evenly = codes.judge.max() == 1, codes.paired * 1.0, codes.share / codes.raters[codes.case]
    in_pairs = evenly * paired[codes.case]
    sides = [in_pairs * (codes.judge == each) for each in (0, 1)] if two else [evenly, evenly]
    seen = codes.mean(codes.disagreement(None), paired)
    found = {
        "agreement": np.r_[1 - seen[0], -seen[1:]],
        "kappa" if two else "fleiss": _beyond(seen, codes.by_chance(sides[0], sides[1], None)),
    }
    if graded:
        far = codes.mean(codes.disagreement(codes.steps), paired)
        found["weighted_kappa"] = _beyond(far, codes.by_chance(sides[0], sides[1], codes.steps))
    by_chance = quotient(codes.by_chance(evenly, evenly, None), len(codes.steps) - 1)
    found["ac1"] = _beyond(seen, np.r_[1 - by_chance[0], -by_chance[1:]])
    shares = codes.shares(parts := codes.share * paired[codes.case])
    places = shares.cumsum() - shares / 2 if graded else None
    apart = codes.mean(codes.disagreement(places) * (sizes := codes.raters * paired), sizes)
    found["alpha"] = _beyond(apart * (1 - 1 / (codes.counts @ sizes)), codes.by_chance(parts, parts, places))
    for name, code in zip(SHARES[1:], (1, 0)) if yes_no and two else ():
        found[name] = _beyond(seen, 2 * codes.mean(codes.per_case(in_pairs * (codes.code == code)), paired))
    return found


def _beyond(seen: Array, chance: Array) -> Array:
    if not chance[0] > TOLERANCE:
        return np.full(len(seen), np.nan)
    return np.r_[1 - seen[0] / chance[0], (seen[0] / chance[0] * chance[1:] - seen[1:]) / chance[0]]


class Kappas:
    """With the intervals that `KAPPAS` describes. The delta method alone fails where a kind of case is scarce."""

    def __init__(self, codes: Codes, plan: Plan, graded: bool, yes_no: bool) -> None:
        self.codes, self._plan, self.found = codes, plan, measures(codes, graded, yes_no)
        paired = codes.paired
        self._units = self._size = float(codes.weight @ paired) ** 2 / float((codes.weight * codes.mass) @ paired)
        if plan.clusters:
            clusters = plan.effective_size(paired)
            self._size /= max(self._design_effect(figure, self._units / clusters) for figure in self.found.values())
            self._units = min(self._units, clusters)

    def error(self, measure: str) -> float:
        figure, codes = self.found[measure], self.codes
        variance = float(codes.counts @ (codes.mass * figure[1:]) ** 2) * self._design_effect(figure, 1.0)
        return float(np.sqrt(variance * quotient(self._units, self._units - 1)))

    def figure(self, measure: str) -> Estimate:
        value = float(self.found[measure][0])
        if np.isnan(value) or self._units < 2 - TOLERANCE or len(self.codes.steps) < 2:
            return Estimate.with_error(value, np.nan)
        return Estimate.with_limits(value, partial(self._limits, measure, self.error(measure)))

    def _limits(self, measure: str, error: float, level: float) -> Array:
        value, middle = self.found[measure][0], 0.5 * (measure in SHARES)
        angle = np.arcsin(np.clip((value - middle) / (1 - middle), -1, 1))
        margin = t_quantile(level, max(self._units - 1, 1)) * error / (1 - middle) / np.cos(angle) * (error > TOLERANCE)
        ends = middle + (1 - middle) * np.sin(np.clip([angle - margin, angle + margin], -np.pi / 2, np.pi / 2))
        score, scarce = self._by_wilson(measure, level), self._scarce | (error <= TOLERANCE)
        wider = np.clip([min(ends[0], score[0]), max(ends[1], score[1])], 2 * middle - 1, 1)
        return np.where(scarce, wider, ends)

    @cached_property
    def _scarce(self) -> Array:
        """Whether few cases show a disagreement, and whether few show agreement on a rarer answer."""
        codes = self.codes
        rarer = codes.code != np.argmax(codes.shares(codes.share))
        kinds = codes.disagreement(None) > TOLERANCE, codes.per_case(codes.share * rarer) > 1 + TOLERANCE
        return np.array(kinds) @ codes.weight / (codes.weight @ codes.paired) * self._size < _FEW_CASES

    def _by_wilson(self, measure: str, level: float) -> Array:
        codes, agreement, value = self.codes, self.found["agreement"][0], self.found[measure][0]
        shares = codes.shares(codes.share * codes.paired[codes.case])
        if measure in SHARES[1:]:
            either = shares[int(measure == SHARES[1])] + (1 - agreement) / 2
            both = np.array(Wilson(value / (2 - value), self._size * either).limits(level))
            return 2 * both / (1 + both)
        pairs = self._size * np.average(codes.raters // 2, weights=codes.weight * codes.paired)
        by_chance = 1 - shares @ shares
        room = {"agreement": 1, "ac1": 1 - by_chance / (len(shares) - 1)}.get(measure, by_chance)
        return value + quotient(np.array(Wilson(agreement, pairs).limits(level)) - agreement, room, 0.0)

    def _design_effect(self, figure: Array, otherwise: float) -> float:
        return float(np.nan_to_num(self._plan.clustering(np.nan_to_num(figure[1:, None]))[0], nan=otherwise))
