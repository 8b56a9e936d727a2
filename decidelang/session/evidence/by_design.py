"""What may be said when outcomes or results are missing by design."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from decidelang.accuracy.bayes import updated
from decidelang.accuracy.estimates import Estimates
from decidelang.accuracy.learner import Calls
from decidelang.accuracy.patterns import distinct_patterns, find_patterns
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.accuracy.score import Figures
from decidelang.accuracy.selection import Selection, only_after, run_more_after
from decidelang.accuracy.strategy import Strategy
from decidelang.accuracy.study import Study
from decidelang.core.errors import NotApplicable
from decidelang.core.notes import Note, warning
from decidelang.core.quantities import ENDS
from decidelang.core.vector import MISSING, NEGATIVE, POSITIVE, Array
from decidelang.core.words import percent
from decidelang.session.evidence.verification import Verification

_COUNTS = ("n", "n_fitted", "_fitted_present", "_unused", "clusters", "tp", "fp", "fn", "tn", "gained", "lost")
_MOSTLY = 0.5
_USE_THE_SEQUENCE = (
    "Score the sequence that was really used, with `all`, `any` or a rule of your own, and compare against that."
)


class MissingByDesign:
    def __init__(self, study: Study, verifications: list[Verification]) -> None:
        """There is a verification for the fitting sample, and one for any validation sample."""
        self.fitting, self.scored = verifications[0], verifications[-1]
        self.samples = [verification.sample for verification in verifications]
        self._study = study
        self._tests = list(study.sample.codes)
        self._found: dict[tuple[str, bool], list[Selection]] = {}

    def _run_more_after(self, test: str, scored: bool = True) -> list[Selection]:
        sample = self._study.scored if scored else self._study.sample
        if (test, scored) not in self._found and MISSING in sample.codes[test]:
            results = self._study.results(sample, self._tests)
            self._found[test, scored] = run_more_after(self._tests.index(test), self._tests, results, sample)
        return self._found.get((test, scored), [])

    def run_only_after(self, test: str, scored: bool = True) -> list[str]:
        """The results that a test was only run after, among the scored cases or else the fitting ones."""
        labels = [selection.label for selection in only_after(self._run_more_after(test, scored))]
        return sorted(
            labels, key=lambda label: self._tests.index(label[:-1]) if label[:-1] in self._tests else math.inf
        )

    def _mostly_after(self, test: str) -> Selection | None:
        return next((found for found in self._run_more_after(test) if found.otherwise < _MOSTLY * found.after), None)

    def reasons_for_gaps(self, tests: Sequence[str]) -> tuple[list[str], Array]:
        """The tests whose results prompted these to be run, and the cells in which one was never meant to be."""
        sample, found = self._study.scored, {test: self._run_more_after(test) for test in tests}
        prompting = [test for each in found.values() for selection in each for test in selection.tests]
        untested = np.zeros(len(sample.counts), dtype=bool)
        for test, selections in found.items():
            for selection in only_after(selections):
                untested |= ~selection.cells & (sample.codes[test] == MISSING)
        return list(dict.fromkeys(test for test in prompting if test in self._tests)), untested

    def label(self, test: str) -> str:
        if labels := self.run_only_after(test):
            return f"{test} among {' '.join(labels)}"
        return f"{test} mostly among {found.label}" if (found := self._mostly_after(test)) else test

    def refuse_learning(self, strategy: Strategy) -> None:
        for test in strategy.tests if strategy.learns else ():
            if labels := self.run_only_after(test, scored=False):
                raise NotApplicable(
                    f"`{strategy.name}` cannot learn from `{test}`, which was run only after {' '.join(labels)}: "
                    "how it does in everyone else is unknown.",
                    _USE_THE_SEQUENCE,
                )

    def refuse_comparing(self, test: str) -> None:
        if labels := self.run_only_after(test):
            problem = f"`{test}` was run only after {' '.join(labels)}, so it cannot be compared on everyone by itself."
            raise NotApplicable(problem, _USE_THE_SEQUENCE)

    def check_reached(self, test: str, earlier: Mapping[str, bool]) -> None:
        def holds(label: str) -> bool | None:
            """Whether the earlier results meet a condition, `A+` or `A != B`; None if they leave it open."""
            first, differs, second = label.partition(" != ")
            sides = (
                (earlier.get(first), earlier.get(second)) if differs else (earlier.get(label[:-1]), label[-1] == "-")
            )
            return None if None in sides else sides[0] != sides[1]

        only, mostly = self.run_only_after(test), self._mostly_after(test)
        if not all(map(holds, only)) or (not only and mostly and holds(mostly.label) is None):
            when = f"only after {' '.join(only)}" if only or not mostly else f"mostly after {mostly.label}"
            problem = f"`{test}` was run {when}, so what it means by itself, in anyone, is unknown."
            raise NotApplicable(problem, f"Give the earlier results before that of `{test}`.")

    def among_those_given(self, test: str, calls: Calls) -> tuple[Calls, float | None]:
        """A test's calls on the people it was meant for, and any stated base rate as it is among them."""
        selections, rate, sample = only_after(self._run_more_after(test)), self._study.base_rate, calls.sample
        if not selections:
            return calls, rate
        cells = np.logical_and.reduce([selection.cells for selection in selections])
        if rate is not None:
            groups = (sample.outcome == POSITIVE, sample.outcome == NEGATIVE)
            present, absent = (sample.mass[cells & group].sum() / sample.mass[group].sum() for group in groups)
            rate = float(updated(rate, present, absent)) if present and absent else None
        return calls.among(cells), rate

    def without_biased(self, estimates: Estimates, strategy: Strategy) -> Estimates:
        """NA for what selective checking biases, which is everything but the counts and some predictive values."""
        if self.scored.bias is None:
            return estimates
        keep = list(_COUNTS)
        if self._study.base_rate is None and not strategy.learns:
            call = RuleLearner(strategy).fit(self._study).predict(self.scored.sample).call
            sound = self.scored.sound(1 - call, 3)
            keep += [name + end for name, stands in zip(("ppv", "npv"), sound) if stands for end in ENDS]
        return {name: value if name in keep else math.nan for name, value in estimates.items()}

    def patterns_without_biased(self, figures: Figures, tests: Sequence[str], patterns: Array) -> Figures:
        if self.scored.bias is None:
            return figures
        everyones, place = distinct_patterns(self._study.results(self.scored.sample, tests, tests))
        sound = self.scored.sound(place, len(everyones))[find_patterns(patterns, everyones)] & (
            self._study.base_rate is None
        )
        return {
            name: np.where(name in _COUNTS or (name.startswith("posterior") and sound), values, np.nan)
            for name, values in figures.items()
        }

    def notes(self, tests: Sequence[str]) -> list[Note]:
        notes = []
        for test in tests:
            if labels := self.run_only_after(test):
                text = f"{test} was run only after {' '.join(labels)}, so its own figures describe those people alone."
                notes.append(warning("run_only_after", text))
            elif found := self._mostly_after(test):
                text = (
                    f"{test} was run in {percent(found.after, 0)} of cases after {found.label} but in"
                    f" {percent(found.otherwise, 0)} of the others, so its sens and spec describe a selected group."
                )
                notes.append(warning("run_mostly_after", text))
        return notes + self.scored.notes()
