"""How predictors as measured become columns of numbers, in the cases that are learned from and in any others."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Term
from decidelang.core.errors import DecideError
from decidelang.core.scales import Scale, date_words, number_text
from decidelang.core.spelling import matching
from decidelang.core.vector import MISSING, Array
from decidelang.engine.cases import Cases, Column

MAX_TERMS = 200
MAX_VALUES = 100_000_000
FEWER_TERMS = "Use fewer predictors, or group the values of a text column with `derive`."
_YES_NO = ((0.0, "no"), (1.0, "yes"))


class Predictor(NamedTuple):
    """Text has a 0/1 term for each of its `categories` but the first. A titre counts doublings from `lowest_titre`."""

    name: str
    terms: tuple[Term, ...]
    categories: tuple[str, ...] = ()
    lowest_titre: float = 0.0

    @staticmethod
    def of(marker: Column, name: str, code: str) -> "Predictor":
        if marker.yes_no:
            return Predictor(name, (Term(name, name, f"ifelse({code}, 1, 0)", _YES_NO),))
        if marker.numeric:
            return _on_scale(name, code, marker) if marker.scale else Predictor(name, (Term(name, name, code),))
        seen = tuple(marker.levels[np.bincount(marker.codes + 1, minlength=len(marker.levels) + 1)[1:] > 0])
        terms = (
            Term(f"{name}: {level}", name, f"({code} == {_quoted(level)})", ((0.0, seen[0]), (1.0, level)))
            for level in seen[1:] or seen
        )
        return Predictor(name, tuple(terms), seen)

    def values(self, marker: Column) -> Array:
        """(cells, terms), NaN for a gap or for a category that was never seen."""
        codes, levels, scale = marker.codes, marker.levels, marker.scale
        if (codes == MISSING).all():
            return np.full((len(codes), len(self.terms)), np.nan)
        if marker.numeric == bool(self.categories):
            raise DecideError(
                f"`{self.name}` holds numbers in one file and text in the other.", "Code it alike in both."
            )
        if not self.categories:
            scored = np.where(self._unplaced(levels, scale), np.nan, self._scored(levels, scale))
            return np.append(scored, np.nan)[codes, None]
        key = matching([*self.categories, *levels])
        known = {key(level): place for place, level in enumerate(self.categories)}
        place = np.array([*(known.get(key(level), MISSING) for level in levels), MISSING])[codes, None]
        return np.where(place == MISSING, np.nan, place == np.arange(len(self.categories))[-len(self.terms) :])

    def _scored(self, levels: Array, scale: Scale | None) -> Array:
        """A titre past a limit, such as <1:10, is one doubling past it; limits that tie, past the innermost."""
        if not self.lowest_titre:
            return levels
        if scale is not None:
            strict = (np.abs(scale.sides) == 2) & ~np.isin(scale.scores, scale.points)
            below, above = (np.isin(levels, scale.scores[strict & (scale.sides == side)]) for side in (-2, 2))
            levels = levels * 2.0 ** (above * 1 - below)
        return np.log2(np.maximum(levels / self.lowest_titre, 0.5)).round(3) + 1

    def _unplaced(self, levels: Array, scale: Scale | None) -> Array:
        """Whether each level is a new case's limit that reaches across grades which the formula tells apart."""
        if scale is None or not scale.new_limits.any() or not (words := self.terms[0].words):
            return np.zeros(len(levels), dtype=bool)
        scored = self._scored(scale.scores, scale).round(3)
        across = np.where(scale.sides < 0, scored > round(words[0][0], 3), scored < round(words[-1][0], 3))
        return np.isin(levels, scale.scores[scale.new_limits & across])


def _on_scale(name: str, code: str, marker: Column) -> Predictor:
    scale = marker.scale
    assert scale is not None
    if not scale.graded:
        days = tuple(zip(marker.levels.tolist(), date_words(marker.levels)))
        return Predictor(name, (Term(name, name, f'({code} - "1970-01-01")', days, code),))
    titres = scale.points[scale.points > 0] if scale.name == "titres" else ()
    predictor = Predictor(name, (), lowest_titre=float(min(titres, default=0)))
    words = tuple(sorted(dict(zip(predictor._scored(scale.scores, scale).tolist()[::-1], scale.words[::-1])).items()))
    steps = [
        f"{'' if at - below == 1 else number_text(round(at - below, 9)) + ' * '}({code} {_at_least(scale, word)})"
        for (below, _), (at, word) in pairwise(words)
    ]
    total = " + ".join(([number_text(words[0][0])] if words[0][0] or not steps else []) + steps)
    return predictor._replace(terms=(Term(name, name, f"({total})", words, code),))


def _at_least(scale: Scale, word: str) -> str:
    place = scale.words.index(word)
    return scale.condition(">=", scale.scores[place]) if scale.sides[place] else f">= {_quoted(word)}"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@dataclass(frozen=True)
class Encoding:
    each: tuple[Predictor, ...]

    @staticmethod
    def of(cases: Cases, code: Mapping[str, str]) -> "Encoding":
        """`code` is how a script writes each predictor."""
        encoding = Encoding(tuple(Predictor.of(cases.columns[name], name, text) for name, text in code.items()))
        if (terms := len(encoding.terms)) > MAX_TERMS:
            raise DecideError(f"These predictors need {terms:,} weights, past the limit of {MAX_TERMS}.", FEWER_TERMS)
        if terms * len(cases) > MAX_VALUES:
            problem = f"{terms} weights times {len(cases):,} cases is past the limit of {MAX_VALUES:,}."
            raise DecideError(problem, FEWER_TERMS)
        return encoding

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for predictor in self.each for term in predictor.terms)

    def values(self, cases: Cases) -> Array:
        return np.hstack([predictor.values(cases.columns[predictor.name]) for predictor in self.each])
