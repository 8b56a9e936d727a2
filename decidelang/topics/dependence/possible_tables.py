"""What `bounds` ranges over: the joint tables that fit the declarations or, from data, each test's own figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.bounds import MOST_PATTERNS_AT_ONCE, FittingTables
from decidelang.accuracy.declared_tests import Block, DeclaredTests
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.joint import all_patterns
from decidelang.accuracy.score import Figures
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, assumption, method
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import percent
from decidelang.data.dataset import DataTest
from decidelang.engine.intervals import Percentiles
from decidelang.language.sweeps import Swept
from decidelang.session.models import Combination
from decidelang.session.state import State
from decidelang.sources import declared_tables as declaring
from decidelang.sources.declared import MAX_TESTS, Declared
from decidelang.sources.evidence import Batch, Evidence
from decidelang.sources.observed import Observed
from decidelang.sources.reading import outcome_expression
from decidelang.sources.study import Study
from decidelang.stats.arithmetic import shares
from decidelang.stats.rows import sum_by

MAX_WITH_CORRELATIONS = 12
_MOST_ENTRIES = 30_000_000
_MOST_WORK = 2_000_000
"""In patterns of all the programmes, which is about a minute's worth."""
_CELLS_A_PROGRAMME = 2048
_FEWEST_DRAWS, _MOST_DRAWS, _CELLS_DRAWN = 40, 400, 4096


class BoundedBatch(NamedTuple):
    """The tables that fit at the points of a batch. At one point of uncertain figures, those that fit some `draws`."""

    batch: Batch
    fitting: FittingTables
    draws: Iterable[FittingTables]
    level: float

    def calls(self, rule: Combination) -> Array:
        """(points, patterns): the rule's decision on each of the tables' patterns."""
        batch, tests = self.batch, self.fitting.declared_set.tests
        if batch.fitted is None:
            return batch.calls(rule)[:, cell_of(batch.joint.tests, tests)]
        return batch.fitted(rule).decide(all_patterns(len(rule.tests))).calls[:, cell_of(rule.tests, tests)]

    def widened(self, ranges: Callable[[FittingTables], Figures]) -> Figures:
        """Each figure's least, assumed and greatest value, with the ends' sampling error."""
        found, drawn = ranges(self.fitting), [*map(ranges, self.draws)]
        for name, ends in found.items() if drawn else ():
            least, _, most = np.hstack([each[name] for each in drawn])
            ends[0] = np.fmin(ends[0], max(Percentiles(least).limits(self.level)[0], _lowest(name)))
            ends[2] = np.fmax(ends[2], min(Percentiles(most).limits(self.level)[1], 1))
        return found


def _lowest(figure: str) -> int:
    return -1 if figure == "accuracy_diff" else 0


@dataclass(eq=False)
class PossibleTables:
    """On data, tests are cut as the `rule` cuts them or, without one, each case by cut-offs learned from others."""

    state: State
    evidence: Evidence
    tests: Sequence[str]
    rule: Combination | None = None

    def __post_init__(self) -> None:
        """Latent classes owe each test's figures to a model of the dependence, which cannot then be left open."""
        if isinstance(self.state.tests[self.tests[0]], DataTest):
            outcome_expression(self.state)
        if isinstance(self.evidence, Observed):
            self.evidence.refuse_bias("which biases the figures that `bounds` starts from")
            for test, judged in product(self.tests, (True, False)):
                if labels := self.evidence.first.by_design.run_only_after(test, judged=judged):
                    why = f"`{test}` was run only after {' '.join(labels)}"
                    remedy = "`bounds` starts from those; `combine` scores the sequence that was really used."
                    raise DecideError(f"{why}, so its sensitivity and specificity in everyone are unknown.", remedy)

    def ranges(self, of_part: Callable[[BoundedBatch], Figures]) -> Figures:
        """(3, points) for each figure: the assumed one, between ends that are rid of the solver's rounding error."""
        ranges: Figures = defaultdict(lambda: np.tile(np.where(self.evidence.possible, 0.0, np.nan), (3, 1)))
        for part in self._parts():
            for name, ends in of_part(part).items():
                low, assumed, high = ends.clip(_lowest(name), 1)
                low, high = np.fmin(low.round(12) + 0.0, assumed), np.fmax(high.round(12) + 0.0, assumed)
                ranges[name][:, part.batch.points] = low, assumed, high
        return dict(ranges)

    def _parts(self) -> Iterator[BoundedBatch]:
        state, evidence, points = self.state, self.evidence, len(self.evidence.grid)
        linked = declaring.bearing_sets(state, self.tests) if isinstance(evidence, Declared) else []
        involved = list(dict.fromkeys([*self.tests, *(test for members in linked for test in members)]))
        limit, what = (MAX_WITH_CORRELATIONS, "`bounds` with correlations") if linked else (MAX_TESTS, "`bounds`")
        check_limit(len(involved), limit, "tests", "Use fewer tests.", f"for {what}")
        patterns = 2 ** len(involved)
        draws = np.clip(_CELLS_DRAWN // (patterns * points), _FEWEST_DRAWS, _MOST_DRAWS) if evidence.uncertain else 0
        work = 4 * patterns if linked else min(patterns, _CELLS_A_PROGRAMME) + patterns // 25
        most = max(1, _MOST_WORK // (work * (1 + min(draws, _FEWEST_DRAWS))))
        check_limit(points, most, "sweep points", "Use a coarser sweep, or fewer tests.", "for `bounds` on these tests")
        at_once = 1 if patterns > MOST_PATTERNS_AT_ONCE else _CELLS_A_PROGRAMME // patterns
        sizes = np.bincount(np.arange(draws) // at_once).tolist()
        if isinstance(evidence, Observed):
            for batch in tracked(list(evidence.batches(self.tests)), "Finding the bounds"):
                yield self._on_cases(batch, evidence.study(int(batch.points[0])), sizes)
            return
        size = 1 if evidence.uncertain else at_once
        for whole in evidence.batches(self.tests):
            for start in tracked(range(0, len(whole.points), size), "Finding the bounds"):
                some = slice(start, start + size)
                batch = Batch(whole.points[some], whole.at[some], whole.joint[some], whole.costs[some])
                stated = declaring.declared_tests(state, self.tests, batch.at, declaring.declared_base_rate(state))
                stated = replace(stated, blocks=(blocks := tuple(block.margin(involved) for block in stated.blocks)))
                if len(blocks) > 1 and sum(block.present.shape[1] - 1 for block in blocks) * patterns > _MOST_ENTRIES:
                    problem = "A `joint` table this large, with so many other tests, is past the limit of `bounds`."
                    raise DecideError(problem, "Use fewer tests.")
                drawn = (_redrawn(stated, count, state.settings.seed + n) for n, count in enumerate(sizes))
                yield BoundedBatch(batch, FittingTables(stated), drawn, state.settings.level)

    @property
    def whole_table_is_stated(self) -> bool:
        return set(self.tests) <= {self.tests[0], *declaring.table_mates(self.state, self.tests[0])}

    def _on_cases(self, batch: Batch, study: Study, sizes: list[int]) -> BoundedBatch:
        """Draws are by the Bayesian bootstrap, with half a case more for each result of each test (Jeffreys' prior)."""
        cases, tests, rule, patterns = study.cases, self.tests, self.rule, 2 ** len(self.tests)
        results = study.fit(rule).rule.results(cases.only(study.tests)) if rule else study.results(cases, tests)
        joint = study.table(tests, cases, results) if rule else study.unseen(tests, ())[0]
        joint = replace(joint.complete(), base_rate=joint.base_rate)
        if not (joint.present.any() and joint.absent.any()):
            problem = "`bounds` needs cases with every result, and one of the two groups has none."
            raise DecideError(problem, "Leave out the tests that are mostly missing.")
        powers, complete = 1 << np.arange(len(tests))[::-1], (results != MISSING).all(1)
        seen = sum_by((1 - joint.patterns) @ powers, joint.groups, patterns)
        plan, cell = cases.plan.take(complete), (1 - results[complete]) @ powers
        slots, slot = np.unique(cell + patterns * plan.group.astype(int), return_inverse=True)
        units = [plan.mass[plan.group == group].sum() / plan.effective_size(plan.group == group) for group in (0, 1)]

        def draws() -> Iterator[FittingTables]:
            rng, rate = np.random.default_rng(plan.seed), study.rate
            for mass in np.split(plan.resampled(slot, len(slots), sum(sizes)), np.cumsum(sizes)[:-1]):
                tables = rng.gamma(1 / patterns, np.reshape(units, (2, 1)), (len(mass), 2, patterns))
                tables.reshape(len(mass), -1)[:, slots] += mass
                rates = shares(tables.sum(2))[:, 0] if rate is None else rng.normal(*rate, len(mass))
                yield self._fitting(shares(tables).swapaxes(0, 1), rates.clip(1e-9, 1 - 1e-9))

        return BoundedBatch(batch, self._fitting(seen, joint.base_rate), draws(), self.state.settings.level)

    def _fitting(self, groups: Array, base_rate: Array) -> FittingTables:
        seen = Block(tuple(self.tests), *groups)
        blocks = [seen] if self.whole_table_is_stated else [seen.margin([test]) for test in self.tests]
        return FittingTables(DeclaredTests(base_rate, tuple(blocks)), seen)

    def notes(self) -> list[Note]:
        evidence, state = self.evidence, self.state
        if not isinstance(evidence, Declared):
            kept = "`assumed` is what the data show; the range keeps each test's sens and spec and frees the rest."
            notes = [] if self.whole_table_is_stated else [assumption("assumed", kept)]
            if ((joint := next(evidence.batches(self.tests)).joint).patterns == MISSING).any():
                text = f"This rests on the {joint.complete().pattern_cases.sum():,.0f} cases with every result."
                notes.append(assumption("complete_cases", text))
            return notes + evidence.assumptions()
        declared_set, rate = evidence.declarations[0][1], percent(evidence.base_rate[0], 4)
        notes = [] if isinstance(state.base_rate, Swept) else [assumption("base_rate", f"The base rate is {rate}.")]
        notes += declaring.stated_notes(state, declared_set, equal_phi=False)
        if any(link.at is not None for link in declared_set.links):
            notes.append(method("unequal_phi", "The range lets phi differ between the groups; `assumed` does not."))
        if len(declared_set.blocks) > 1:
            filled = "is the table of normal scores" if declared_set.links else "takes the tests to be independent"
            tables = " apart from their `joint` tables" if any(len(b.tests) > 1 for b in declared_set.blocks) else ""
            notes.append(assumption("assumed", f"`assumed` {filled}{'' if declared_set.links else tables}."))
        return notes + evidence.sweep_notes()


def _redrawn(declared_set: DeclaredTests, draws: int, seed: int) -> FittingTables:
    """A correlation over everyone still leaves the groups' own free to differ."""
    drawn = declared_set.resampled(draws, seed)
    rates = (None if link.at is None else link.at.repeat(draws) for link in declared_set.links)
    links = (link._replace(at=at) for link, at in zip(drawn.links, rates))
    return FittingTables(replace(drawn, links=tuple(links)))
