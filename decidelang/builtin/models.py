"""The built-in models of judgment."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from decidelang.core.errors import DecideError, NotApplicable, check_limit
from decidelang.core.vector import TOLERANCE, Array
from decidelang.judges.profiles import Form, Profiles
from decidelang.plugin.model import model

_PANEL = "simulate judges judges 8 cases 200 cues 4\n"
MAX_PRODUCTS = 450
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


@model(learns=False, example=_PANEL + "fit linear")
def linear(train: Profiles) -> Form:
    """A weighted sum of the cues."""
    return Form(lambda cases: cases.cues, train.names, code=list)


@model(learns=False, communal=True, example=_PANEL + "fit linear communal")
def communal(train: Profiles) -> Form:
    """The cues, and how far the other judges depart from their own linear models on each case.

    It needs no guess at the form of the nonlinearity. It also picks up any cue that the judges saw and the model
    lacks, and it cannot predict new cases.
    """
    return Form(lambda cases: cases.cues, train.names)


@model(batched=True, example=_PANEL + "fit linear scatter scatter(first = c(X1, X2), second = c(X3, X4))")
def scatter(train: Profiles, *cues: Any, **sets: Any) -> Form:
    """The cues, and how much they disagree: the standard deviation of a case's standardised cues.

    `scatter(a, b, c)` takes the scatter of those cues alone, and `scatter(x = c(a, b), y = c(c, d))` adds a term for
    each set. Every cue is first turned to point the way of the judges' mean rating in the training cases.
    """
    assert train.composite is not None
    groups = _scatter_sets(train, cues, sets)
    mean = np.full((1, len(train)), 1 / len(train)) @ train.cues
    centred, composite = train.cues - mean, train.composite - train.composite.mean(-1, keepdims=True)
    length = np.sqrt(np.einsum("...ij,...ij->...j", centred, centred))[..., None, :]
    varies = length > 1e-12 * np.abs(mean) * len(train) ** 0.5
    scale = np.divide(1, length, out=np.zeros_like(length), where=varies)
    agreement = (composite[..., None, :] @ centred) * scale
    falls = agreement < -TOLERANCE * np.linalg.norm(composite, axis=-1)[..., None, None]
    scale *= np.where(falls, -1, 1) * (len(train) - 1) ** 0.5

    def features(cases: Profiles) -> Array:
        standard = (cases.cues - mean) * scale
        sds = (_sd_of_cues(standard[..., group], varies[..., group]) for group in groups.values())
        return np.concatenate([cases.cues, *sds], axis=-1)

    return Form(features, [*train.names, *groups])


def _sd_of_cues(values: Array, counts: Array) -> Array:
    """The standard deviation of each row, over the columns that count; the others hold 0."""
    count = np.maximum(counts.sum(-1, keepdims=True), 1)
    deviations = (values - values @ np.ones((values.shape[-1], 1)) / count) * counts
    return np.sqrt(np.einsum("...j,...j->...", deviations, deviations)[..., None] / np.maximum(count - 1, 1))


def _scatter_sets(train: Profiles, cues: tuple[Any, ...], sets: dict[str, Any]) -> dict[str, list[int]]:
    loose = [cue for cue in cues if not isinstance(cue, list)]
    unnamed = [group for group in (loose, *cues) if isinstance(group, list) and group]
    groups = {f"scatter({', '.join(map(str, group))})": train.columns(group) for group in unnamed}
    groups |= {f"scatter({name})": train.columns(group) for name, group in sets.items()}
    if any(len(group) < 2 for group in groups.values()):
        raise DecideError("A set for `scatter` needs at least two cues.", "Write it as `scatter(name = c(a, b))`.")
    if not groups and len(train.ordered) < 2:
        raise NotApplicable("`scatter` needs at least two cues that run from low to high.", "Declare more with `cues`.")
    return groups or {"scatter": train.ordered}


@model(learns=False, example=_PANEL + "fit linear quadratic")
def quadratic(train: Profiles) -> Form:
    """The cues and their squares. A cue with only two values has no square of its own."""
    curved = [column for column in train.ordered if len(np.unique(train.cues[:, column])) > 2]
    return _with_products(train, [(column, column) for column in curved])


@model(learns=False, example=_PANEL + "fit linear interactions")
def interactions(train: Profiles) -> Form:
    """The cues and the product of each pair of them."""
    pairs = [(a, b) for a, b in combinations(range(len(train.names)), 2) if train.sources[a] != train.sources[b]]
    remedy = "Declare fewer cues, or `derive` the products that you suspect and add them to `cues`."
    check_limit(len(pairs), MAX_PRODUCTS, "pairs of cues", remedy, "for `interactions`", NotApplicable)
    return _with_products(train, pairs)


def _with_products(train: Profiles, pairs: list[tuple[int, int]]) -> Form:
    """The cues, and the products of some pairs of them, once centred."""
    mean, first, second = train.cues.mean(0), [a for a, _ in pairs], [b for _, b in pairs]

    def features(cases: Profiles) -> Array:
        centred = cases.cues - mean
        return np.hstack([cases.cues, centred[:, first] * centred[:, second]])

    def written(cues: Sequence[str], times: str) -> list[str]:
        return [f"{cues[a]}^2" if a == b else cues[a] + times + cues[b] for a, b in pairs]

    def code(cues: Sequence[str]) -> list[str]:
        return [*cues, *written([f"({_less(cue, centre)})" for cue, centre in zip(cues, mean)], " * ")]

    return Form(features, [*train.names, *written(train.names, ":")], code=code)


@model(learns=False, example=_PANEL + "fit linear spline")
def spline(train: Profiles, *cues: Any, knots: int = 4) -> Form:
    """The cues, and a smooth curve in each: a restricted cubic spline, which is straight beyond its outer knots.

    `spline(age)` bends only the cues named. There are from 3 to 7 `knots`, at Harrell's quantiles. A cue with few
    values gets fewer knots, and with under three stays straight.
    """
    if type(knots) is not int or knots not in _OUTER_QUANTILE:
        raise DecideError("`knots` must be a whole number from 3 to 7.", "Write it as `spline(knots = 3)`.")
    named = [cue for given in cues for cue in (given if isinstance(given, list) else [given])]
    placed = {column: _knots(train.cues[:, column], knots) for column in train.columns(named) or train.ordered}
    bends = [_Bend(column, at, number) for column, at in placed.items() for number in range(len(at) - 2)]
    return Form(
        lambda cases: np.column_stack([cases.cues, *(bend.term(cases.cues) for bend in bends)]),
        [*train.names, *(train.names[bend.column] + "'" * (bend.number + 1) for bend in bends)],
        code=lambda written: [*written, *(bend.code(written) for bend in bends)],
    )


class _Bend(NamedTuple):
    """A term of a cue's spline: a cube from the knot of this `number`, straightened by cubes from the last two."""

    column: int
    knots: Array
    number: int

    def term(self, cues: Array) -> Array:
        own, inner, outer = self.knots[[self.number, -2, -1]]
        beyond = (np.maximum(cues[:, self.column] - knot, 0) for knot in (own, inner, outer))
        (first, second, third), past = (x * x * x for x in beyond), (outer - own) / (outer - inner)
        return (first - past * second + (past - 1) * third) / np.ptp(self.knots) ** 2

    def code(self, cues: Sequence[str]) -> str:
        own, inner, outer = self.knots[[self.number, -2, -1]]
        first, second, third = (f"pmax({_less(cues[self.column], knot)}, 0)^3" for knot in (own, inner, outer))
        past = (outer - own) / (outer - inner)
        return f"({first} - {past:.12g} * {second} + {past - 1:.12g} * {third}) / {np.ptp(self.knots) ** 2:.12g}"


def _knots(values: Array, knots: int) -> Array:
    if (knots := min(knots, len(np.unique(values)))) < 3:
        return np.zeros(0)
    outer = _OUTER_QUANTILE[knots]
    return np.unique(np.quantile(values, np.linspace(outer, 1 - outer, knots)))


def _less(cue: str, value: float) -> str:
    return f"{cue} {'+' if value < 0 else '-'} {abs(value):.12g}"
