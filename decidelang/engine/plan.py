"""How the cases were sampled. Only the plan reads weights, clusters, readers, strata and censoring: it makes every
variance and replicate.

Arrays have a value for each cell, a cell being some cases that nothing tells apart.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.censoring import FOLLOW_UP, Censoring
from decidelang.engine.crossing import IMPUTATIONS, READERS, Crossing
from decidelang.engine.folds import Folds, dealt
from decidelang.engine.intervals import KORN_GRAUBARD
from decidelang.engine.tally import Tally
from decidelang.stats.arithmetic import effective_count, ratio
from decidelang.stats.rows import column_sums, distinct_rows

REPLICATES, REPLICATES_IF_SLOW, FOLDS_IN_A_REPLICATE = 40, 15, 5
_MANY_CELLS, _MOST_IN_DOUBLE_PRECISION = 5000, 300_000
_FEWEST_CHECKED = 10
_SKETCH_COLUMNS = 512
_MOST_VALUES_KEPT, _SLIGHT = 64_000_000, 10_000

WEIGHTS = Method(
    "Sampling weights",
    "Cases were weighted by the inverse of their chance of being sampled. Standard errors are by Taylor linearisation,"
    " and proportions have intervals at the effective sample size.",
)
CLUSTERS = paragraph(
    "Clusters",
    "Estimates are by row, and rows of one cluster were not taken as independent. Standard errors are by Taylor"
    " linearisation over clusters, with Student's t; for an area that is Obuchowski's variance. Proportions have"
    " intervals at the effective sample size, found as by Korn and Graubard. Folds and bootstrap replicates kept"
    " clusters whole. Where taking the rows as independent gave a larger standard error, that was used.",
    KORN_GRAUBARD,
    "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53, 567-578.",
)
SELECTIVE_CHECKING = paragraph(
    "Selective checking",
    "Cases with the same values of the columns that the choice of whom to check rested on were taken to be checked at"
    " random, and each checked case was weighted by one over the share of them that was checked (Begg and Greenes)."
    " Variances are those of a two-phase sample, which allow for estimating the weights. With clusters, and"
    " where fewer than ten such cases were checked, the weights were taken as fixed, which is cautious.",
    "Begg CB, Greenes RA (1983). Assessment of diagnostic tests when disease verification is subject to selection"
    " bias. Biometrics 39, 207-215.",
)


class Strata(NamedTuple):
    """Each cell's stratum of selective checking, and the cases in each stratum: those with an outcome, and all."""

    of_cell: Array
    checked: Array
    everyone: Array


@dataclass(frozen=True, eq=False)
class Plan:
    """`counts` is the number of cases in each cell, and `group` is 1 where they lack a yes/no outcome and 0 elsewhere.

    A plan that was taken from a `whole` one has its cells' places there as `origin`, and shares its replicates. A
    weight is the `_sampled` one, times any for censoring and for unequal readers.
    """

    counts: Array
    group: Array
    _weight: Array | None = None
    _cluster: Array | None = None
    _strata: Strata | None = None
    seed: int = 1
    whole: "Plan | None" = None
    origin: Array | slice = field(default_factory=lambda: slice(None))
    _sampled: Array | None = None
    _crossing: Crossing | None = None
    _censoring: Censoring | None = None
    _cluster_names: Array | None = None
    _kept: dict[Hashable, tuple[Any, int]] = field(default_factory=dict, init=False)

    @staticmethod
    def of(counts: Array, weight: Array | None = None, cluster: Array | None = None) -> "Plan":
        """For cells that have no outcome."""
        return Plan(counts, np.zeros(len(counts), dtype=np.int8), weight, cluster, _sampled=weight)

    def take(self, cells: Array) -> "Plan":
        """The plan of the cells marked."""
        if cells.all():
            return self

        def part() -> Plan:
            arrays = {name: getattr(self, name) for name in ("counts", "group", "_weight", "_sampled", "_cluster")}
            return replace(
                self,
                **{name: each[cells] for name, each in arrays.items() if each is not None},
                _strata=self._strata and self._strata._replace(of_cell=self._strata.of_cell[cells]),
                _crossing=self._crossing and self._crossing._replace(of_cell=self._crossing.of_cell[cells]),
                _censoring=self._censoring and self._censoring.take(cells),
                whole=self.whole or self,
                origin=self.origin[cells] if isinstance(self.origin, np.ndarray) else np.flatnonzero(cells),
            )

        return self.once(np.packbits(cells).tobytes(), part, 4 * len(cells))

    def reweighed(self, known: Array) -> "Plan":
        """With the weights that these cells by themselves call for. Those with an outcome are marked `known`."""
        if not (self._censoring or self.readers):
            return self
        weight = np.ones(len(self.counts)) if self._sampled is None else self._sampled
        if censoring := self._censoring and Censoring.of(*self._censoring[:2], self.counts * weight):
            weight = weight * censoring.weight
        if self._crossing and self.readers:
            weight = weight * self._crossing.balance(self.counts * weight, np.where(known, self.group, 2))
        equal = self._sampled is None and np.allclose(weight, 1)
        return replace(self, _weight=None if equal else weight, _censoring=censoring)

    def reweighed_in(self, cells: Array, known: Array) -> "Plan":
        """With some cells `reweighed` as if they were alone."""
        if cells.all() or not (self._censoring or self.readers):
            return self
        weight = self.case_weight.copy()
        weight[cells] = self.take(cells).reweighed(known[cells]).case_weight
        return replace(self, _weight=weight, whole=self.whole or self)

    def uncensored(self, scores: Array) -> "tuple[Plan, Array]":
        """An influence on cells that include the censored, as one on everyone with no weights for censoring."""
        assert self._censoring
        plain, totals = replace(self, _weight=self._sampled, _censoring=None), scores * self.mass
        return plain, totals / plain.mass + self._censoring.influence(totals)

    def once(self, key: Hashable, make: Callable[[], Any], size: int = 0) -> Any:
        """What is worked out from these cases is kept for other questions while there is room. Its `size` is in values
        of eight bytes; that of folds is measured."""
        kept, key = (self.whole or self)._kept, (self, key)
        if found := kept.pop(key, None):
            kept[key] = found
            return found[0]
        value = make()
        kept[key] = value, (value.nbytes // 8 if isinstance(value, Folds) else size) + _SLIGHT
        while len(kept) > 8 and sum(each for _, each in kept.values()) > _MOST_VALUES_KEPT:
            del kept[next((old for old, (_, each) in kept.items() if each > _SLIGHT), next(iter(kept)))]
        return value

    @cached_property
    def mass(self) -> Array:
        """The total weight of each cell's cases."""
        return self.counts * self.case_weight

    @property
    def case_weight(self) -> Array:
        return np.ones(len(self.counts)) if self._weight is None else self._weight

    @cached_property
    def relative_weight(self) -> Array:
        """Each case's weight, on the scale at which the weights add up to the cases that are not copies."""
        return self.case_weight * self.counts.sum() / self.mass.sum() / self.copies

    @property
    def is_simple(self) -> bool:
        """Whether the cases are independent and weigh the same."""
        return self._weight is None and self._cluster is None

    @property
    def is_large(self) -> bool:
        """Whether there are so many cells that replicates and log odds are kept in single precision."""
        return len(self.counts) > _MOST_IN_DOUBLE_PRECISION

    @property
    def is_weighted(self) -> bool:
        return self._weight is not None

    @property
    def checking(self) -> Strata | None:
        """The strata in which the weights were estimated, if they were."""
        return self._strata

    @property
    def censoring(self) -> Censoring | None:
        return self._censoring

    @cached_property
    def _crossed(self) -> Crossing | None:
        return self._crossing if self._crossing and self._crossing.size > 1 else None

    @property
    def readers(self) -> int | None:
        """How many there are, if several."""
        return self._crossed.size if self._crossed and not self._crossed.imputed else None

    @cached_property
    def imputations(self) -> int:
        return self._crossed.size if self._crossed and self._crossed.imputed else 1

    @property
    def ranked_within(self) -> Array:
        """Each cell's reader or imputation. Scores are set only against others of the same."""
        return self._crossed.of_cell if self._crossed else np.zeros(len(self.counts), dtype=np.int16)

    def each_reader(self) -> dict[Any, Array]:
        """Marks the cells of each, by name."""
        within = self.ranked_within
        names = self._crossed.names.tolist() if self._crossed and self.readers else []
        return {name: cells for place, name in enumerate(names) if (cells := within == place).any()}

    @property
    def people(self) -> Array | None:
        """Each cell's cluster, for a plugin's method that makes folds of its own."""
        return self._cluster

    @cached_property
    def clusters(self) -> int | None:
        return None if self._cluster is None else self.units()

    @cached_property
    def copies(self) -> int:
        """How many times over every case stands in its cluster. Such copies tell nothing new."""
        return 1 if self._cluster is None else max(1, int(np.gcd.reduce(self.counts))) * self.imputations

    def written_out(self) -> "Plan":
        """With a cell for each case."""
        weight, cluster = (
            None if each is None else each.repeat(self.counts.astype(int)) for each in (self._weight, self._cluster)
        )
        return Plan.of(np.ones(int(self.counts.sum()), dtype=np.int64), weight, cluster)

    def units(self, cells: Array | slice = slice(None)) -> int:
        """How many independent units, clusters or else cases, some cells hold."""
        if self._cluster is None:
            return int(self.counts[cells].sum())
        return int(np.count_nonzero(np.bincount(self._cluster[cells])))

    @cached_property
    def units_by_group(self) -> tuple[int, int]:
        return self.units(self.group == 0), self.units(self.group == 1)

    def shares_units(self, some: Array, others: Array) -> bool:
        """Whether any case or cluster is in both sets of cells."""
        return self.units(some | others) < self.units(some) + self.units(others)

    def effective_size(self, cells: Array) -> float:
        """Kish's (1965) number of units of equal weight that would say as much as those in some cells."""
        mass = self.mass * cells
        if self._cluster is not None:
            return effective_count(np.bincount(self._cluster, mass))
        return float(mass.sum() ** 2 / (mass @ self.case_weight)) if mass.any() else 0.0

    @cached_property
    def df(self) -> float:
        """One less than the effective number of clusters in the group that has fewer, or than the readers;
        infinite without clusters."""
        if self._cluster is None:
            return math.inf
        sizes = *map(self.effective_size, (self.group == 0, self.group == 1)), self.readers
        return max(1.0, min(filter(None, sizes)) - 1)

    @property
    def methods(self) -> list[Method]:
        used = {
            SELECTIVE_CHECKING if self._strata else WEIGHTS: self._sampled is not None,
            FOLLOW_UP: self._censoring,
            READERS if self.readers else IMPUTATIONS if self._crossed else CLUSTERS: self.clusters,
        }
        return [each for each in used if used[each]]

    def covariance(self, scores: Array) -> Array:
        """(k, k): the covariance of the weighted totals of `scores` (cells, k), each of which is about 0.

        With clusters it is the sum of outer products of their totals (Liang and Zeger 1986).
        """
        totals = scores * self.mass[:, None]
        if crossed := self._crossed_covariance(totals):
            return crossed[0]
        if self._cluster is None or self.clusters is None:
            return (totals.T / self.counts) @ totals - self._saved_by_estimating(totals)
        totals = column_sums(self._cluster, totals)
        return totals.T @ totals * self.clusters / max(1, self.clusters - 1)

    def _crossed_covariance(self, totals: Array) -> tuple[Array, float] | None:
        """With its degrees of freedom; None without readers or imputations, or where they do not differ."""
        if not self._crossed or self._cluster is None:
            return None
        differ = np.trace(self._crossed.between(totals)) > TOLERANCE * (totals**2).sum()
        return self._crossed.covariance(totals, self.mass, self._cluster, self.group) if differ else None

    def reader_variances(self, scores: Array) -> tuple[float, float, float]:
        """Of a figure: between readers' true values; over cases, for one reader; and the part of that which all
        share."""
        assert self._crossed and self._cluster is not None
        totals = (scores * self.mass)[:, None]
        own, shared = (each.item() for each in self._crossed.over_cases(totals, self.mass, self._cluster, self.group))
        return max(self._crossed.between(totals).item() * self._crossed.size - own + shared, 0), own, shared

    def between_imputations(self, scores: Array) -> Array:
        """What Rubin's rules add to a model's own covariance."""
        if self._crossed and self._crossed.imputed:
            return self._crossed.between(scores * self.mass[:, None])
        return np.zeros((scores.shape[1],) * 2)

    def standard_errors(self, scores: Array) -> list[tuple[float, float]]:
        """Of the weighted total of `scores`, with its degrees of freedom: by case and then, if any, by cluster.

        Each group has its own finite-sample factor, so for an area's placements these are DeLong's and Obuchowski's.
        """
        totals = scores * self.mass
        variance = totals**2 @ self._variance_factors
        if self.is_simple:
            return [(math.sqrt(variance), math.inf)]
        if crossed := self._crossed_covariance(totals[:, None]):
            return [(math.sqrt(crossed[0][0, 0]), crossed[1])]
        variance -= self._saved_by_estimating(totals[:, None])[0, 0]
        found = [(math.sqrt(max(float(variance), 0)), self.df_of_weights(scores[:, None]))]
        if self._cluster is not None:
            present, absent = (np.bincount(self._cluster, totals * (self.group == group)) for group in (0, 1))
            units = np.array([*self.units_by_group, self.clusters])
            parts = np.array([present @ present, absent @ absent, 2 * present @ absent]) * units / (units - 1).clip(1)
            each = [max(1.0, self.effective_size(self.group == group) - 1) for group in (0, 1)]
            df = parts[:2].sum() ** 2 / (parts[:2] ** 2 / each).sum() if parts[:2].sum() > 1e-100 else min(each)
            found.append((math.sqrt(max(parts.sum(), 0)), float(max(1, min(df, units[2] - 1)))))
        return found

    @cached_property
    def _variance_factors(self) -> Array:
        cases = np.bincount(self.group, self.counts, 2) / self.copies
        return (cases / np.maximum(cases - 1, 1))[self.group] * self.copies / self.counts

    def df_of_weights(self, scores: Array) -> float:
        """Satterthwaite's, as a few heavy cases can make most of a variance; the median over the columns."""
        if self._weight is None or not scores.size or not scores.any():
            return math.inf
        squares = (scores * self._weight[:, None]) ** 2
        squares = squares / squares.max(0).clip(1e-300)
        cases = (self.counts @ squares) ** 2 / (self.counts @ squares**2).clip(1e-300)
        return max(1.0, 2 * float(np.median(cases)) / self.copies)

    def design_effect(self, values: Array) -> float:
        """How many times over the plan raises the variance of the means of `values` (cells, k), on average."""
        if self.is_simple:
            return 1.0
        deviations = values - self.mass @ values / self.mass.sum()
        simple = self.mass @ (deviations**2).sum(1) * self.mass.sum() / self.counts.sum()
        simple *= 1 if self.clusters is None else self.clusters / max(1, self.clusters - 1)
        return max(float(self.copies), float(np.trace(self.covariance(deviations)) / simple) if simple else 1.0)

    def clustering(self, values: Array) -> Array:
        """How many times over clusters raise the variance of the total of each column of `values` (cells, k).

        It is at least the number of copies that every case has in its cluster, and NaN where nothing varies.
        """
        if self._cluster is None:
            return np.ones(values.shape[1])
        totals = (values - self.mass @ values / self.mass.sum()) * self.mass[:, None]
        together = (column_sums(self._cluster, totals) ** 2).sum(0)
        alone = (totals**2).T @ (1 / self.counts)
        kind = np.unique(np.column_stack([self._cluster, values]).round(12), axis=0, return_inverse=True)[1]
        copies = np.gcd.reduce(np.bincount(kind.ravel(), self.counts).astype(np.int64))
        return np.where(alone > TOLERANCE**2, np.maximum(ratio(together, alone), copies), np.nan)

    def _saved_by_estimating(self, totals: Array) -> Array:
        """(k, k): weights that were estimated among everyone vary less than fixed ones would."""
        if self._censoring and self._cluster is None and self._sampled is None:
            return self._censoring.saved(totals)
        if not (strata := self._strata) or self._cluster is not None:
            return np.zeros((totals.shape[1],) * 2)
        sums = column_sums(strata.of_cell, totals, len(strata.checked)).T
        unchecked = (strata.checked >= _FEWEST_CHECKED) * (1 - strata.checked / strata.everyone.clip(1))
        return (sums * unchecked / strata.checked.clip(1)) @ sums.T

    @property
    def coarsest(self) -> "tuple[Plan, Array]":
        """The plan with as few cells as its variances allow, and the place of each of these cells in it."""
        if not self.is_simple:
            return self, np.arange(len(self.counts))
        return Plan(np.bincount(self.group, self.counts, 2), np.arange(2)), self.group

    def tally(self, shares: Array) -> Tally:
        """From (cells, slots): the share of each cell's cases that lies in each slot of a table."""
        cases, weight, copies, products = self.counts @ shares, self.case_weight, 1, None
        totals = shares if self.is_simple else shares * self.mass[:, None]
        if self._cluster is not None:
            by_cluster = column_sums(self._cluster, totals)
            products, copies = by_cluster.T @ by_cluster, self.copies
            if self._weight is None and not (by_cluster % 1).any():
                copies = max(self.imputations, int(np.gcd.reduce(by_cluster.astype(np.int64), axis=None)))
        mass, square = (cases, cases) if self.is_simple else (totals.sum(0), weight @ totals * copies)
        heaviest = float(weight.max(initial=0)) * copies
        crossed = self._crossed and (lambda influence: self._crossed_covariance((totals @ influence)[:, None]))
        cases = (cases / self.imputations).round(9)
        saved, sampled = self._saved_by_estimating(totals), None
        if self._sampled is not None and not self._strata:
            sampled = np.array([(self.counts * self._sampled**power) @ shares for power in (0, 1, 2)])
        return Tally(cases, mass, square, heaviest, products, saved, copies, crossed, sampled)

    def folds(self, folds: int, repeats: int, own: Array, groups: Array) -> Folds:
        """The `own` cells are dealt as if they were alone, so no other cases change how a model is scored."""

        def deal() -> Folds:
            rng = np.random.default_rng(self.seed)
            fold, cell, count = dealt(self.counts, groups, self._cluster, own, folds, repeats, rng)
            return Folds(folds, cell, fold, count, count * self.case_weight[cell] if self.is_weighted else count)

        return self.once(("folds", folds, repeats, np.packbits(own).tobytes()), deal)

    def replicates(self, own: Array, groups: Array, slow: bool) -> Folds:
        """One set of folds in each Bayesian bootstrap replicate (Rubin 1981). A case's copies stay in one fold."""
        factors = self.bootstrap_weights[: REPLICATES_IF_SLOW if slow else None]

        def deal() -> Folds:
            rng, size = np.random.default_rng([self.seed, 1]), FOLDS_IN_A_REPLICATE
            fold, cell, count = dealt(self.counts, groups, self._cluster, own, size, len(factors), rng)
            weight = factors[:, cell]
            weight *= self.mass[cell]
            if len(cell) > len(self.counts):
                parts = rng.standard_gamma(np.broadcast_to(count, fold.shape))
                weight *= parts / np.array([np.bincount(cell, row) for row in parts])[:, cell]
            return Folds(size, cell, fold, count, weight)

        return self.once(("replicates", len(factors), np.packbits(own).tobytes()), deal)

    def whole_replicates(self, slow: bool, rounds: slice = slice(None)) -> Folds:
        """The same replicates, or some of them, with nothing held out."""
        factors = self.bootstrap_weights[: REPLICATES_IF_SLOW if slow else None]
        fold = self.once(("no fold", len(factors)), lambda: np.zeros(factors.shape, dtype=np.int16))
        return Folds.none(self.counts, self.mass)._replace(fold=fold[rounds], weight=factors[rounds] * self.mass)

    @cached_property
    def bootstrap_weights(self) -> Array:
        """(replicates, cells): what each replicate multiplies the cells' weights by."""
        if self.whole is not None:
            return self.whole.bootstrap_weights[:, self.origin]
        rng = np.random.default_rng([self.seed, 2])
        replicates = REPLICATES if len(self.counts) <= _MANY_CELLS else REPLICATES_IF_SLOW
        if self._cluster is None:
            factors = rng.standard_gamma(self.counts, (replicates, len(self.counts)))
            factors /= self.counts
        else:
            units = [self._cluster, *([self.ranked_within] if self.readers else [])]
            factors = np.prod([rng.standard_exponential((replicates, each.max() + 1))[:, each] for each in units], 0)
        return factors.astype(np.float32) if self.is_large else factors

    def resampled(self, slot: Array, slots: int, draws: int) -> Array:
        """(draws, slots): the mass in each slot of a table, given each cell's, under the Bayesian bootstrap."""
        rng, mass = np.random.default_rng(self.seed), np.bincount(slot, self.mass, slots)
        if self._cluster is None:
            unit = np.nan_to_num(ratio(np.bincount(slot, self.mass * self.case_weight, slots), mass), nan=1)
            return rng.gamma(mass / unit, unit, (draws, slots))
        column, sign = self._sketch
        moved = np.bincount(column * slots + slot, self.mass * sign, _SKETCH_COLUMNS * slots).reshape(-1, slots)
        drawn = mass + (rng.standard_exponential((draws, _SKETCH_COLUMNS)) - 1) @ moved
        if self._crossed:
            between = self._crossed.between((slot[:, None] == np.arange(slots)) * self.mass[:, None])
            drawn += rng.multivariate_normal(np.zeros(slots), between, draws, check_valid="ignore", method="eigh")
        return np.maximum(drawn, 0)

    def shares_people(self, other: "Plan") -> bool:
        """Whether a plan of other rows has any of the same clusters, or both have readers."""
        return bool(self.readers and other.readers) or not self._people_named.isdisjoint(other._people_named)

    @cached_property
    def _people_named(self) -> set[Any]:
        names, cluster = self._cluster_names, self._cluster
        return set() if names is None or cluster is None else set(names[cluster[cluster < len(names)]].tolist())

    def paired_with(self, other: "Plan") -> "tuple[Plan, Array]":
        """Of the cells of both, with one for each cluster, reader and group; and each one's place in it."""

        def joined(codes: Iterable[Any], names: Iterable[Any]) -> Array:
            """Numbered alike where they have a name."""
            parts, known = list(zip(codes, names)), dict[Any, int]()
            labels = ([*named.tolist(), *(object() for _ in range(own.max() + 1 - len(named)))] for own, named in parts)
            places = [np.array([known.setdefault(name, len(known)) for name in each]) for each in labels]
            return np.concatenate([place[own] for place, (own, _) in zip(places, parts)])

        clusters = joined((self._cluster, other._cluster), (self._cluster_names, other._cluster_names))
        keys = [np.append(self.group, other.group), clusters]
        if crossings := self._crossed and other._crossed and (self._crossed, other._crossed):
            keys.append(joined((each.of_cell for each in crossings), (each.names for each in crossings)))
        first, place = distinct_rows((key.astype(np.int64), int(key.max()) + 1) for key in keys)
        crossing = crossings and Crossing(keys[2][first], np.arange(keys[2].max() + 1), crossings[0].imputed)
        counts = np.ones(len(first), dtype=np.int64)
        return Plan(counts, keys[0][first], None, keys[1][first], seed=self.seed, _crossing=crossing or None), place

    def sketched(self, scores: Array) -> Array:
        """The error of the weighted total of `scores`, as weights for some normal deviates that all totals share."""
        return np.bincount(self._sketch[0], scores * self._signed_mass, _SKETCH_COLUMNS)

    def sketches(self, kind: Array, kinds: int) -> Array | None:
        """(columns, kinds): that of a score of 1 in the cells of each kind; None if it is much larger than they are."""
        if kinds * _SKETCH_COLUMNS > 4 * len(kind):
            return None
        return np.bincount(self._sketch[0] * kinds + kind, self._signed_mass, _SKETCH_COLUMNS * kinds).reshape(
            -1, kinds
        )

    @cached_property
    def _signed_mass(self) -> Array:
        return self.mass * self._sketch[1] / (np.sqrt(self.counts) if self._cluster is None else 1)

    @cached_property
    def _sketch(self) -> tuple[Array, Array]:
        """Each cell's column of random draws. Units that must share one get random signs, which keeps variances."""
        if self.whole is not None:
            return self.whole._sketch[0][self.origin], self.whole._sketch[1][self.origin]
        unit = np.arange(len(self.counts)) if self._cluster is None else self._cluster
        rng, units = np.random.default_rng([self.seed, 3]), int(unit.max(initial=0)) + 1
        sign = rng.choice([-1.0, 1.0], units) if units > _SKETCH_COLUMNS else np.ones(units)
        return (rng.permutation(units) % _SKETCH_COLUMNS)[unit], sign[unit]
