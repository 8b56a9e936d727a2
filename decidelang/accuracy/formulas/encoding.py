"""How predictors as measured become columns of numbers, in the cases that are learned from and in any others."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.examples import Term, as_text
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.scales import Scale, date_words, number_text
from decidelang.core.spelling import matching
from decidelang.core.vector import MISSING, Array
from decidelang.engine.cases import Cases, Column

MAX_TERMS = 200
MAX_VALUES = 100_000_000
FEWER_TERMS = "Use fewer predictors, or group the values of a text column with `derive`."
Spelling = Mapping[str, str]
"""Each category as it is matched, the reference first, with the word that people wrote for it."""
_YES_NO = ((0.0, "no"), (1.0, "yes"))


class Predictor(NamedTuple):
    """Text has a 0/1 term for each of its `categories` but the first, which people wrote as `reference`. A titre
    counts doublings from `lowest_titre`."""

    name: str
    terms: tuple[Term, ...]
    categories: tuple[str, ...] = ()
    reference: str = ""
    lowest_titre: float = 0.0

    @staticmethod
    def of(marker: Column, name: str, code: str, spelling: Spelling | None = None) -> "Predictor":
        if marker.yes_no:
            return Predictor(name, (Term(name, name, f"ifelse({code}, 1, 0)", _YES_NO),))
        if marker.numeric:
            return _on_scale(name, code, marker) if marker.scale else Predictor(name, (Term(name, name, code),))
        seen = tuple(marker.levels[np.bincount(marker.codes + 1, minlength=len(marker.levels) + 1)[1:] > 0])
        words = {level: word for level, word in (spelling or {}).items() if level in seen}
        words |= {level: level for level in seen if level not in words}
        reference, *others = words.values() or [""]
        terms = (
            Term(f"{name}: {word}", name, f"({code} == {as_text(word)})", ((0.0, reference), (1.0, word)))
            for word in others or words.values()
        )
        return Predictor(name, tuple(terms), tuple(words), reference)

    def values(self, marker: Column) -> Array:
        """(cells, terms), NaN for a gap or for a category that was never seen."""
        codes, levels, scale = marker.codes, marker.levels, marker.scale
        if (codes == MISSING).all():
            return np.full((len(codes), len(self.terms)), np.nan)
        if marker.numeric == bool(self.categories):
            problem = f"`{self.name}` holds numbers in one file and text in the other."
            raise DecideError(problem, "Code it alike in both.")
        if not self.categories:
            scored = np.where(self._unplaced(levels, scale), np.nan, grade_numbers(levels, scale, self.lowest_titre))
            return np.append(scored, np.nan).take(codes)[:, None]
        key = matching([*self.categories, *levels])
        known = {key(level): place for place, level in enumerate(self.categories)}
        place = np.array([*(known.get(key(level), MISSING) for level in levels), MISSING])
        with_terms = np.arange(len(self.categories))[-len(self.terms) :, None]
        return np.where(place == MISSING, np.nan, place == with_terms).take(codes, 1).T

    def _unplaced(self, levels: Array, scale: Scale | None) -> Array:
        """Whether each level is a new case's limit that reaches across grades which the formula tells apart."""
        if scale is None or not scale.new_limits.any() or not (words := self.terms[0].words):
            return np.zeros(len(levels), dtype=bool)
        scored = grade_numbers(scale.scores, scale, self.lowest_titre).round(3)
        across = np.where(scale.sides < 0, scored > round(words[0][0], 3), scored < round(words[-1][0], 3))
        return np.isin(levels, scale.scores[scale.new_limits & across])


def grade_numbers(scores: Array, scale: Scale | None, lowest_titre: float) -> Array:
    """Grades as they are weighed. Titres count doublings, with the lowest as 1; one past a limit, such as <1:10, is
    one doubling past it, and limits that tie are past the innermost."""
    if not lowest_titre:
        return scores
    if scale is not None:
        strict = (np.abs(scale.sides) == 2) & ~np.isin(scale.scores, scale.points)
        below, above = (np.isin(scores, scale.scores[strict & (scale.sides == side)]) for side in (-2, 2))
        scores = scores * 2.0 ** (above * 1 - below)
    return np.log2(np.maximum(scores / lowest_titre, 0.5)).round(3) + 1


def _on_scale(name: str, code: str, marker: Column) -> Predictor:
    scale = marker.scale
    assert scale is not None
    if not scale.graded:
        days = tuple(zip(marker.levels.tolist(), date_words(marker.levels)))
        return Predictor(name, (Term(name, name, f'({code} - "1970-01-01")', days, code),))
    titres = scale.points[scale.points > 0] if scale.name == "titres" else ()
    lowest = float(min(titres, default=0))
    numbers = grade_numbers(scale.scores, scale, lowest).tolist()
    words = tuple(sorted(dict(zip(numbers[::-1], scale.words[::-1])).items()))
    if scale.name != "ordered":
        start = f', lowest = "1:{number_text(lowest)}"' if lowest else ""
        return Predictor(name, (Term(name, name, f"grade({code}{start})", words, code),), lowest_titre=lowest)
    steps = [f"({code} >= {as_text(word)})" for _, word in words[1:]]
    return Predictor(name, (Term(name, name, f"({' + '.join(['1', *steps])})", words, code),))


class Encoding:
    """Of the predictors of a formula. `code` is how a script writes each."""

    def __init__(self, cases: Cases, code: Mapping[str, str], spellings: Mapping[str, Spelling] | None = None) -> None:
        self.each = [Predictor.of(cases.columns[name], name, code[name], (spellings or {}).get(name)) for name in code]
        self.terms = tuple(term for predictor in self.each for term in predictor.terms)
        check_limit(len(self.terms), MAX_TERMS, "weights", FEWER_TERMS, "for a formula")
        check_limit(len(self.terms) * len(cases), MAX_VALUES, "weights times cases", FEWER_TERMS)

    def values(self, columns: Mapping[str, Column]) -> Array:
        """(cells, terms), laid out a term at a time."""
        return np.concatenate([each.values(columns[each.name]).T for each in self.each]).T
