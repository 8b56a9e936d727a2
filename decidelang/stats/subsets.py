"""Beam searches for the few predictors that do best together (as in FasterRisk: Liu et al. 2022)."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.logistic import deviance, probability

_BEAM, _BEAM_OF_SUMS = 5, 50
_RIDGE, _MOST_STEPS, _SETTLED, _LONGEST_STEP = 0.01, 8, 0.01, 2.0


def best_terms(
    columns: Array, aim: Array, weight: Array, yes_no: bool, groups: Sequence[list[int]], size: int
) -> Array:
    """Marks the columns of so many `groups`, whose regression has the least deviance.

    Each set in the beam is fitted, and the score test of each further group says which larger sets to fit next.
    """
    rows = np.vstack([np.ones(len(aim)), _standard(columns, weight).T])
    squares, terms = rows**2, [np.add(own, 1) for own in groups]
    aim = aim if yes_no else _standard(aim[:, None], weight)[:, 0]
    firsts, wide = [own[0] for own in terms], [n for n, own in enumerate(terms) if len(own) > 1]
    beam: dict[frozenset[int], Array] = {frozenset(): np.zeros(len(rows))}
    for length in range(size + 1):
        offers, fitted = [], {}
        for chosen, start in beam.items():
            used = np.concatenate([[0], *(terms[n] for n in sorted(chosen))])
            start[used], fitted[chosen], residual, variance = _fit(rows[used], aim, weight, yes_no, start[used])
            if length == size:
                continue
            overlap = (rows[used] * variance) @ rows.T
            solved = np.linalg.solve(overlap[:, used] + _RIDGE * np.eye(len(used)), overlap)
            score = rows @ residual
            gains = (score**2 / (squares @ variance - (overlap * solved).sum(0) + _RIDGE))[firsts]
            for n in wide:
                own = terms[n]
                left = (rows[own] * variance) @ rows[own].T - overlap[:, own].T @ solved[:, own]
                gains[n] = score[own] @ np.linalg.solve(left + _RIDGE * np.eye(len(own)), score[own])
            best = [n for n in np.argsort(-gains.round(6), kind="stable").tolist() if n not in chosen][:_BEAM]
            offers += [(round(fitted[chosen] - gains[n], 6), chosen | {n}, start) for n in best]
        beam = {}
        for _, chosen, start in sorted(offers, key=lambda offer: offer[0]):
            if len(beam) < _BEAM:
                beam.setdefault(chosen, start.copy())
    winner = min(fitted, key=lambda chosen: round(fitted[chosen], 6))
    return np.isin(np.arange(columns.shape[1]), [term for n in winner for term in groups[n]])


def _fit(rows: Array, aim: Array, weight: Array, yes_no: bool, weights: Array) -> tuple[Array, float, Array, Array]:
    """From some `weights`, Newton's best; their deviance; and each case's weighted residual and variance."""
    for _ in range(_MOST_STEPS):
        linear = weights @ rows
        expected = probability(linear) if yes_no else linear
        residual, variance = weight * (aim - expected), weight * expected * (1 - expected) if yes_no else weight
        gradient = rows @ residual - _RIDGE * weights
        step = np.linalg.solve((rows * variance) @ rows.T + _RIDGE * np.eye(len(rows)), gradient)
        if step @ gradient < _SETTLED:
            break
        weights = weights + step / max(1, np.abs(step).max() / _LONGEST_STEP)
    misfit = deviance(linear, weight * aim, weight * (1 - aim)) if yes_no else residual @ (aim - linear)
    return weights, float(misfit - step @ gradient), residual, variance


def best_sum(columns: Array, aim: Array, weight: Array, size: int) -> Array:
    """Marks so many columns, whose plain sum correlates most with the aim, in either direction."""
    covariance = np.cov(aim, columns.T, aweights=weight, ddof=0)
    with_aim, among = covariance[0, 1:], covariance[1:, 1:]
    beam = np.full((1, len(among)), size == len(among))
    for _ in range(size - int(beam.sum())):
        shared = beam @ among
        variance = (shared * beam).sum(1, keepdims=True) + 2 * shared + np.diagonal(among)
        explained = ((beam @ with_aim)[:, None] + with_aim) ** 2 / (variance * covariance[0, 0]).clip(1e-12)
        order = np.argsort(-np.where(beam, -1, explained).round(12), axis=None, kind="stable")
        sets, further = np.divmod(order[: min(np.count_nonzero(~beam), 4 * _BEAM_OF_SUMS)], len(among))
        larger = beam[sets] | (further[:, None] == np.arange(len(among)))
        beam = np.array([*{each.tobytes(): each for each in larger}.values()][:_BEAM_OF_SUMS])
    return beam[0]


def _standard(columns: Array, weight: Array) -> Array:
    deviations = columns - weight @ columns / weight.sum()
    sds = np.sqrt(weight @ deviations**2 / weight.sum())
    return deviations / np.where(sds > 1e-12 * np.abs(columns[0]), sds, np.inf)
