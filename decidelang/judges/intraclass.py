"""Agreement in numbers: intraclass correlations, and the sources of noise.

A variance is held as its weights on the mean squares. A panel with gaps gets the mean squares that its REML variances
would give, so that one method of intervals serves both.
"""

import math
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from decidelang.core.errors import check_limit
from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import UNKNOWN, Estimate
from decidelang.engine.intervals import Scale, Student, bisected
from decidelang.engine.plan import Plan
from decidelang.judges.kappas import KRIPPENDORFF
from decidelang.judges.panel import Panel
from decidelang.stats.climbing import climb
from decidelang.stats.least_squares import quotient
from decidelang.stats.tails import f_quantile

_ENDLESS = 1e12
MAX_CROSSED = 1500
_DENSE_UP_TO = 1_000_000
_STEP, _FURTHEST = 3e-4, np.array(18.0)
# Ratings with no noise, such as copied rows, would send the ratios to infinity. They are given this share of it.
_TRACE = 1e-7
INTRACLASS = paragraph(
    "Agreement",
    "Intraclass correlations are Shrout and Fleiss's, from the analysis of variance or, with gaps, from variance"
    " components by restricted maximum likelihood. The k of a mean rating is the harmonic mean of the judges a case."
    " Intervals are by the modified large-sample method, which for ICC(1) and ICC(3) is the F interval; that of ICC(2)"
    " allows for new judges as well as new cases. They take the ratings to be normal. Krippendorff's alpha has a"
    " jackknife interval over cases, on the logarithm of the ratio of mean squares.",
    "Shrout PE, Fleiss JL (1979). Intraclass correlations: uses in assessing rater reliability."
    " Psychological Bulletin 86, 420-428.",
    "Cappelleri JC, Ting N (2003). A modified large-sample approach to approximate interval estimation for a"
    " particular intraclass correlation coefficient. Statistics in Medicine 22, 1861-1877.",
    KRIPPENDORFF,
    "Hughes J (2024). Toward improved inference for Krippendorff's Alpha agreement coefficient. Journal of"
    " Statistical Planning and Inference 233, 106170.",
)
CRONBACH = Method(
    "Items of a scale",
    "Cronbach's alpha is the consistency ICC of the items' mean, and its interval is from the same F distribution.",
    ("Cronbach LJ (1951). Coefficient alpha and the internal structure of tests. Psychometrika 16, 297-334.",),
)


class MeanSquares(NamedTuple):
    values: Array
    df: Array

    def lowest_ratio(self, top: Array, bottom: Array, level: float) -> float:
        """Of one weighted sum over another, where that lies within 1 of 0. With two squares it is the F interval's."""
        ratio = float(top @ self.values / (bottom @ self.values))
        return bisected(lambda tried: self.lowest(top - tried * bottom, level) <= 0, ratio, min(ratio, -1.0))

    def lowest(self, weights: Array, level: float) -> float:
        """The lower limit of the weighted sum of their expectations. The upper is less that of the sum's negative."""
        terms, df, tail = (weights * self.values).tolist(), self.df.tolist(), (1 - level) / 2
        rising, falling = ([at for at, term in enumerate(terms) if sign * term > 0] for sign in (1, -1))
        slack = {at: 1 - 1 / f_quantile(1 - tail, df[at], _ENDLESS) for at in rising}
        slack |= {at: 1 / f_quantile(tail, df[at], _ENDLESS) - 1 for at in falling}
        variance = sum((share * terms[at]) ** 2 for at, share in slack.items())
        for up, down in product(rising, falling):
            f = f_quantile(1 - tail, df[up], df[down])
            variance -= ((f - 1) ** 2 - (slack[up] * f) ** 2 - slack[down] ** 2) / f * terms[up] * terms[down]
        return sum(terms) - math.sqrt(max(variance, 0))


class Variances(NamedTuple):
    squares: MeanSquares
    cases: Array
    noise: dict[str, Array]

    def reliability(self, overlooked: str = "") -> Estimate:
        """Of one rating, with one source of noise perhaps overlooked."""
        whole = self.cases + sum(weights for source, weights in self.noise.items() if source != overlooked)
        if not whole @ self.squares.values > TOLERANCE * self.squares.values.max():
            return UNKNOWN
        single = float(self.cases @ self.squares.values / (whole @ self.squares.values))
        limit = cache(lambda sign, level: sign * self.squares.lowest_ratio(sign * self.cases, whole, level))
        return Estimate.with_limits(single, lambda level: (limit(1, level), limit(-1, level)))

    def deviation(self, weights: Array) -> Estimate:
        """The standard deviation of one source."""
        value, lowest = max(float(weights @ self.squares.values), 0) ** 0.5, self.squares.lowest
        return Estimate.with_limits(value, lambda at: (max(s * lowest(s * weights, at), 0) ** 0.5 for s in (1, -1)))


def of_mean(single: Estimate, judges: float) -> Estimate:
    """Spearman and Brown's formula. It falls without end below 0, so a limit stops at -1 or at the estimate."""

    def stepped_up(reliability: Array) -> Array:
        return quotient(judges * reliability, 1 + (judges - 1) * reliability)

    value = float(stepped_up(np.array(single.value)))
    return Estimate.with_limits(value, lambda level: np.fmax(stepped_up(np.array(single.limits(level))), -1))


def interval_alpha(panel: Panel, plan: Plan) -> Estimate:
    """Krippendorff's, where a judge's repeats of a case share that judge's part in it. Clusters are left out whole."""
    sizes, deviations = np.bincount(panel.case), panel.rating - panel.rating.mean()
    within = panel.per_case((panel.rating - panel.composite.rating[panel.case]) ** 2) * quotient(sizes, sizes - 1, 0.0)
    parts = sizes, within, *map(panel.per_case, (panel.within / panel.replicates, deviations, deviations**2))
    unit = (np.arange(len(sizes)) if plan.people is None else plan.people)[sizes > 1]
    sums = np.array([np.bincount(unit, part[sizes > 1]) for part in parts])[:, np.bincount(unit) > 0]
    n, seen, own, total, squares = sums.sum(1, keepdims=True) - np.pad(sums, ((0, 0), (1, 0)))
    spread = quotient(squares - quotient(total**2, n), n - 1) * n + own
    alpha = 1 - quotient(seen + own, spread * (spread > TOLERANCE * spread[0]))
    judges, df = sizes[sizes > 1].mean(), sums.shape[1] - 1
    moved = (scale := Scale(-1 / (judges - 1), 1, True)).forward(alpha[1:])
    if not np.isfinite(moved).all():
        scale, moved = scale.plain, alpha[1:]
    error = math.sqrt(df * moved.var()) / scale.slope(alpha[0])
    return Estimate(float(alpha[0]), (Student(float(alpha[0]), error, df, scale),))


def between_and_within(panel: Panel, plan: Plan) -> Variances:
    """With no account of who the judge is."""
    sizes, cells, repeats = np.bincount(panel.case), len(panel.rating), float((panel.replicates - 1).sum())
    df = np.array([len(sizes) - 1, cells - len(sizes), max(repeats, 1)])
    means, size = panel.composite.rating, (cells - sizes @ sizes / cells) / df[0]
    between, within = sizes * (means - panel.rating.mean()) ** 2, (panel.rating - means[panel.case]) ** 2
    parts = between, panel.per_case(within), panel.per_case(panel.within)
    values = np.array([part.sum() for part in parts]) / df
    if np.ptp(sizes) and values[1]:
        # The judges' ratings of a case are as one judge's replicates.
        (ratio,), rest = Crossed(replace(panel.composite, replicates=sizes, within=parts[1])).best_ratios([sizes.max()])
        values[:2] = (size * ratio + 1) * rest, rest
    noise = {"level + pattern": np.array([0, 1, -(1 / panel.replicates).mean()])}
    noise |= {"occasion": np.array([0, 0, 1.0])} if repeats else {}
    return Variances(MeanSquares(values, _allowing_for(plan, df, parts)), np.array([1, -1, 0]) / size, noise)


def crossed(panel: Panel, plan: Plan) -> Variances | None:
    """None where too few judges have two cases in common to tell a judge's level from the rest."""
    cells, cases, judges = len(panel.rating), len(panel.cases), panel.judges
    balanced = panel.complete and not np.ptp(panel.replicates)
    design = None if balanced else Crossed(panel)
    islands, repeats = design.islands if design else 1, float((panel.replicates - 1).sum())
    df = np.array([cases - islands, judges - islands, cells - cases - judges + islands, repeats], dtype=float)
    if df[:3].min() < 1:
        return None
    share = float((1 / panel.replicates).mean())
    expected = np.array([[(cells - judges) / df[0], 0, 1, share], [0, (cells - cases) / df[1], 1, share]])
    expected = np.vstack([expected, [0, 0, 1, share], [0, 0, 0, 1]])
    means = panel.per_case(panel.deviations) / np.bincount(panel.case)
    parts = np.bincount(panel.case) * means**2, panel.per_case((panel.deviations - means[panel.case]) ** 2)
    fewer = _allowing_for(plan, df[[0, 2, 3]], (*parts, panel.per_case(panel.within)))
    if design:
        variances = design.variances()
        expected[1, 1] *= fewer[1] / df[2]
        values = expected @ (variances if repeats else variances[[0, 1, 3, 2]])
    else:
        sums = parts[0].sum(), cases * judges * panel.means.var(), parts[1].sum(), panel.within.sum()
        values = np.array(sums) / np.maximum(df, 1)
    df[[0, 2, 3]] = fewer
    of_cases, level, pattern, occasion = np.linalg.inv(expected)
    noise = {"level": level, "pattern": pattern} | ({"occasion": occasion} if repeats else {})
    return Variances(MeanSquares(values, df), of_cases, noise)


def _allowing_for(plan: Plan, df: Array, parts: tuple[Array, ...]) -> Array:
    """Degrees of freedom, fewer by as much as a cluster's cases are alike in their parts of each sum of squares."""
    if plan.clusters is None:
        return df
    cases, clusters = len(plan.counts), max(plan.clusters, 2)
    effects = np.nan_to_num(plan.clustering(np.column_stack(parts)) * clusters / (clusters - 1), nan=1)
    return np.maximum(df * (np.maximum(cases / effects, clusters) - 1) / (cases - 1), 1)


class Crossed:
    """REML for cases and judges. The more numerous are eliminated in closed form, which leaves the smaller system."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.swapped = panel, panel.judges > len(panel.cases)
        self.many, self.few = (panel.judge, panel.case) if self.swapped else (panel.case, panel.judge)
        self.shape = max(panel.judges, len(panel.cases)), min(panel.judges, len(panel.cases))
        things, remedy = "cases" if self.swapped else "judges", 'Keep fewer with `where`, or add `scale "grades"`.'
        check_limit(self.shape[1], MAX_CROSSED, things, remedy, "on the fewer of judges and cases, with gaps")
        self.rating = panel.rating - panel.rating.mean()

    @property
    def islands(self) -> int:
        """How many sets of judges have no case in common with the rest."""
        system = self._reduced(np.ones(len(self.many)), 1 / np.bincount(self.many))
        return int((np.linalg.eigvalsh(system) < 1e-9 * max(system.max(), 1)).sum())

    def variances(self) -> Array:
        """Of cases, of judges, of their interplay (0 without replicates), and of the rest."""
        repeats = self.panel.replicates
        sizes = [np.bincount(each, repeats).max() for each in (self.many, self.few)]
        (many, few, *interplay), rest = self.best_ratios([*sizes, repeats.max()] if repeats.max() > 1 else sizes)
        crossed = np.array([few, many] if self.swapped else [many, few]) * (1 + sum(interplay))
        found = np.array([*crossed, sum(interplay), 1]) * rest
        return found * (found > 10 * _TRACE * found.sum())

    def _reduced(self, weight: Array, shrink: Array) -> Array:
        entries = weight * np.sqrt(shrink)[self.many]
        if self.shape[0] * self.shape[1] <= max(_DENSE_UP_TO, 10 * len(weight)):
            table = np.zeros(self.shape)
            table[self.many, self.few] = entries
        else:
            from scipy.sparse import csr_array

            table = csr_array((entries, (self.many, self.few)), self.shape)
        return np.diag(np.bincount(self.few, weight)) - table.T @ table

    def _deviance(self, many: float, few: float = 0.0, interplay: float = 0.0) -> tuple[float, float]:
        """With the variance of the rest, at this ratio of the interplay to it, and of the others to those two."""
        many, few = many * (1 + interplay), few * (1 + interplay)
        weight = 1 / (interplay + 1 / self.panel.replicates)
        totals = np.bincount(self.many, weight)
        shrink = many / (1 + many * totals)
        columns = [np.ones(len(weight)), self.rating]
        rests = [weight * (each - (shrink * np.bincount(self.many, weight * each))[self.many]) for each in columns]
        sums = np.column_stack([np.bincount(self.few, rest) for rest in rests])
        system = self._reduced(weight, shrink) * few
        system.flat[:: len(system) + 1] += 1
        products = np.array([[column @ rest for rest in rests] for column in columns])
        # One factorisation of the bordered system gives both determinants and the residual sum of squares.
        bordered = np.block([[system, np.sqrt(few) * sums], [np.sqrt(few) * sums.T, products]])
        bordered[-1, -1] += self.panel.within.sum() + _TRACE * (self.rating @ self.rating)
        try:
            *pivots, squares = np.diag(np.linalg.cholesky(bordered)) ** 2
        except np.linalg.LinAlgError:
            return np.nan, np.nan
        df = self.panel.replicates.sum() - 1
        log_determinant = np.log(pivots).sum() + np.log1p(many * totals).sum() - np.log(weight).sum()
        return float(log_determinant + df * np.log(squares)), float(squares / df)

    def best_ratios(self, sizes: list[int]) -> tuple[Array, float]:
        """Those of least deviance, and the variance that comes with them. Each is sought as the logarithm of
        1 + size * ratio, which is about that of a mean square, where so many ratings share an effect."""
        nudges, (one, other) = np.eye(len(sizes)) * _STEP, np.triu_indices(len(sizes), 1)

        def at(points: Array) -> Array:
            return np.array([-self._deviance(*ratios)[0] for ratios in np.expm1(2 * points) / sizes])

        def surface(points: Array, _: Array) -> tuple[Array, Array, Array]:
            """By differences around a centre that keeps them within the bounds."""
            centre = points.clip(_STEP)
            here, up, down = at(centre), at(centre + nudges), at(centre - nudges)
            curve, both = np.diag(up + down - 2 * here), at(centre + nudges[one] + nudges[other])
            curve[one, other] = curve[other, one] = both - up[one] - up[other] + here
            slope = (up - down) / 2 / _STEP + (points - centre) @ (curve := curve / _STEP**2)
            return here if (points == centre).all() else at(points), np.nan_to_num(slope), np.nan_to_num(curve)[None]

        ratios = np.expm1(2 * climb(surface, np.log1p([sizes]) / 2, np.array(0.0), _FURTHEST).at[0]) / sizes
        return ratios, self._deviance(*ratios)[1]
