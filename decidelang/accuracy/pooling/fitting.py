"""Fits the bivariate binomial model by maximum likelihood, and says how sure its spread between studies is.

With z1 and z2 standard normal, a study moves the logit of sens in each of its rows by `sd[0] * z1`, and that of spec by
`sd[1] * (cos(angle) * z1 + sin(angle) * z2)`. So an sd of 0 and a correlation of 1 or -1 are ordinary points.
The parameters are two coefficients for each term of the design, of which the first two are the means; then the two sds
and the angle.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.climbing import Summit, climb
from decidelang.stats.logistic import probability
from decidelang.stats.tails import normal_quantile

MEANS, COEFFICIENTS, SDS, ANGLE = slice(0, 2), slice(0, -3), slice(-3, -1), -1
FEWEST_FOR_CORRELATION = 4
GREATEST_SD = 5.0
ROUGH_NODES, MIDDLING_NODES, FINE_NODES = 7, 11, 25
_NO_SD = 2e-3
_GREATEST_LOGIT = 20.0
_SDS_TRIED = 24


class Likelihoods(NamedTuple):
    """At each point the log-likelihood, less its binomial coefficients, with its gradient and Hessian; and each study's
    `scores` (points, studies, 2) and `information` (points, studies, 2, 2) for the means."""

    height: Array
    slope: Array
    curve: Array
    scores: Array
    information: Array


def rough_logits(right: Array, total: Array) -> tuple[Array, Array]:
    """Logits that are finite at 0 and 1, and their variances."""
    hits, misses = right + 0.5, total - right + 0.5
    return np.log(hits / misses), 1 / hits + 1 / misses


class Review:
    """`right` and `total` are (studies, rows, 2): correct results and people, with the condition and without.

    A study's rows share its random effects, and an empty row counts for nothing. `design` is (studies, rows, terms),
    and its first term is 1. A side is `modelled` unless it has one study, or one kind of result, or is
    not among the `sides` to be fitted.
    """

    def __init__(self, right: Array, total: Array, design: Array, sides: Array | bool = True) -> None:
        self.right, self.total, self.design = right, total, design
        self.seen = total.sum(1) > 0
        self.studies = self.seen.sum(0)
        self.modelled = sides & (self.studies > 1) & right.any((0, 1)) & (right < total).any((0, 1))
        self.correlated = self.modelled.all() and self.seen.all(1).sum() >= FEWEST_FOR_CORRELATION

    def likelihoods(self, parameters: Array, nodes: int) -> Likelihoods:
        """At each row of `parameters`, by adaptive quadrature, laid out as (side, point, study, row, node)."""
        (count, size), design = parameters.shape, self.design
        fixed = design @ parameters[:, None, COEFFICIENTS].reshape(count, 1, -1, 2)
        sd, angle = parameters[:, SDS].T[..., None], parameters[:, ANGLE, None]
        cos, sin = np.cos(angle), np.sin(angle)
        fixed, right, total = (np.moveaxis(each, -1, 0) for each in (fixed, self.right[None], self.total[None]))
        z1, z2, log_weight = _nodes(fixed, sd[0], sd[1] * cos, sd[1] * sin, right, total, nodes)
        along, across = cos[..., None] * z1 + sin[..., None] * z2, cos[..., None] * z2 - sin[..., None] * z1
        logit = fixed[..., None] + (sd[..., None] * np.stack([z1, along]))[..., None, :]
        hits, people, chance = right[..., None], total[..., None], probability(logit)
        log_weight += (hits * logit - people * (np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))))).sum((0, 3))
        peak = log_weight.max(-1, keepdims=True)
        weight = np.exp(log_weight - peak)
        mass = weight.sum(-1, keepdims=True)
        weight /= mass
        residual, variance = hits - people * chance, people * chance * (1 - chance) * weight[:, :, None]

        terms, at_nodes = design.swapaxes(1, 2), np.empty((*z1.shape[:2], size, z1.shape[2]))
        moves = z1[:, :, None], np.stack([along, sd[1, ..., None] * across], 2)
        flat = design.reshape(-1, design.shape[2])
        curve, information = np.zeros((count, size, size)), np.zeros((*z1.shape[:2], 2, 2))
        for side, (move, random) in enumerate(zip(moves, (slice(-3, -2), slice(-2, None)))):
            own = slice(side, -3, 2)
            at_nodes[:, :, own] = terms @ residual[side]
            at_nodes[:, :, random] = move * residual[side].sum(2, keepdims=True)
            of_rows, of_nodes = variance[side].sum(3), variance[side].sum(2, keepdims=True)
            curve[:, own, own] = -(of_rows.reshape(count, 1, -1) * flat.T) @ flat
            curve[:, own, random] = -(terms @ (variance[side] @ move.swapaxes(2, 3))).sum(1)
            curve[:, random, own] = curve[:, own, random].swapaxes(1, 2)
            curve[:, random, random] = -((move * of_nodes) @ move.swapaxes(2, 3)).sum(1)
            information[..., side, side] = of_rows.sum(2)
        scores = at_nodes @ weight[..., None]
        centred = (at_nodes - scores) * np.sqrt(weight)[:, :, None]
        information -= centred[:, :, MEANS] @ centred[:, :, MEANS].swapaxes(2, 3)
        stacked = centred.swapaxes(1, 2).reshape(count, size, -1)
        curve += stacked @ stacked.swapaxes(1, 2)
        slope, turning = scores[..., 0].sum(1), (weight * residual[1].sum(2) * across).sum((1, 2))
        curve[:, -2, ANGLE] += turning
        curve[:, ANGLE, -2] += turning
        curve[:, ANGLE, ANGLE] -= sd[1, :, 0] * slope[:, -2]
        return Likelihoods((peak + np.log(mass)).sum((1, 2)), slope, curve, scores[:, :, MEANS, 0], information)

    def climbed(
        self, starts: Array, nodes: int, tolerance: float, held: Array | bool = False, least_sd: float = -GREATEST_SD
    ) -> Summit:
        """The maximum above each start, with the parameters that are `held`, or that mean nothing here, left alone."""

        def surface(at: Array, rows: Array) -> tuple[Array, Array, Array]:
            parts = chunks(len(at), 20 * (self.right.size + len(self.design) * at.shape[1]) * nodes**2)
            height, slope, curve = map(np.concatenate, zip(*(self.likelihoods(at[part], nodes)[:3] for part in parts)))
            return height, slope, curve

        logits = np.tile(self.modelled * _GREATEST_LOGIT, self.design.shape[2])
        turn = np.inf if self.correlated else 0
        low = np.where(held, starts, np.r_[-logits, self.modelled * least_sd, np.pi / 2 - turn])
        high = np.where(held, starts, np.r_[logits, self.modelled * GREATEST_SD, np.pi / 2 + turn])
        return climb(surface, starts, low, high, tolerance)


class Fit(Review):
    """A review at its likeliest `parameters`. `covariance` is the coefficients', from the information."""

    def __init__(self, right: Array, total: Array, design: Array, nodes: int, sides: Array | bool = True) -> None:
        super().__init__(right, total, design, sides)
        logits = rough_logits(right.sum(1), total.sum(1))[0]
        mean = np.average(logits, 0, self.seen)
        sd = np.sqrt(np.average((logits - mean) ** 2, 0, self.seen)).clip(0.2)
        starts = np.array([np.r_[mean, np.zeros(2 * design.shape[2] - 2), sd, angle] for angle in (2.3, 0.8)])
        rough = self.climbed(starts, ROUGH_NODES, 1e-4)
        (at,), (self.height,) = self.climbed(rough.at[[rough.height.argmax()]], nodes, 1e-11)

        self.correlation = np.cos(at[ANGLE]) * (-1 if at[SDS].prod() < 0 else 1)
        self.mean, self.sd = at[MEANS], np.abs(at[SDS]) * (np.abs(at[SDS]) > _NO_SD)
        self.parameters = np.r_[at[COEFFICIENTS], self.sd, np.arccos(self.correlation)]
        self.peak = self.likelihoods(self.parameters[None], nodes)
        free = np.ones(len(at), dtype=bool)
        free[SDS], free[ANGLE] = self.modelled & (self.sd < GREATEST_SD), self.correlated and self.sd.all()
        bends, directions = np.linalg.eigh(-self.peak.curve[0] * np.outer(free, free))
        self.covariance = ((directions / np.maximum(np.abs(bends), 1e-6)) @ directions.T)[COEFFICIENTS, COEFFICIENTS]

    def profile_limits(self, level: float) -> Array:
        """(3, 2): the profile-likelihood limits of the two sds and of the correlation."""
        held, start = np.eye(len(self.parameters), dtype=bool)[-3:].repeat(2, 0), np.tile(self.parameters, (6, 1))
        inside, outside = start[held], np.array([0, GREATEST_SD, 0, GREATEST_SD, np.pi, 0])
        top = self.likelihoods(self.parameters[None], ROUGH_NODES).height

        def excess(values: Array) -> Array:
            start[:, SDS], start[:, ANGLE] = start[:, SDS].clip(0.1), start[:, ANGLE].clip(0.2, np.pi - 0.2)
            start[held] = values
            at, height = self.climbed(start, ROUGH_NODES, 2e-3, held, least_sd=0)
            over = np.sqrt(2 * np.maximum(top - height, 0)) - normal_quantile(level)
            start[over < 1] = at[over < 1]
            return over

        under, over = np.full(6, -normal_quantile(level)), excess(outside)
        inside = np.where(over <= 0, outside, inside)
        for _ in range(6):
            found = excess(middle := (inside + outside) / 2)
            inside, under = np.where(found <= 0, (middle, found), (inside, under))
            outside, over = np.where(found > 0, (middle, found), (outside, over))
        ends = (inside - (outside - inside) * under / np.maximum(over - under, 1e-12)).reshape(3, 2)
        return np.vstack([ends[:2], np.cos(ends[2])])

    def new_study(self, side: int) -> tuple[Array, Array, Array]:
        """The posterior predictive distribution of a side's logit: the weights, means and sds of a mixture of normals.

        The sd between studies has Jeffreys' prior (Bodnar et al. 2017), and is integrated over a grid that is finest
        near its estimate, on the scale of the mean's error. At each point the mean is integrated by Laplace's method.
        """
        sd, error = self.sd[side], self.covariance[side, side] ** 0.5
        edges = np.linspace(np.arcsinh(-sd / error), np.arcsinh((GREATEST_SD - sd) / error), _SDS_TRIED + 1)
        steps = (edges[1:] + edges[:-1]) / 2
        sds = sd + error * np.sinh(steps)
        alone = Review(self.right[..., [side]] * [1, 0], self.total[..., [side]] * [1, 0], self.design)
        starts = np.array([[self.mean[side], 0, each, 0, 0] for each in sds])
        at, height = alone.climbed(starts, MIDDLING_NODES, 1e-2, held=np.arange(5) > 0)
        information = alone.likelihoods(at, MIDDLING_NODES).information[..., 0, 0].clip(1e-12)
        variance, prior = 1 / information.sum(1), sds * np.linalg.norm(information, axis=1)
        weights = np.exp(height - height.max()) * np.sqrt(variance) * prior * np.cosh(steps)
        return weights / weights.sum(), at[:, 0], np.sqrt(variance + sds**2)


def _nodes(fixed: Array, a: Array, b: Array, c: Array, right: Array, total: Array, nodes: int) -> tuple[Array, ...]:
    """Points around each study's likeliest (z1, z2), and their log weights. Its logits move by a z1 and b z1 + c z2."""

    def newton(residual: Array, variance: Array, z1: Array, z2: Array) -> tuple[Array, ...]:
        residual, variance = residual.sum(-1), variance.sum(-1)
        g1, g2 = a * residual[0] + b * residual[1] - z1, c * residual[1] - z2
        h12, h22 = b * c * variance[1], 1 + c * c * variance[1]
        h11 = 1 + a * a * variance[0] + b * b * variance[1] / h22
        step = (g1 - h12 / h22 * g2) / h11
        return step, (g2 - h12 * step) / h22, h11, h12, h22

    logits, variance = rough_logits(right, total)
    weight, origin = (total > 0) / variance, np.zeros(fixed.shape[1:3])
    z1, z2, *_ = newton(weight * (logits - fixed), weight, origin, origin)
    for _ in range(50):
        chance = probability(fixed + np.stack([a * z1, b * z1 + c * z2])[..., None])
        d1, d2, h11, h12, h22 = newton(right - total * chance, total * chance * (1 - chance), z1, z2)
        moved = np.maximum(np.abs(a * d1), np.abs(b * d1 + c * d2))
        z1, z2 = z1 + d1 / np.maximum(moved, 1), z2 + d2 / np.maximum(moved, 1)
        if moved.max() < 1e-7:
            break
    x1, x2, log_weight = _grid(nodes, nodes if c.any() else 1)
    off = x1 / np.sqrt(h11)[..., None]
    z1, z2 = z1[..., None] + off, z2[..., None] + x2 / np.sqrt(h22)[..., None] - (h12 / h22)[..., None] * off
    return z1, z2, log_weight - (z1 * z1 + z2 * z2 + np.log(h11 * h22)[..., None]) / 2


@cache
def _grid(first: int, second: int) -> tuple[Array, Array, Array]:
    """The corners of the square weigh nothing, and are left out."""
    (x, weight), (y, other) = map(np.polynomial.hermite_e.hermegauss, (first, second))
    x1, x2, both = np.repeat(x, second), np.tile(y, first), np.outer(weight, other).ravel() / (2 * np.pi)
    kept = x1 * x1 + x2 * x2 <= 1.1 * x[-1] ** 2
    return x1[kept], x2[kept], (np.log(both / both[kept].sum()) + (x1 * x1 + x2 * x2) / 2)[kept]
