"""Figures that are functions of means within the two groups and of the base rate, as most are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.influence import Influence
from decidelang.engine.intervals import ANY, Scale
from decidelang.engine.learner import Predictions
from decidelang.stats.arithmetic import ratio

Values = Callable[[Predictions], Sequence[Array]]
"""Gives k values of each entry."""
Function = Callable[[Array, Array], Mapping[str, Array]]
"""From means (batch, 2, k), with the outcome and then without, and base rates (batch,), to named figures."""

_STEP = 1e-6
_FEW_CELLS = 1000


class BaseRate(NamedTuple):
    """One that is not the cases' own. It has a standard `error` where the data have moved a stated one."""

    value: float
    error: float = 0.0


class Means(Mapping[str, Estimate]):
    """Each figure of a function, with its influence by the delta method and its value in any refits."""

    def __init__(
        self,
        predictions: Predictions,
        values: Values,
        function: Function,
        rate: BaseRate | None = None,
        scales: Mapping[str, Scale] | None = None,
    ) -> None:
        self._predictions, self._values, self._function, self._scales = predictions, values, function, scales or {}
        cases = self.cases = predictions.cases
        self._kept: dict[str, Estimate] = {}
        self.rate = rate if min(cases.sizes) else None
        self.by_cell = np.transpose(predictions.cell_means(values))
        members = np.array([cases.present, ~cases.present]) * cases.plan.mass
        self._masses = members.sum(1)
        self._means = np.nan_to_num(ratio(members @ self.by_cell, self._masses[:, None]))
        self._rate = float(self._rates(self._masses[None])[0])
        self.point = {
            name: float(each[0]) for name, each in function(self._means[None], np.array([self._rate])).items()
        }

    def _rates(self, masses: Array) -> Array:
        return ratio(masses[:, 0], masses.sum(1)) if self.rate is None else np.full(len(masses), self.rate.value)

    def __iter__(self) -> Iterator[str]:
        return iter(self.point)

    def __len__(self) -> int:
        return len(self.point)

    def __getitem__(self, name: str) -> Estimate:
        if found := self._kept.get(name):
            return found
        refits = None if self._refits is None else self._refits[name]
        found = Estimate.linearised(self.point[name], self._influence(name), self._scales.get(name, ANY), refits)
        return self._kept.setdefault(name, found) if len(self.cases) <= _FEW_CELLS else found

    def _slopes(self) -> Array:
        """(figures, 2 k + 1): derivatives by the means and, last, by the rate. One that is 0 is 0 in every case."""
        at = np.append(self._means, self._rate)
        steps = _STEP * np.append(np.abs(self._means), min(self._rate, 1 - self._rate))
        moved = at + np.vstack([np.diag(steps), -np.diag(steps)])
        found = np.array([*self._function(moved[:, :-1].reshape(len(moved), 2, -1), moved[:, -1]).values()])
        with np.errstate(invalid="ignore"):
            changes = found[:, : len(at)] - found[:, len(at) :]
        noise = np.abs(changes) <= 1e-15 * np.abs([*self.point.values()])[:, None]
        return np.nan_to_num(ratio(changes * ~noise, 2 * steps), posinf=0, neginf=0)

    @cached_property
    def _lines(self) -> dict[str, tuple[Array, Array, float]]:
        """In each group, a figure's influence is linear in a case's values: its slopes, levels, and the rate's part."""
        slopes = self._slopes()
        by_mean = slopes[:, :-1].reshape(len(slopes), 2, -1) / np.where(self._masses, self._masses, np.inf)[:, None]
        levels, by_rate = -(by_mean * self._means).sum(2), slopes[:, -1]
        if self.rate is None:
            levels += np.outer(by_rate, [1 - self._rate, -self._rate]) / self._masses.sum()
        return dict(zip(self.point, zip(by_mean, levels, (by_rate * (self.rate.error if self.rate else 0)).tolist())))

    def _influence(self, name: str) -> Influence:
        by_mean, levels, by_rate = self._lines[name]
        if_present, if_absent = by_mean @ self.by_cell.T + levels[:, None]
        return Influence(self.cases.plan, np.where(self.cases.present, if_present, if_absent), by_rate)

    @cached_property
    def _refits(self) -> Mapping[str, Array] | None:
        if (refits := self._predictions.refits) is None:
            return None

        def totals(some: Predictions) -> Array:
            """(rounds, 2, 1 + k): each group's mass, and its total of each value."""
            weights = some.weight[:, None] * np.array([some.present, ~some.present])
            return np.dstack([weights.sum(-1), *(np.vecdot(weights, each[:, None]) for each in self._values(some))])

        found = refits.by_round(totals)
        return self._function(np.nan_to_num(ratio(found[..., 1:], found[..., :1])), self._rates(found[..., 0]))


def overall(means: Array, rate: Array) -> Array:
    """(k, batch): the means among everyone."""
    return (rate[:, None] * means[:, 0] + (1 - rate[:, None]) * means[:, 1]).T
