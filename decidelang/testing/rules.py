"""The conformance check for rules."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import all_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE, Strategy
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.plugin.rule import Rule
from decidelang.stats.arithmetic import shares
from decidelang.testing.verdicts import check_declaration, require, trying

_TABLES = 24
_MOST_TESTS = 4


def check_rule(rule: Rule, /, *arguments: Any, **keywords: Any) -> None:
    """Fit a rule, with these arguments, on many invented tables, and check what it returns and what it declares.

    The tables have from the fewest tests that the rule takes up to four. They include ties, perfect and useless tests,
    and patterns that never occur.
    """
    __tracebackhide__ = True
    check_declaration(rule, Rule, arguments, keywords)
    trials = list(_trials(rule, arguments, keywords))
    require(trials, rule, "said that it does not apply to any of the tables tried.")
    for trial in trials:
        trial.check_repeatable()
        trial.check_tests_used()
        if not trial.strategy.learns:
            require(
                not trial.varies, rule, "declares learns=False, but its decisions depend on the table or the costs."
            )
        elif rule.batched:
            trial.check_batches()
    if learning := [trial for trial in trials if trial.strategy.learns]:
        advice = "decided alike on every table. Declare learns=False, or its results will be called cross-validated."
        require(any(trial.varies for trial in learning), rule, advice)
    if rule.handles_missing:
        gaps = [trial.with_gaps() for trial in trials]
        calls, as_positive, as_negative = (np.concatenate(parts) for parts in zip(*gaps))
        for filled, word in ((as_positive, "positive"), (as_negative, "negative")):
            advice = f"declares handles_missing=True, but treats a missing result (-1) as a {word} one."
            require((as_positive == as_negative).all() or (calls != filled).any(), rule, advice)


class _Trial(NamedTuple):
    """A rule on one number of tests, with its calls and the tests it read for every pattern, a row a table."""

    rule: Rule
    strategy: Strategy
    tables: Joint
    costs: Costs
    calls: Array
    used: Array

    @property
    def varies(self) -> bool:
        return bool((self.calls != self.calls[0]).any() or (self.used != self.used[0]).any())

    def decide(self, patterns: Array, what: str, tables: Joint | None = None) -> tuple[Array, Array]:
        with trying(f"on {len(self.tables.tests)} tests, {what}"):
            answers = [
                _decided(self.strategy, (tables or self.tables)[point], self.costs[point], patterns)
                for point in range(len(self.tables))
            ]
        return np.stack([calls for calls, _ in answers]), np.stack([used for _, used in answers])

    def check_repeatable(self) -> None:
        patterns = self.tables.patterns
        calls, used = self.decide(patterns, "a second time")
        same = (calls == self.calls).all() and (used == self.used).all()
        require(same, self.rule, "gave different decisions when fitted twice on one table. It must not use chance.")
        for some in (np.arange(len(patterns))[:0:-1], np.array([0]), np.array([len(patterns) - 1])):
            calls, _ = self.decide(patterns[some], "and asked about only some of the patterns")
            advice = "decides a pattern differently according to which others it is asked about, or their order."
            require((calls == self.calls[:, some]).all(), self.rule, advice)

    def check_tests_used(self) -> None:
        patterns = self.tables.patterns
        alike = ((patterns[:, None] == patterns) | ~self.used[:, :, None]).all(-1)
        differ = self.calls[:, :, None] != self.calls[:, None]
        require(
            not (alike & differ).any(), self.rule, "reports a test as not used, though its result changes the call."
        )

    def check_batches(self) -> None:
        for size in (len(self.tables), len(self.tables.tests), len(self.tables.patterns), 1):
            part = slice(size)
            with trying("on a batch of tables, as it declares batched=True"):
                calls, used = _decided(self.strategy, self.tables[part], self.costs[part], self.tables.patterns)
            same = (calls == self.calls[part]).all() and (used == self.used[part]).all()
            require(same, self.rule, "declares batched=True, but decides differently on a batch than on each table.")

    def with_gaps(self) -> tuple[Array, Array, Array]:
        """The calls on patterns with gaps: as they are, with each gap made positive, and with each made negative."""
        complete, what = self.tables.patterns, "with missing results, as it declares handles_missing=True"
        patterns = np.array(list(product((POSITIVE, NEGATIVE, MISSING), repeat=complete.shape[1])), dtype=np.int8)
        gapped = patterns == MISSING
        calls, _ = self.decide(patterns, what)
        fills = ((patterns[:, None] == complete) | gapped[:, None]).all(-1)
        possible = ((self.calls[:, None] == calls[..., None]) & fills).any(-1) | (calls == INCONCLUSIVE)
        advice = "declares handles_missing=True, but makes a call that no filling of the missing results would give."
        require(possible.all(), self.rule, advice)
        chance = np.where(gapped, 0.2, 0.8).prod(1)
        present, absent = (group @ fills.T * chance for group in (self.tables.present, self.tables.absent))
        self.decide(patterns, what, replace(self.tables, patterns=patterns, present=present, absent=absent))
        filled = [self.decide(np.where(gapped, np.int8(fill), patterns), what)[0] for fill in (POSITIVE, NEGATIVE)]
        return calls.ravel(), filled[0].ravel(), filled[1].ravel()


def _trials(rule: Rule, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Iterator[_Trial]:
    most = min(max(rule.min_tests, _MOST_TESTS), rule.max_tests or rule.min_tests + _MOST_TESTS)
    for size in range(rule.min_tests, most + 1):
        tables, costs = _invented(rule.tests or tuple(f"T{number + 1}" for number in range(size)))
        answers, untouched = {}, astuple(costs)
        with trying(f"on {size} tests"):
            strategy = rule.strategy(rule.name, tables.tests, arguments, keywords)
            for point in range(len(tables)):
                try:
                    answers[point] = _decided(strategy, tables[point], costs[point], tables.patterns)
                except NotApplicable:
                    continue
        require(all(map(np.array_equal, untouched, astuple(costs))), rule, "changes the costs that it is given.")
        if answers:
            points, (calls, used) = np.array(list(answers)), map(np.stack, zip(*answers.values()))
            yield _Trial(rule, strategy, tables[points], costs[points], calls, used)


def _decided(strategy: Strategy, table: Joint, costs: Costs, patterns: Array) -> tuple[Array, Array]:
    calls, used = strategy.fit(table, costs).decide(patterns)
    batch = table.base_rate.shape
    used = np.broadcast_to(True if used is None else used, (*batch, *patterns.shape))
    return np.broadcast_to(calls, (*batch, len(patterns))), used


def _invented(tests: tuple[str, ...]) -> tuple[Joint, Costs]:
    random, patterns = np.random.default_rng(1), all_patterns(len(tests))
    sens, spec = random.uniform(0.4, 0.97, (2, _TABLES, 1, len(tests)))
    sens[0], spec[0] = 0.7, 0.7
    sens[1, :, 0], spec[1, :, 0] = 1, 1
    sens[2, :, -1], spec[2, :, -1] = 0.5, 0.5
    sens[3, :, 0], spec[3, :, 0] = 1, 0
    groups = np.stack([np.where(patterns, rate, 1 - rate).prod(-1) for rate in (sens, 1 - spec)])
    groups[:, 8:] = shares(groups[:, 8:] * random.lognormal(size=groups[:, 8:].shape))
    groups[:, -4:] = random.multinomial(10, groups[:, -4:]) / 10
    base_rate = np.resize([0.1, 0.5, 0.3, 0.02, 0.8], _TABLES)
    miss, false_alarm = np.resize([1.0, 1, 10, 1], _TABLES), np.resize([1.0, 1, 1, 1, 1, 4, 1], _TABLES)
    costs = Costs(miss, false_alarm, np.resize([1, 0.2], _TABLES), random.uniform(0, 0.1, (_TABLES, len(tests))))
    return Joint(tests, patterns, groups[0], groups[1], base_rate), costs
