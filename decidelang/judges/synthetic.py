"""A simulated panel with known parts."""

from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.stats.least_squares import Design

CUE_CORRELATION = 0.3
COMMON_POLICY = 0.9
SCATTER_SHARE = 0.22


class Recipe(NamedTuple):
    """The defaults have the shape and the size of effects of the MMPI study that Ganzach reanalysed."""

    judges: int = 29
    cases: int = 861
    cues: int = 11
    replicates: int = 1
    linear: float = 0.58
    communal: float = 0.14
    idiosyncratic: float = 0.1
    validity: float = 0.33
    residual_validity: float = 0.12

    @property
    def error(self) -> float:
        return max(1 - self.linear - self.communal - self.idiosyncratic, 0.0)

    @property
    def scatter_sets(self) -> list[range]:
        half = self.cues // 2
        return [range(half), range(half, self.cues)] if half > 1 else [range(self.cues)]


class SimulatedPanel(NamedTuple):
    """`ratings` is (judges, cases, replicates)."""

    cues: Array
    criterion: Array
    ratings: Array


def simulated(recipe: Recipe, seed: int) -> SimulatedPanel:
    """The parts that judges share have their planted sizes exactly in this sample; each judge's own noise is free."""
    normal, cases = np.random.default_rng(seed).standard_normal, recipe.cases
    cues = CUE_CORRELATION**0.5 * normal((cases, 1)) + (1 - CUE_CORRELATION) ** 0.5 * normal((cases, recipe.cues))
    cues = _standard(cues)

    policy = _standard(cues @ np.linspace(2, 1, recipe.cues)[:, None])
    quirks = _apart(cues @ normal((recipe.cues, recipe.judges)), policy)
    linear = _mixed(policy, quirks, COMMON_POLICY)

    cue_sds = np.sum([cues[:, columns].std(1, ddof=1, keepdims=True) for columns in recipe.scatter_sets], axis=0)
    scatter = _apart(cue_sds, cues)
    communal = _mixed(scatter, _apart(normal((cases, 1)), cues, scatter), SCATTER_SHARE)

    unknown = max(1 - recipe.validity**2 - recipe.residual_validity**2, 0.0) ** 0.5
    criterion = recipe.validity * policy + recipe.residual_validity * communal
    criterion += unknown * _apart(normal((cases, 1)), cues, communal)

    stable = recipe.linear**0.5 * linear + recipe.communal**0.5 * communal
    stable += recipe.idiosyncratic**0.5 * normal((cases, recipe.judges))
    ratings = stable.T[..., None] + recipe.error**0.5 * normal((recipe.judges, cases, recipe.replicates))
    return SimulatedPanel(cues, criterion[:, 0], ratings)


def _standard(columns: Array) -> Array:
    return (columns - columns.mean(0)) / columns.std(0, ddof=1)


def _apart(columns: Array, *others: Array) -> Array:
    """The columns made uncorrelated with the others, and standardised."""
    return _standard(Design(np.hstack(others)).residuals(columns))


def _mixed(first: Array, second: Array, share: float) -> Array:
    return share**0.5 * first + (1 - share) ** 0.5 * second
