"""Recognising data that are missing by design."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.sample import Sample
from decidelang.accuracy.spread import Tally
from decidelang.accuracy.strata import Strata
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, TOLERANCE, Array
from decidelang.stats.arithmetic import ratio, shares

_CLEAR_Z = 3.0
_SUSPECT_Z = 2.0
_UNEVEN_RATIO = 0.85
_STRAY_SHARE = 0.05
_MOST_TESTS_PAIRED = 8

Condition = tuple[str, Array, Array]


class Selection(NamedTuple):
    """Something was done for the share `after` of the cells marked `cells`, but only `otherwise` of the others."""

    label: str
    cells: Array
    after: float
    otherwise: float
    z: float

    @property
    def tests(self) -> list[str]:
        """Those that its condition reads."""
        return self.label.split(" != ") if " != " in self.label else [self.label[:-1]]

    @property
    def suspect(self) -> bool:
        return self.z > _SUSPECT_Z

    @property
    def clear(self) -> bool:
        """Beyond chance. An exact split, always against never, takes fewer cases to believe."""
        return self.z > _CLEAR_Z or (self.suspect and self.after == 1 and self.otherwise == 0)


def conditions(tests: Sequence[str], results: Array) -> Iterator[Condition]:
    """Each result, and each pair's disagreeing: a label, the cells where it holds, and those where it does not."""
    for test, column in zip(tests, results.T):
        yield f"{test}+", column == POSITIVE, column == NEGATIVE
        yield f"{test}-", column == NEGATIVE, column == POSITIVE
    for first, second in combinations(range(len(tests)), 2) if len(tests) <= _MOST_TESTS_PAIRED else ():
        known = (results[:, [first, second]] != MISSING).all(1)
        differ = results[:, first] != results[:, second]
        yield f"{tests[first]} != {tests[second]}", known & differ, known & ~differ


def uneven(splits: Iterable[Condition], done: Array, counts: Array, cluster: Array | None = None) -> list[Selection]:
    """The conditions under which something was done markedly more often, the clearest first."""
    return _marked(contrast(split, done, counts, cluster) for split in splits)


def _marked(contrasts: Iterable[Selection | None]) -> list[Selection]:
    found = [one for one in contrasts if one and one.otherwise < _UNEVEN_RATIO * one.after]
    return sorted(found, key=lambda selection: -selection.z)


def contrast(split: Condition, done: Array, counts: Array, cluster: Array | None = None) -> Selection | None:
    """How often something was done on each side of a condition; None if a side is empty or it never varies."""
    label, inside, outside = split
    sizes, overall = (counts[inside].sum(), counts[outside].sum()), share(done, inside | outside, counts)
    if not (min(sizes) > 0 and 0 < overall < 1):
        return None
    after, otherwise = share(done, inside, counts), share(done, outside, counts)
    variance = overall * (1 - overall) * (1 / sizes[0] + 1 / sizes[1])
    if cluster is not None:
        sums = np.bincount(cluster, counts * (done - overall) * (inside / sizes[0] - outside / sizes[1]))
        variance = max(variance, sums @ sums)
    return Selection(label, inside, after, otherwise, (after - otherwise) / math.sqrt(variance))


def _within(strata: Strata, split: Condition, sample: Sample) -> Selection | None:
    """As `contrast`, between cases of the same stratum (Mantel and Haenszel)."""
    (label, inside, outside), done, stratum = split, sample.outcome != MISSING, strata.of_cell
    counts = sample.counts * (inside | outside)
    size = np.maximum(np.bincount(stratum, counts), 1)
    usual, side = ((np.bincount(stratum, counts * marked) / size)[stratum] for marked in (done, inside))
    terms = counts * (inside - side) * (done - usual)
    variance = float(counts @ ((inside - side) ** 2 * usual * (1 - usual)))
    if sample.cluster is not None:
        variance = max(variance, float((np.bincount(sample.cluster, terms) ** 2).sum()))
    if variance < TOLERANCE:
        return None
    weight = counts * np.where(inside, 1 - side, side)
    after, otherwise = (float(np.average(done, weights=weight * cells)) for cells in (inside, outside))
    return Selection(label, inside, after, otherwise, float(terms.sum()) / math.sqrt(variance))


def checked_more_after(tests: Sequence[str], results: Array, sample: Sample) -> list[Selection]:
    """The results after which the outcome was checked more often, within any strata.

    Sampling weights are taken to undo that.
    """
    if strata := sample.strata:
        return _marked(_within(strata, split, sample) for split in conditions(tests, results))
    if sample.weight is not None or MISSING not in sample.outcome:
        return []
    return uneven(conditions(tests, results), sample.outcome != MISSING, sample.counts, sample.cluster)


def run_more_after(test: int, tests: Sequence[str], results: Array, sample: Sample) -> list[Selection]:
    """The other results after which a test was clearly run more often."""
    others = [place for place in range(len(tests)) if place != test]
    splits = conditions([tests[place] for place in others], results[:, others])
    found = uneven(splits, results[:, test] != MISSING, sample.counts, sample.cluster)
    return [selection for selection in found if selection.clear]


def only_after(selections: Sequence[Selection]) -> list[Selection]:
    """Those without which it was hardly ever done."""
    return [selection for selection in selections if selection.otherwise <= _STRAY_SHARE * selection.after]


def likelihood_ratio(sample: Sample, chosen: Array, level: float) -> tuple[float, float, float]:
    """How many times more often those with the target are in the `chosen` cells, and the interval of that."""
    slot = 2 * (sample.outcome != POSITIVE) + ~chosen
    tally = Tally.of(sample, slot, 4, np.arange(len(slot)), sample.counts)
    present, absent = shares(tally.mass.reshape(2, 2))[:, 0]
    return float(ratio(present, absent)), *tally.ratio_interval(([0], [0, 1]), ([2], [2, 3]), level)


def share(done: Array, cells: Array, counts: Array) -> float:
    return float(counts[done & cells].sum() / max(1, counts[cells].sum()))
