"""A rule: a function that is fitted on a joint table and decides patterns of results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.strategy import Decisions, Fitted, Strategy
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.plugin.extension import Decorator, Extension


@dataclass(frozen=True, eq=False)
class Rule(Extension):
    """`@rule` makes one of `function(train, costs, *arguments)`, which returns a function from patterns to decisions.

    Declare `learns=False` if the decisions never depend on `train` or `costs`, `batched=True` if it copes with a batch
    axis in front of their arrays, `handles_missing=True` if it wants patterns with gaps, `graded=True` if it
    wants the grades of graded tests (`train.grades`), and `name`, `example`, `min_tests` or `max_tests` as needed.
    """

    kind: ClassVar[str] = "rule"
    given_by_engine: ClassVar[int] = 2

    learns: bool | Callable[..., bool] = True
    batched: bool = False
    handles_missing: bool = False
    min_tests: int = 1
    max_tests: int | None = None
    tests: tuple[str, ...] | None = None
    """The tests of a rule that is written for particular ones."""
    graded: bool | tuple[str, ...] = False
    """Whether it reads grades, or of which tests. It gets the others at their best cuts."""

    def strategy(
        self, name: str, tests: Sequence[str], arguments: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None
    ) -> Strategy:
        bound = self.check_arguments(arguments, keywords or {})
        self._check_size(len(tests))
        with self.blamed():
            learns = self.learns(len(tests), **bound.arguments) if callable(self.learns) else self.learns

        # A stranger's points score, such as 100 * a + 60 * b, must not overflow.
        kind = np.int8 if self.is_ours else np.int32

        def fit(train: Joint, costs: Costs) -> Fitted:
            with self.blamed():
                made = self.function(_read_only(train, kind), costs, *bound.args, **bound.kwargs)
            fitted = made if isinstance(made, Fitted) else Fitted(made)
            if not callable(fitted.decide):
                raise self.fault("must return a function from patterns to decisions")

            def decide(patterns: Array) -> Decisions:
                with self.blamed():
                    decided = fitted.decide(_locked(patterns.astype(kind, copy=False)))
                    return self._checked(decided, train.base_rate.shape, patterns.shape)

            return replace(fitted, decide=decide, describe=fitted.describe and self.blamed()(fitted.describe))

        graded = frozenset(tests if self.graded is True else self.graded or ())
        return Strategy(name, tuple(tests), fit, learns, self.batched, self.handles_missing, graded=graded)

    def _check_size(self, tests: int) -> None:
        if self.min_tests == self.max_tests != tests:
            needs = f"exactly {counted(self.min_tests, 'test')}"
        elif tests < self.min_tests:
            needs = f"at least {counted(self.min_tests, 'test')}"
        elif self.max_tests is not None and tests > self.max_tests:
            needs = f"at most {counted(self.max_tests, 'test')}"
        else:
            return
        raise NotApplicable(f"`{self.name}` needs {needs}, not {tests}.", f"Name them: `combine {self.name} A B C`.")

    def _checked(self, decided: Any, batch: tuple[int, ...], shape: tuple[int, ...]) -> Decisions:
        calls, used = decided if isinstance(decided, tuple) else (decided, None)
        calls = np.asarray(calls)
        if calls.shape not in (shape[:1], batch + shape[:1]):
            raise self.fault(f"returned decisions of the wrong shape, {calls.shape}, for {shape[0]} patterns")
        if calls.dtype != bool and not ((calls == 1) | (calls == 0) | (calls == -1)).all():
            raise self.fault("returned a decision that is not 1 (positive), 0 (negative) or -1 (inconclusive)")
        if used is not None:
            used = np.asarray(used, dtype=bool)
            if used.shape not in (shape, batch + shape):
                raise self.fault(f"returned the tests it used in the wrong shape, {used.shape}, not {shape}")
        return Decisions(calls.astype(np.int8, copy=False), used)


def _locked(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _read_only(table: Joint, kind: type) -> Joint:
    figures: dict[str, Any] = {name: _locked(getattr(table, name)) for name in ("present", "absent", "base_rate")}
    return replace(table, patterns=_locked(table.patterns.astype(kind, copy=False)), **figures)


rule = Decorator(Rule)
