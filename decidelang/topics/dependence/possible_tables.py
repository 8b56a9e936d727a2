"""What `bounds` ranges over: the joint tables that fit the declarations or, from data, each test's own figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.bounds import MOST_PATTERNS_AT_ONCE, FittingTables
from decidelang.accuracy.declared_tests import Block, DeclaredTests
from decidelang.accuracy.dependence import cell_of
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import all_patterns, sum_by
from decidelang.accuracy.study import Study
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, method, warning
from decidelang.core.progress import tracked
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import percent
from decidelang.language.sweeps import Swept, check_size
from decidelang.session.checked_after import checked_selectively
from decidelang.session.combination import Combination
from decidelang.session.declared_tables import declared_base_rate, declared_tests, linked_sets, table_mates
from decidelang.session.evidence.base import Batch, Evidence
from decidelang.session.evidence.declared import MAX_TESTS, Declared
from decidelang.session.evidence.dependence_notes import stated_notes
from decidelang.session.evidence.observed import Observed
from decidelang.session.samples import outcome_expression
from decidelang.session.state import DataTest, State

MAX_WITH_CORRELATIONS = 12
_MOST_ENTRIES = 30_000_000
_CELLS_A_PROGRAMME = 2048
_NO_SAMPLING_ERROR = warning("no_sampling_error", "The range leaves out sampling error.")


class BoundedBatch(NamedTuple):
    """The tables that fit at the points of a batch, which holds the table that rules are fitted on."""

    batch: Batch
    fitting: FittingTables
    study: Study | None = None

    def calls(self, combination: Combination) -> Array:
        """(points, patterns): the combination's decision on each of the tables' patterns."""
        batch, tests = self.batch, self.fitting.declared_set.tests
        if batch.joint.cases is None:
            return batch.calls(combination)[:, cell_of(batch.joint.tests, tests)]
        train = batch.joint if batch.train is None else batch.train
        strategy, patterns = combination.strategy(batch.at), all_patterns(len(combination.tests))
        return strategy.apply(train, batch.costs, patterns)[0].calls[:, cell_of(combination.tests, tests)]


@dataclass(eq=False)
class PossibleTables:
    """With `held_out`, a test whose cut-off is learned has the figures that it gets on unseen cases."""

    state: State
    evidence: Evidence
    tests: Sequence[str]
    held_out: bool = False

    def __post_init__(self) -> None:
        """Latent classes owe each test's figures to a model of the dependence, which cannot then be left open."""
        if isinstance(self.state.tests[self.tests[0]], DataTest):
            outcome_expression(self.state)

    @cached_property
    def _involved(self) -> list[str]:
        linked = linked_sets(self.state, self.tests) if isinstance(self.evidence, Declared) else []
        tests = list(dict.fromkeys([*self.tests, *(test for members in linked for test in members)]))
        limit = MAX_WITH_CORRELATIONS if linked else MAX_TESTS
        if len(tests) > limit:
            raise DecideError(
                f"{len(tests)} tests are past the limit of {limit} for"
                f" `bounds`{' with correlations' if linked else ''}.",
                "Use fewer tests.",
            )
        check_size(len(self.evidence.grid), 2 ** len(tests))
        return tests

    def parts(self) -> Iterator[BoundedBatch]:
        patterns = 2 ** len(self._involved)
        if not isinstance(self.evidence, Declared):
            self._refuse_selection()
            batches = list(self.evidence.scored_batches(self.tests))
            for batch in tracked(batches, "Finding the bounds"):
                assert isinstance(self.evidence, Observed)
                study = self.evidence.studies[int(batch.points[0])][0]
                joint = study.held_out_table(self.tests) if self.held_out else batch.joint
                yield BoundedBatch(batch, self._observed(joint), study)
            return
        state, size = self.state, 1 if patterns > MOST_PATTERNS_AT_ONCE else _CELLS_A_PROGRAMME // patterns
        for whole in self.evidence.batches(self.tests):
            for start in tracked(range(0, len(whole.points), size), "Finding the bounds"):
                some = slice(start, start + size)
                batch = Batch(whole.points[some], whole.at[some], whole.joint[some], whole.costs[some])
                declared_set = declared_tests(state, self.tests, batch.at, declared_base_rate(state))
                declared_set = replace(
                    declared_set, blocks=tuple(block.margin(self._involved) for block in declared_set.blocks)
                )
                if (
                    len(declared_set.blocks) > 1
                    and sum(b.present.shape[1] - 1 for b in declared_set.blocks) * patterns > _MOST_ENTRIES
                ):
                    raise DecideError(
                        "A `joint` table this large, with so many other tests, is past the limit of `bounds`.",
                        "Use fewer tests.",
                    )
                yield BoundedBatch(batch, FittingTables(declared_set))

    @property
    def whole_table_is_stated(self) -> bool:
        return set(self.tests) <= {self.tests[0], *table_mates(self.state, self.tests[0])}

    def _observed(self, joint: Joint) -> FittingTables:
        joint = replace(joint.complete(), base_rate=joint.base_rate)
        if not (joint.present.any() and joint.absent.any()):
            raise DecideError(
                "`bounds` needs cases with every result, and one of the two groups has none.",
                "Leave out the tests that are mostly missing.",
            )
        place = (1 - joint.patterns.astype(np.int64)) @ (1 << np.arange(len(self.tests))[::-1])
        seen = Block(
            joint.tests, *(sum_by(place, group, 2 ** len(self.tests)) for group in (joint.present, joint.absent))
        )
        blocks = [seen] if self.whole_table_is_stated else [seen.margin([test]) for test in self.tests]
        return FittingTables(DeclaredTests(joint.base_rate, tuple(blocks)), seen)

    def _refuse_selection(self) -> None:
        assert isinstance(self.evidence, Observed)
        by_design = self.evidence.first[1]
        if self.evidence.biased or by_design.scored.bias is not None:
            raise checked_selectively("which biases the figures that `bounds` starts from")
        for test in self.tests:
            if labels := by_design.run_only_after(test) or by_design.run_only_after(test, scored=False):
                raise DecideError(
                    f"`{test}` was run only after {' '.join(labels)}, so its sensitivity and specificity in everyone"
                    " are unknown.",
                    "`bounds` starts from those; `combine` scores the sequence that was really used.",
                )

    def notes(self) -> list[Note]:
        evidence, state = self.evidence, self.state
        if not isinstance(evidence, Declared):
            return [*self._observed_notes(), *evidence.assumptions()]
        declared_set, rate = evidence.declarations[0][1], percent(evidence.base_rate[0], 4)
        notes = [] if isinstance(state.base_rate, Swept) else [assumption("base_rate", f"The base rate is {rate}.")]
        notes += stated_notes(state, declared_set, equal_phi=False)
        if any(link.at is not None for link in declared_set.links):
            notes.append(method("unequal_phi", "The range lets phi differ between the groups; `assumed` does not."))
        if len(declared_set.blocks) > 1:
            filled = "is the table of maximum entropy" if declared_set.links else "takes the tests to be independent"
            tables = " apart from their `joint` tables" if any(len(b.tests) > 1 for b in declared_set.blocks) else ""
            notes.append(assumption("assumed", f"`assumed` {filled}{'' if declared_set.links else tables}."))
        if any(block.draw for block in declared_set.blocks):
            notes.append(_NO_SAMPLING_ERROR)
        return notes + evidence.sweep_notes()

    def _observed_notes(self) -> list[Note]:
        notes, joint = [_NO_SAMPLING_ERROR], next(self.evidence.scored_batches(self.tests)).joint
        if not self.whole_table_is_stated:
            kept = "`assumed` is what the data show; the range keeps each test's sens and spec and frees the rest."
            notes.append(assumption("assumed", kept))
        if (joint.patterns == MISSING).any():
            complete = joint.complete().pattern_cases.sum()
            notes.append(assumption("complete_cases", f"This rests on the {complete:,.0f} cases with every result."))
        return notes
