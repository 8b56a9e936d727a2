"""The bivariate binomial model's likelihood, by adaptive Gauss-Hermite quadrature, at many points at once.

With z1 and z2 standard normal, a study moves the logit of sens in each of its rows by `sd[0] * z1`, and that of spec by
`sd[1] * (cos(angle) * z1 + sin(angle) * z2)`. So an sd of 0 and a correlation of 1 or -1 are ordinary points.
The parameters are two coefficients for each term of the design, of which the first two are the means; then the two sds
and the angle.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.logistic import probability

MEANS, COEFFICIENTS, SDS, ANGLE = slice(0, 2), slice(0, -3), slice(-3, -1), -1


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


def likelihoods(parameters: Array, right: Array, total: Array, design: Array, nodes: int) -> Likelihoods:
    """Of a `Review`'s arrays, at each row of `parameters`. The work is laid out as (side, point, study, row, node)."""
    count, size = parameters.shape
    fixed = design @ parameters[:, None, COEFFICIENTS].reshape(count, 1, -1, 2)
    sd, angle = parameters[:, SDS].T[..., None], parameters[:, ANGLE, None]
    cos, sin = np.cos(angle), np.sin(angle)
    fixed, right, total = (np.moveaxis(each, -1, 0) for each in (fixed, right[None], total[None]))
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
