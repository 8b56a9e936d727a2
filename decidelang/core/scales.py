"""The order behind text that has one: grades, numbers past a limit, and dates."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

ScaleName = Literal["pluses", "titres", "ordered", "limited", "date"]
SIDES = {"<": -2, "<=": -1, "": 0, ">=": 1, ">": 2}
EPOCH = datetime.datetime(1970, 1, 1)
_TITRE = r"1 ?[:/] ?([1-9][0-9]{0,6})"
_PLUSES = r"(?:pos\w* ?)?\(?(?:(\+{1,5})|([1-5]) ?\+|\+([1-5]))\)?"
_NIL = r"0|[-−–]|\(-\)|-ve|neg(?:ati\w+)?\.?|nil|none|absent|no[nt][- ]?(?:reactive|detected)"
_TRACE = r"traces?|tr\.?|spur|scanty|±|\+/?-|\(\+\)"
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ].+)?"


class Place(NamedTuple):
    """Where a value lies: at `point` or, by one of SIDES, somewhere past it. A limit in words is at infinity."""

    point: float
    side: int = 0


@dataclass(frozen=True, eq=False)
class Scale:
    """The place of each of `words`. A point means the same in every file: 2 for ++, 160 for 1:160, days since 1970.

    `learned` has the words that a rule was learned from, where the others are only those of new cases.
    """

    name: ScaleName
    words: tuple[str, ...]
    points: np.ndarray
    sides: np.ndarray
    learned: frozenset[str] | None = None

    @staticmethod
    def of(name: ScaleName, places: Mapping[str, Place]) -> "Scale":
        """With the words in rising order."""
        words = sorted(places, key=places.__getitem__)
        points = np.array([places[word].point for word in words], dtype=float)
        return Scale(name, tuple(words), points, np.array([places[word].side for word in words], dtype=np.int8))

    @staticmethod
    def stated(words: Sequence[str]) -> "Scale":
        """Grades in the order given. Where that is the order of pluses or titres, they keep their usual places."""
        names: tuple[ScaleName, ...] = ("pluses", "titres")
        for name in names:
            places = [place for word in words if (place := place_by_rule(name, word))]
            if 2 < len(places) == len(words) and places == sorted(set(places)):
                return Scale.of(name, dict(zip(words, places)))
        return Scale.of("ordered", {word: Place(at) for at, word in enumerate(dict.fromkeys(words), 1)})

    @property
    def graded(self) -> bool:
        return self.name not in ("limited", "date")

    @cached_property
    def places(self) -> dict[str, Place]:
        return dict(zip(self.words, map(Place, self.points.tolist(), self.sides.tolist())))

    def place(self, text: str) -> Place | None:
        """Where this text would lie, whether or not it is one of the words."""
        found = self.places.get(text) or place_by_rule(self.name, text)
        key = text.strip().casefold()
        return found or next((place for word, place in self.places.items() if word.casefold() == key), None)

    @cached_property
    def _new(self) -> np.ndarray:
        if self.learned is None:
            return np.zeros(len(self.words), dtype=bool)
        return np.array([word not in self.learned for word in self.words], dtype=bool)

    @property
    def new_limits(self) -> np.ndarray:
        """Whether each word is a limit that only new cases have. It ties with nothing: a case's answer is its own."""
        return self._new & (self.sides != 0)

    @cached_property
    def scores(self) -> np.ndarray:
        """A number for each word to rank it by. All that lies past the innermost limit ties just beyond that limit.

        A limit with most of the measured values past it belongs to neither end, and has no score.
        """
        scores, measured = self.points.copy(), self.points[(self.sides == 0) & ~self._new]
        new = self.new_limits
        scores[new] = _just_past(scores[new], self.sides[new] / 2)
        for sign in (-1, 1):
            limits = (np.sign(self.sides) == sign) & ~new
            if not limits.any():
                continue
            outward = sign * self.points
            astray = limits & (outward < (np.median(sign * measured) if len(measured) > 2 else -np.inf))
            scores[astray], limits = np.nan, limits & ~astray
            edge = outward[limits].min(initial=np.inf)
            inclusive = (limits & (outward == edge) & (np.abs(self.sides) == 1)).any()
            past = limits | ((self.sides == 0) & (outward >= edge if inclusive else outward > edge))
            at_edge = (outward == edge) & (inclusive | (np.abs(self.sides) == 2))
            past |= new & (np.sign(self.sides) == sign) & ((outward > edge) | at_edge)
            scores[past] = sign * (edge if inclusive else _just_past(edge, 1))
        return scores

    def undecided(self, direction: str, cut: float) -> np.ndarray:
        """The scores of the limits that reach across a cut, as one that was learned on another file can."""
        across = (self.sides * np.sign(cut - self.scores) > 0) if math.isfinite(cut) else False
        edge_points = np.where(self.new_limits & (np.abs(self.sides) == 1), self.points, self.scores)
        at_the_cut = (edge_points == cut) & (self.sides * (1 if direction == "<=" else -1) > 0)
        return self.scores[(across | at_the_cut) & np.isfinite(self.scores)]

    def condition(self, direction: str, cut: float) -> str:
        """`scores >= cut`, or `<=`, as it is typed after the column's name: `>= "++"`, `> 1000`."""
        sign = 1 if direction == ">=" else -1
        inside = sign * self.scores >= sign * cut
        if not inside.any() or (self.name == "limited" and (self.sides[inside] == 0).any()):
            return f"{direction} {number_text(cut)}"
        nearest = np.flatnonzero(inside)[np.argmin(sign * self.points[inside])]
        word, point, side = self.words[nearest], self.points[nearest], self.sides[nearest]
        if np.isinf(point):
            point, side = sign * (sign * self.points[~inside]).max(initial=-np.inf), 2 * sign
        value = number_text(point) if self.name == "limited" else f'"{signed(word)[1] if side else word}"'
        return f"{direction[0] if side * sign == 2 else direction} {value}"

    def saved(self) -> tuple[str, ...]:
        """The words as a file must hold them to be read back. A limit in words gets its sign: `>Undetermined`."""
        return tuple(
            word if math.isfinite(point) or not side or word[0] in "<>" else "<>"[side > 0] + word
            for word, (point, side) in self.places.items()
        )


def _just_past(point: Any, sign: Any) -> Any:
    return point + sign * 1e-5 * np.where(point == 0, 1, np.abs(point))


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0").replace("inf", "Inf")


def signed(text: str) -> tuple[str, str]:
    """A limit's sign, if there is one, and what follows it."""
    text = text.replace("≤", "<=").replace("≥", ">=").replace("＜", "<").replace("＞", ">")
    sign = text[:2] if text[:2] in SIDES else text[:1] if text[:1] in SIDES else ""
    return sign, text.removeprefix(sign).removeprefix(" ")


def place_by_rule(name: ScaleName, text: str) -> Place | None:
    if name == "date":
        try:
            return Place(days(datetime.datetime.fromisoformat(text))) if re.fullmatch(_ISO, text) else None
        except ValueError:
            return None
    sign, rest = signed(text.strip().casefold())
    if name == "limited":
        try:
            return None if math.isnan(float(rest)) else Place(float(rest), SIDES[sign])
        except ValueError:
            return None
    if name == "ordered":
        return None
    if not sign and re.fullmatch(_NIL, rest):
        return Place(0)
    if name == "titres":
        return Place(float(titre[1]), SIDES[sign]) if (titre := re.fullmatch(_TITRE, rest)) else None
    if re.fullmatch(_TRACE, rest):
        return Place(0.5, SIDES[sign])
    pluses = re.fullmatch(_PLUSES, rest)
    return pluses and Place(len(pluses[1]) if pluses[1] else int(pluses[2] or pluses[3]), SIDES[sign])


def days(moment: datetime.datetime) -> float:
    """Since 1970, by the clock on the wall where the moment was recorded."""
    return (moment.replace(tzinfo=None) - EPOCH).total_seconds() / 86_400


def date_words(points: Iterable[float] | np.ndarray) -> list[str]:
    """ISO dates, with the time of day if any of them has one."""
    seconds = np.round(np.asarray(points, dtype=float) * 86_400).astype("datetime64[s]")
    whole_days = (seconds == seconds.astype("datetime64[D]")).all()
    return [word.replace("T", " ") for word in np.datetime_as_string(seconds, "D" if whole_days else "s").tolist()]
