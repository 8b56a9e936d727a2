"""Checks that a plugin keeps its side of the contract. Call them from any test; they raise `AssertionError`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.formulas.examples import Examples, Procedure, Score
from decidelang.accuracy.joint import Joint, all_patterns
from decidelang.accuracy.strategy import INCONCLUSIVE
from decidelang.core.errors import DecideError, NotApplicable, Source
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.judges.profiles import Profiles
from decidelang.plugin.extension import BUILT_IN, Extension
from decidelang.plugin.method import FormulaMethod
from decidelang.plugin.model import Model
from decidelang.plugin.registry import Plugin
from decidelang.plugin.rule import Rule
from decidelang.session.interpreter import Interpreter
from decidelang.stats.arithmetic import shares
from decidelang.topics.workbench.manual import runnable_anywhere

__all__ = ["check_method", "check_model", "check_plugin", "check_rule"]
__tracebackhide__ = True
_TABLES, _MOST_TESTS, _PROFILES, _CASES = 24, 4, 40, 120
_CUES = ("X1", "X2", "X3", "X4")
_UNDOCUMENTED = "has no docstring, which `help` shows to its users."
_LEAKS = "computes a case's {} from the other cases given with it. Take any mean or scale from `train`."


def check_plugin(module: object, **arguments: Mapping[str, Any]) -> None:
    """Check a plugin module's hooks, and every rule, model, method and statement that it offers.

    Give the arguments to try any of them with under its name, as in `check_plugin(module, at_least={"k": 2})`.
    """
    session = Interpreter(lambda shown: None, installed_plugins=False)
    registry, name = session.registry, getattr(module, "__name__", "plugin")
    registry.add(Plugin(name, name), lambda: module)
    registry.collect_all()
    if registry.problems:
        raise AssertionError(" ".join(registry.problems))
    everything: list[Mapping[str, Extension]] = [registry.rules, registry.models, registry.methods, registry.verbs]
    offered = [extension for kind in everything for extension in kind.values() if extension.origin != BUILT_IN]
    if not offered:
        raise AssertionError(f"The plugin `{name}` offers no rule, model, method or statement.")
    if strays := sorted(arguments.keys() - {extension.name for extension in offered}):
        raise AssertionError(f"The plugin `{name}` offers nothing called `{strays[0]}`.")
    checks: dict[str, Callable[..., None]] = {"rule": check_rule, "model": check_model, "method": check_method}
    for extension in offered:
        if extension.kind in checks:
            checks[extension.kind](extension, **arguments.get(extension.name, {}))
        else:
            _require(extension.doc, extension, _UNDOCUMENTED)
            _require(extension.example, extension, "has no `example`, which `help` shows to its users.")
            with _trying("with its example"):
                session.run(Source(f"{runnable_anywhere(extension.example)}\nreset", "example"))


def _require(holds: object, extension: Extension, otherwise: str) -> None:
    if not holds:
        raise AssertionError(f"The {extension.kind} `{extension.name}` {otherwise}")


def _check_declaration(extension: object, kind: type[Extension], arguments: Sequence, keywords: Mapping) -> None:
    if not isinstance(extension, kind):
        raise AssertionError(f"{extension!r} is not decorated with @{kind.kind}.")
    _require(extension.doc, extension, _UNDOCUMENTED)
    with _trying("with the arguments given to the check"):
        extension.check_arguments(arguments, keywords)


@contextmanager
def _trying(what: str) -> Iterator[None]:
    """Turn an error into a failed check that says what was being tried, and keeps the plugin's own traceback."""
    try:
        yield
    except DecideError as error:
        message = error.message.replace(" (built-in)", "")
        raise AssertionError(f"{message} It was tried {what}.") from (error.__cause__ or error)


def check_rule(rule: Rule, /, *arguments: Any, **keywords: Any) -> None:
    """Fit a rule, with these arguments, on many invented tables, and check what it returns and what it declares.

    The tables have from the fewest tests that the rule takes up to four. They include ties, perfect and useless tests,
    and patterns that never occur.
    """
    _check_declaration(rule, Rule, arguments, keywords)
    most = min(max(rule.min_tests, _MOST_TESTS), rule.max_tests or rule.min_tests + _MOST_TESTS)
    trials = [_RuleTrial(rule, size, arguments, keywords) for size in range(rule.min_tests, most + 1)]
    trials = [trial for trial in trials if len(trial.tables)]
    _require(trials, rule, "said that it does not apply to any of the tables tried.")
    for trial in trials:
        trial.check_repeatable()
        trial.check_tests_used()
        if not trial.strategy.learns:
            advice = "declares learns=False, but its decisions depend on the table or the costs."
            _require(not trial.varies, rule, advice)
        elif rule.batched:
            trial.check_batches()
    if learning := [trial for trial in trials if trial.strategy.learns]:
        advice = "decided alike on every table. Declare learns=False, or its results will be called cross-validated."
        _require(any(trial.varies for trial in learning), rule, advice)
    if rule.handles_missing:
        gaps = [trial.with_gaps() for trial in trials]
        calls, as_positive, as_negative = (np.concatenate(parts) for parts in zip(*gaps))
        for filled, word in ((as_positive, "positive"), (as_negative, "negative")):
            advice = f"declares handles_missing=True, but treats a missing result (-1) as a {word} one."
            _require((as_positive == as_negative).all() or (calls != filled).any(), rule, advice)


class _RuleTrial:
    """A rule on the tables of `size` tests that it applies to. `calls` and `used` have a row for each table."""

    def __init__(self, rule: Rule, size: int, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        tables, costs = _invented_tables(rule.tests or tuple(f"T{number + 1}" for number in range(size)))
        answers, untouched = {}, astuple(costs)
        with _trying(f"on {size} tests"):
            self.rule, self.strategy = rule, rule.strategy(rule.name, tables.tests, arguments, keywords)
            for point in range(len(tables)):
                with suppress(NotApplicable):
                    answers[point] = self._decided(tables[point], costs[point], tables.patterns)
        _require(all(map(np.array_equal, untouched, astuple(costs))), rule, "changes the costs that it is given.")
        applies = np.array(list(answers), dtype=int)
        self.tables, self.costs = tables[applies], costs[applies]
        self.calls = np.array([calls for calls, _ in answers.values()])
        self.used = np.array([used for _, used in answers.values()])

    def _decided(self, table: Joint, costs: Costs, patterns: Array) -> tuple[Array, Array]:
        calls, used = self.strategy.fit(table, costs).decide(patterns)
        shape = (*table.base_rate.shape, *patterns.shape)
        return np.broadcast_to(calls, shape[:-1]), np.broadcast_to(True if used is None else used, shape)

    @property
    def varies(self) -> bool:
        return bool((self.calls != self.calls[0]).any() or (self.used != self.used[0]).any())

    def decide(self, patterns: Array, what: str, tables: Joint | None = None) -> tuple[Array, Array]:
        with _trying(f"on {len(self.tables.tests)} tests, {what}"):
            points, tables = range(len(self.tables)), tables or self.tables
            calls, used = zip(*(self._decided(tables[n], self.costs[n], patterns) for n in points))
        return np.stack(calls), np.stack(used)

    def check_repeatable(self) -> None:
        patterns = self.tables.patterns
        calls, used = self.decide(patterns, "a second time")
        same = (calls == self.calls).all() and (used == self.used).all()
        _require(same, self.rule, "gave different decisions when fitted twice on one table. It must not use chance.")
        for some in (np.arange(len(patterns))[:0:-1], np.array([0]), np.array([len(patterns) - 1])):
            calls, _ = self.decide(patterns[some], "and asked about only some of the patterns")
            advice = "decides a pattern differently according to which others it is asked about, or their order."
            _require((calls == self.calls[:, some]).all(), self.rule, advice)

    def check_tests_used(self) -> None:
        patterns = self.tables.patterns
        alike = ((patterns[:, None] == patterns) | ~self.used[:, :, None]).all(-1)
        hidden = alike & (self.calls[:, :, None] != self.calls[:, None])
        _require(not hidden.any(), self.rule, "reports a test as not used, though its result changes the call.")

    def check_batches(self) -> None:
        for size in (len(self.tables), len(self.tables.tests), len(self.tables.patterns), 1):
            part = slice(size)
            with _trying("on a batch of tables, as it declares batched=True"):
                calls, used = self._decided(self.tables[part], self.costs[part], self.tables.patterns)
            same = (calls == self.calls[part]).all() and (used == self.used[part]).all()
            _require(same, self.rule, "declares batched=True, but decides differently on a batch than on each table.")

    def with_gaps(self) -> tuple[Array, Array, Array]:
        """The calls on patterns with gaps: as they are, with each gap made positive, and with each made negative."""
        complete, what = self.tables.patterns, "with missing results, as it declares handles_missing=True"
        patterns = np.array(list(product((POSITIVE, NEGATIVE, MISSING), repeat=complete.shape[1])), dtype=np.int8)
        gapped = patterns == MISSING
        calls, _ = self.decide(patterns, what)
        fills = ((patterns[:, None] == complete) | gapped[:, None]).all(-1)
        possible = ((self.calls[:, None] == calls[..., None]) & fills).any(-1) | (calls == INCONCLUSIVE)
        advice = "declares handles_missing=True, but makes a call that no filling of the missing results would give."
        _require(possible.all(), self.rule, advice)
        chance = np.where(gapped, 0.2, 0.8).prod(1)
        present, absent = (group @ fills.T * chance for group in (self.tables.present, self.tables.absent))
        self.decide(patterns, what, replace(self.tables, patterns=patterns, present=present, absent=absent))
        filled = [self.decide(np.where(gapped, np.int8(fill), patterns), what)[0] for fill in (POSITIVE, NEGATIVE)]
        return calls.ravel(), filled[0].ravel(), filled[1].ravel()


def _invented_tables(tests: tuple[str, ...]) -> tuple[Joint, Costs]:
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


def check_model(model: Model, /, *arguments: Any, **keywords: Any) -> None:
    """Set a model up, with these arguments, on invented cases, and check what it returns and what it declares.

    The cues are called X1 to X4: one takes both signs, one is large, one is a rating from 1 to 7, and one is 0 or 1.
    The held-out cases go a little beyond the range of the training ones.
    """
    _check_declaration(model, Model, arguments, keywords)
    specification = model.specification(model.name, arguments, keywords)
    trains = [_invented_profiles(seed) for seed in range(len(_CUES))]
    new = replace(_invented_profiles(len(trains), sd=1.3), composite=None)

    def features(train: Profiles, rows: Array | slice = slice(None), with_composite: bool = model.learns) -> Array:
        hidden = "" if with_composite else ", without `train.composite` as it declares learns=False"
        with _trying(f"on {_PROFILES} cases of the cues X1 to X4{hidden}"):
            form = specification.form(train.take(slice(None), with_composite))
            return form.features((new if model.learns else replace(train, composite=None)).take(rows))

    each = [features(train) for train in trains]
    for train, terms in zip(trains, each):
        advice = "gave different features the second time. It must not use chance."
        _require(_same(features(train), terms), model, advice)
        for rows in (np.arange(_PROFILES)[:2:-2], np.array([1])):
            _require(_same(features(train, rows), terms[rows]), model, _LEAKS.format("features"))
        if not model.learns:
            advice = "declares learns=False, but its features depend on `train.composite`."
            _require(_same(features(train, with_composite=True), terms), model, advice)
    if model.learns:
        advice = "gave the same features whatever it was trained on. Declare learns=False, which is much quicker."
        _require(not all(_same(terms, each[0]) for terms in each), model, advice)
    if model.learns and model.batched:
        cues, composites = np.stack([train.cues for train in trains]), np.array([train.composite for train in trains])
        with _trying("on a batch of training sets, as it declares batched=True"):
            form = specification.form(replace(new, cues=cues, composite=composites))
            batch = form.features(replace(new, cues=np.stack([new.cues] * len(trains))))
        advice = "declares batched=True, but gives different features for a batch than for each training set."
        _require(all(map(_same, batch, each)), model, advice)
    if rescale := specification.form(trains[0].take(slice(None), model.learns)).rescale:
        ratings = np.random.default_rng(0).integers(1, 8, (_PROFILES, 3)) + np.array([0.0, -4, 90])
        with _trying("on the ratings of three judges, one with ratings of both signs"):
            rescaled, back = rescale(ratings)
            _require(_same(back(rescaled), ratings), model, "does not bring rescaled ratings back to what they were.")


def _same(one: Array, other: Array) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-7, atol=1e-9)


def _invented_values(random: np.random.Generator, cases: int, sd: float = 1, limit: float = np.inf) -> Array:
    """(cases, 4): a column of both signs, a large one, a rating from 1 to 7, and 0 or 1."""
    signed, large = sd * np.clip(random.normal(size=(2, cases)), -limit, limit)
    return np.column_stack([signed, 100 + 15 * large, random.integers(1, 8, cases), random.integers(0, 2, cases)])


def _invented_profiles(seed: int, sd: float = 1) -> Profiles:
    cues = _invented_values(random := np.random.default_rng(seed), _PROFILES, sd, limit=2)
    weights = np.roll([1, -0.7, 0.4, 0.2], seed) / cues.std(0)
    return Profiles(cues, _CUES, _CUES, cues @ weights + random.normal(size=_PROFILES))


def check_method(method: FormulaMethod, /, *arguments: Any, **keywords: Any) -> None:
    """Fit a method, with these arguments, on invented cases, and check what it returns and what it declares.

    It is tried with a yes/no aim and with a number, and may refuse one. The predictors are x1 to x5: one takes both
    signs, one is large, one is a rating from 1 to 7, one is 0 or 1, and one is constant, as any may be in a fold.
    """
    _check_declaration(method, FormulaMethod, arguments, keywords)
    procedure, aims = method.procedure(arguments, keywords), []
    for yes_no in (True, False):
        what = f"on {_CASES} cases of x1 to x5, with {'a yes/no' if yes_no else 'a numeric'} aim"
        with _trying(what), suppress(NotApplicable):
            procedure.fit(train := _invented_examples(0, yes_no))
            aims.append((train, what))
    _require(aims, method, "said that it applies neither to a yes/no aim nor to a number.")
    for train, what in aims:
        _check_fits(method, procedure, train, what)


def _check_fits(method: FormulaMethod, procedure: Procedure, train: Examples, what: str) -> None:
    def fit(examples: Examples, how: str = "") -> tuple[Score, Array]:
        with _trying(what + how):
            return (score := procedure.fit(examples)), score.of(new)

    new, close = _invented_examples(1, train.yes_no).values, partial(np.allclose, rtol=1e-5, atol=1e-6)
    score, scores = fit(train)
    advice = "gave different scores the second time. Anything random must start from `train.seed`."
    _require(close(fit(train)[1], scores), method, advice)
    for rows in (np.arange(_CASES)[:2:-2], np.array([1])):
        with _trying(f"{what}, and asked about only some new cases"):
            _require(close(score.of(new[rows]), scores[rows]), method, _LEAKS.format("score"))

    if score.weights is not None:
        terms = new if score.derived is None else score.derived.of(new)
        advice = "gives weights that do not add up to its scores, so the printed formula would be wrong."
        _require(close(score.weights[0] + terms @ score.weights[1:], scores), method, advice)
    if score.used is not None:
        advice = "reports a term as not used, though its value changes the score."
        _require(close(score.of(np.where(score.used, new, new[::-1])), scores), method, advice)

    times = np.where((train.values[:, 3] > 0) == (train.aim > train.aim.mean()), 4, 1)
    weighted = fit(replace(train, weight=times * 1.0), ", and unequal weights")[1]
    repeated = fit(train.take(np.repeat(np.arange(_CASES), times)))[1]
    advice = "ignores `train.weight`, so it would be wrong under `sampling`."
    _require(close(repeated, scores) or not close(weighted, scores), method, advice)
    if method.counts or method.batched:
        declared = "counts" if method.counts else "batched"
        advice = f"declares {declared}=True, but a weight of 4 does not give what four rows do."
        _require(close(weighted, repeated), method, advice)
    if method.batched:
        held_in = np.arange(_CASES) % 3 > 0
        batch = replace(train, weight=np.array([times, held_in], dtype=float))
        together = fit(batch, ", and a batch of weights, as it declares batched=True")[1]
        each = np.array([weighted, fit(train.take(held_in))[1]])
        advice = "declares batched=True, but scores differently for a batch than for each training set."
        _require(close(np.broadcast_to(together, each.shape), each), method, advice)


def _invented_examples(seed: int, yes_no: bool) -> Examples:
    values = _invented_values(random := np.random.default_rng(seed), _CASES)
    aim = (values - values.mean(0)) / values.std(0) @ [1, -0.7, 0.4, 0.2] + random.normal(size=_CASES)
    return Examples.of(np.column_stack([values, np.full(_CASES, 3)]), aim > 0.3 if yes_no else aim)
