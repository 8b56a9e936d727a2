"""The bivariate binomial model's likelihood, by adaptive Gauss-Hermite quadrature, for many reviews at once.

With z1 and z2 standard normal, a study's logit of sens is `mean[0] + sd[0] * z1`, and its logit of spec is
`mean[1] + sd[1] * (cos(angle) * z1 + sin(angle) * z2)`. So an sd of 0 and a correlation of 1 or -1 are ordinary points.
The five parameters are the two means, the two sds and the angle.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.logistic import probability

MEANS, SDS, ANGLE = slice(0, 2), slice(2, 4), 4


class StudyLikelihoods(NamedTuple):
    """(reviews, studies, ...): each study's log-likelihood, less its binomial coefficients, and its derivatives."""

    height: Array
    slope: Array
    curve: Array


def rough_logits(right: Array, total: Array) -> tuple[Array, Array]:
    """Logits that are finite at 0 and 1, and their variances."""
    hits, misses = right + 0.5, total - right + 0.5
    return np.log(hits / misses), 1 / hits + 1 / misses


def terms(parameters: Array, right: Array, total: Array, nodes: int) -> StudyLikelihoods:
    """`right` and `total` are (reviews, studies, 2): correct results and people, with the condition and without."""
    mean, sd, angle = parameters[:, None, MEANS], parameters[:, None, SDS], parameters[:, None, ANGLE]
    cos, sin = np.cos(angle), np.sin(angle)
    z1, z2, log_weight = _nodes(mean, sd[..., 0], sd[..., 1] * cos, sd[..., 1] * sin, right, total, nodes)
    along, across = cos[..., None] * z1 + sin[..., None] * z2, cos[..., None] * z2 - sin[..., None] * z1
    residuals, variances = [], []
    for side, z in enumerate((z1, along)):
        logit = mean[..., side, None] + sd[..., side, None] * z
        hits, people, chance = right[..., side, None], total[..., side, None], probability(logit)
        log_weight += hits * logit - people * (np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))))
        residuals.append(hits - people * chance)
        variances.append(people * chance * (1 - chance))
    peak = log_weight.max(-1, keepdims=True)
    weight = np.exp(log_weight - peak)
    mass = weight.sum(-1, keepdims=True)
    weight /= mass

    ones, side_of = np.ones_like(z1), np.array([0, 1, 0, 1, 1])
    moves = np.stack([ones, ones, z1, along, sd[..., 1, None] * across], -2)
    scores = moves * np.stack([residuals[side] for side in side_of], -2)
    slope = scores @ weight[..., None]
    scores -= slope
    curve = (scores * weight[..., None, :]) @ scores.swapaxes(-1, -2)
    bent = moves * np.stack([(variances[side] * weight) for side in side_of], -2)
    curve -= bent @ moves.swapaxes(-1, -2) * (side_of[:, None] == side_of)
    turning = (weight * residuals[1] * across).sum(-1)
    curve[..., 3, ANGLE] += turning
    curve[..., ANGLE, 3] += turning
    curve[..., ANGLE, ANGLE] -= sd[..., 1] * slope[..., 3, 0]
    return StudyLikelihoods((peak + np.log(mass))[..., 0], slope[..., 0], curve)


def _nodes(mean: Array, a: Array, b: Array, c: Array, right: Array, total: Array, nodes: int) -> tuple[Array, ...]:
    """Points around each study's likeliest (z1, z2), and their log weights. Its logits move by a z1 and b z1 + c z2."""

    def newton(residual: Array, variance: Array, z1: Array, z2: Array) -> tuple[Array, ...]:
        g1, g2 = a * residual[..., 0] + b * residual[..., 1] - z1, c * residual[..., 1] - z2
        h12, h22 = b * c * variance[..., 1], 1 + c * c * variance[..., 1]
        h11 = 1 + a * a * variance[..., 0] + b * b * variance[..., 1] / h22
        step = (g1 - h12 / h22 * g2) / h11
        return step, (g2 - h12 * step) / h22, h11, h12, h22

    logits, variance = rough_logits(right, total)
    weight, origin = (total > 0) / variance, np.zeros(right.shape[:2])
    z1, z2, *_ = newton(weight * (logits - mean), weight, origin, origin)
    for _ in range(50):
        chance = probability(mean + np.stack([a * z1, b * z1 + c * z2], -1))
        d1, d2, h11, h12, h22 = newton(right - total * chance, total * chance * (1 - chance), z1, z2)
        moved = np.maximum(np.abs(a * d1), np.abs(b * d1 + c * d2))
        z1, z2 = z1 + d1 / np.maximum(moved, 1), z2 + d2 / np.maximum(moved, 1)
        if moved.max() < 1e-7:
            break
    x1, x2, log_weight = _grid(nodes)
    off = x1 / np.sqrt(h11)[..., None]
    z1, z2 = z1[..., None] + off, z2[..., None] + x2 / np.sqrt(h22)[..., None] - (h12 / h22)[..., None] * off
    return z1, z2, log_weight - (z1 * z1 + z2 * z2 + np.log(h11 * h22)[..., None]) / 2


@cache
def _grid(nodes: int) -> tuple[Array, Array, Array]:
    """The corners of the square weigh nothing, and are left out."""
    x, weight = np.polynomial.hermite_e.hermegauss(nodes)
    x1, x2, both = np.repeat(x, nodes), np.tile(x, nodes), np.outer(weight, weight).ravel() / (2 * np.pi)
    kept = x1 * x1 + x2 * x2 <= 1.1 * x[-1] ** 2
    return x1[kept], x2[kept], (np.log(both / both[kept].sum()) + (x1 * x1 + x2 * x2) / 2)[kept]
