"""Fits the bivariate binomial model by maximum likelihood, and says how sure its figures are."""

from typing import NamedTuple

import numpy as np

from decidelang.accuracy.pooling.likelihood import ANGLE, MEANS, SDS, rough_logits, terms
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.climbing import Summit, climb
from decidelang.stats.tails import normal_quantile

FEWEST_FOR_CORRELATION = 4
GREATEST_SD = 5.0
_NO_SD = 2e-3
_GREATEST_LOGIT = 20.0
_ROUGH_NODES, _FINE_NODES = 7, 25


class Reviews(NamedTuple):
    """(reviews, studies, 2): correct results and people, first among those with the condition, then those without."""

    right: Array
    total: Array

    @property
    def studies(self) -> Array:
        """(reviews, 2): how many studies have people on each side."""
        return (self.total > 0).sum(1)

    @property
    def modelled(self) -> Array:
        """(reviews, 2): whether a side can show how studies vary. It cannot with one study, or one kind of result."""
        right = self.right.sum(1)
        return (self.studies > 1) & (right > 0) & (right < self.total.sum(1))

    @property
    def correlated(self) -> Array:
        return self.modelled.all(1) & ((self.total > 0).all(2).sum(1) >= FEWEST_FOR_CORRELATION)

    def bounds(self) -> tuple[Array, Array]:
        furthest = np.hstack(
            [self.modelled * _GREATEST_LOGIT, self.modelled * GREATEST_SD, self.correlated[:, None] * 99]
        )
        middle = np.array([0, 0, 0, 0, np.pi / 2])
        return middle - furthest, middle + furthest

    def climbed(self, review: Array, start: Array, low: Array, high: Array, nodes: int, tolerance: float) -> Summit:
        """From each start, for the review that it belongs to."""

        def surface(parameters: Array, rows: Array) -> tuple[Array, Array, Array]:
            found = []
            for part in chunks(len(rows), 200 * self.right.shape[1] * nodes**2):
                these = review[rows[part]]
                each = terms(parameters[part], self.right[these], self.total[these], nodes)
                found.append([term.sum(1) for term in each])
            height, slope, curve = map(np.concatenate, zip(*found))
            return height, slope, curve

        return climb(surface, start, low, high, tolerance)


class Fits(NamedTuple):
    """A row a review. `covariance` is the means', from the information; `scatter` is Hartung and Knapp's factor, by
    which the studies' own spread would multiply their variances. Sides that are not `modelled` mean nothing."""

    parameters: Array
    height: Array
    covariance: Array
    scatter: Array

    @property
    def mean(self) -> Array:
        return self.parameters[:, MEANS]

    @property
    def sd(self) -> Array:
        return self.parameters[:, SDS]

    @property
    def correlation(self) -> Array:
        return np.cos(self.parameters[:, ANGLE])


def fit(reviews: Reviews, nodes: int = _FINE_NODES) -> Fits:
    count, (low, high) = len(reviews.right), reviews.bounds()
    logits, seen = rough_logits(*reviews)[0], reviews.total > 0
    mean = (logits * seen).sum(1) / reviews.studies
    sd = np.sqrt(((logits - mean[:, None]) ** 2 * seen).sum(1) / reviews.studies).clip(0.2)
    starts = np.vstack([np.column_stack([mean, sd, np.full(count, angle)]) for angle in (2.3, 0.8)])
    each, twice = np.arange(count), np.tile(np.arange(count), 2)
    rough = reviews.climbed(twice, starts, low[twice], high[twice], _ROUGH_NODES, 1e-4)
    best = rough.at[each + count * rough.height.reshape(2, count).argmax(0)]
    at, height = reviews.climbed(each, best, low, high, nodes, 1e-11)

    sd = at[:, SDS]
    at[:, ANGLE] = np.arccos(np.cos(at[:, ANGLE]) * np.where(sd.prod(1) < 0, -1, 1))
    at[:, SDS] = np.abs(sd) * (np.abs(sd) > _NO_SD)
    return Fits(at, height, *_uncertainty(reviews, at, (low < high) & (np.abs(at) < high), nodes))


def _uncertainty(reviews: Reviews, at: Array, free: Array, nodes: int) -> tuple[Array, Array]:
    _, slope, curve = terms(at, *reviews, nodes)
    free[:, MEANS] = True
    free[:, ANGLE] &= at[:, SDS].all(1)
    bends, directions = np.linalg.eigh(-curve.sum(1) * (free[:, None] & free[:, :, None]))
    covariance = (directions / np.maximum(np.abs(bends), 1e-6)[:, None]) @ directions.swapaxes(1, 2)

    information = -curve[..., MEANS, MEANS]
    pull = np.linalg.pinv(information.sum(1))[:, None]
    influence = (pull @ slope[..., MEANS, None])[..., 0]
    expected = np.diagonal(pull @ information @ pull, axis1=2, axis2=3)
    standardised = influence**2 / np.maximum(expected, 1e-12) * (reviews.total > 0)
    scatter = standardised.sum(1) / np.maximum(reviews.studies - 1, 1)
    return covariance[:, MEANS, MEANS], scatter


def profile_intervals(review: Reviews, fitted: Fits, level: float) -> Array:
    """(3, 2), for one review: the profile-likelihood limits of the two sds and of the correlation."""
    low, high = (np.repeat(bound, 6, 0) for bound in review.bounds())
    low[:, SDS] = 0
    rows, held, own = np.arange(6), np.repeat([2, 3, ANGLE], 2), np.zeros(6, dtype=int)
    start = np.repeat(fitted.parameters, 6, 0)
    inside, outside = start[rows, held], np.array([0, GREATEST_SD, 0, GREATEST_SD, np.pi, 0])
    top = terms(fitted.parameters, *review, _ROUGH_NODES).height.sum()

    def excess(values: Array) -> Array:
        low[rows, held] = high[rows, held] = values
        start[:, SDS], start[:, ANGLE] = start[:, SDS].clip(0.1), start[:, ANGLE].clip(0.2, np.pi - 0.2)
        at, height = review.climbed(own, start, low, high, _ROUGH_NODES, 2e-3)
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
