"""A rule as a model of a yes/no judge: the cues are its tests, and the judge's answer is its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.cutter import Cutter
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.accuracy.strategy import INCONCLUSIVE, Strategy
from decidelang.answers.combining import combination_of, name_called
from decidelang.core.errors import DecideError, located
from decidelang.core.vector import Array, Vector
from decidelang.engine.cases import Cases, Column
from decidelang.engine.folds import Folds
from decidelang.engine.learner import Training
from decidelang.engine.plan import Plan
from decidelang.judges.decisions import Answers, Guesses
from decidelang.judges.profiles import Profiles
from decidelang.language.sweeps import Grid
from decidelang.session.invocation import Invocation
from decidelang.syntax.nodes import Node
from decidelang.topics.judges.named_panel import NamedPanel

_CASES_A_BATCH, _MOST_IN_TABLES = 200, 4_000_000


@dataclass(frozen=True, eq=False)
class RuleModel:
    """Cues are cut at Youden's index, as in `combine`. For a rule that `follows_one` cue, the cut is the judge's whole
    policy, and is put where it gives the most hits."""

    strategy: Strategy
    cases: Profiles
    follows_one: bool
    communal = False

    @property
    def name(self) -> str:
        return self.strategy.name

    @property
    def parameters(self) -> int:
        """A cut-off for each cue, and the rule's own choice."""
        return len(self.strategy.tests) + 1

    def __call__(self, part: Answers) -> Guesses:
        """Judges are fitted together over all their cases, so those who share few go in small batches."""
        (judges, rounds, cases), tests = part.fold.shape, len(self.strategy.tests)
        fits = rounds * (part.folds + 1)
        most = judges if len(np.unique(part.cases)) <= 3 * cases else max(_CASES_A_BATCH // cases, 1)
        while most > 1 and most * fits * min(2**tests, most * fits * cases) > _MOST_IN_TABLES:
            most //= 2
        calls, reads = map(np.concatenate, zip(*map(self._calls, part.in_batches(most))))
        return Guesses(calls, calls, calls, reads=reads)

    def _calls(self, part: Answers) -> tuple[Array, Array]:
        """A round of the folds is one judge's. Each case is three entries: its yeses, its noes, and one without weight
        in a further fold, whose fit therefore learns from all the cases."""
        judges, rounds, _ = part.fold.shape
        used, place = np.unique(part.cases, return_inverse=True)
        size, place = len(used), place.reshape(judges, 1, -1)
        fold, weight = np.full((judges, rounds, 3 * size), part.folds), np.zeros((judges, rounds, 3 * size))
        for start, answers in ((0, part.yes), (size, part.no)):
            np.put_along_axis(fold, place + start, part.fold, 2)
            np.put_along_axis(weight, place + start, answers[:, None], 2)
        counts = weight.reshape(-1, 3 * size)
        folds = Folds(part.folds + 1, np.arange(3 * size) % (2 * size), fold.reshape(counts.shape), counts, counts)
        no = np.arange(2, dtype=np.int8).repeat(size)
        columns = {test: self._column(test, np.tile(used, 2)) for test in self.strategy.tests}
        cases = Cases(columns, Column.of(Vector("logical", 1 - no)), Plan(np.ones(2 * size, dtype=int), no))
        costs = replace(Costs.equal(1, len(columns)), stated=self.follows_one)
        fit = RuleLearner(self.strategy, Cutter(costs), costs).fit(
            Training(cases, folds, np.ones(2 * size, dtype=bool))
        )

        def of_own_cases(values: Array) -> Array:
            values = values.reshape(fold.shape)
            fitted = np.take_along_axis(values[:, :1], place + 2 * size, 2)
            return np.concatenate([np.take_along_axis(values, place, 2), fitted], axis=1)

        (calls, read), fits, patterns = fit.decisions(), of_own_cases(folds.fit), of_own_cases(fit.held_out_patterns)
        shape = folds.fits, calls.shape[-1]
        calls = np.broadcast_to(calls, shape)[fits, patterns]
        read = np.broadcast_to(True if read is None else read, (*shape, len(columns)))[fits[:, -1], patterns[:, -1]]
        return np.where(calls == INCONCLUSIVE, 0.5, calls), read.max(1)

    def _column(self, cue: str, cases: Array) -> Column:
        """Even a yes/no cue is a marker, as each judge may read it either way."""
        terms = self.cases.cues[cases][:, [source == cue for source in self.cases.sources]]
        if terms.shape[1] == 1:
            return Column.of(Vector.of(terms[:, 0]))
        codes = (terms @ np.arange(1, terms.shape[1] + 1)).astype(np.int32)
        return Column(codes, np.arange(terms.shape[1] + 1).astype(str).astype(object))


def rule_of(call: Invocation, node: Node, study: NamedPanel, taken: Sequence[str]) -> RuleModel | None:
    """The rule that `node` names or calls, with the cues as its tests; None if it names none, or cannot apply."""
    name, cases = name_called(call, node, "a model"), study.panel.cases
    if not study.panel.yes_no or name in call.session.registry.models or name not in call.session.rules:
        return None
    rule = combination_of(call, node, list(dict.fromkeys(cases.sources)))
    with located(node.span):
        if rule.name in taken:
            raise DecideError(f"`{node.span.text}` is named twice.", "Name each one once.")
        if rule.axes:
            raise DecideError(f"`{rule.name}` follows a sweep, which judges cannot.", "Give it one value.")
        for test in set(rule.tests) - set(cases.sources):
            raise DecideError(f"`{name}` reads `{test}`, which is not a cue.", "Declare it with `cues`.")
        return RuleModel(rule.strategy(Grid()), cases, name == "ttb")
