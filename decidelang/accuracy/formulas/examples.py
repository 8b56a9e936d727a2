"""What a formula's method is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from decidelang.core.scales import number_text
from decidelang.core.vector import Array
from decidelang.stats.least_squares import least_squares
from decidelang.stats.logistic import logistic


def as_text(word: str) -> str:
    """As a script writes it."""
    return '"' + word.replace('"', '""') + '"'


class Term(NamedTuple):
    """A column of numbers made from the predictor `source`. `code` computes it in a script, if anything can.

    Where the numbers stand for words, `words` has each one's, and `operand` is what a script compares with them.
    """

    name: str
    source: str
    code: str = ""
    words: tuple[tuple[float, str], ...] = ()
    operand: str = ""

    def word(self, value: float) -> str:
        """The first word at or above a value, or else the value itself."""
        return next((word for at, word in self.words if at >= value), number_text(value))

    def at_least(self, value: float) -> str:
        """The code that is true from this value up."""
        if self.operand:
            return f"({self.operand} >= {as_text(self.word(value))})"
        return self.code if self.words or not self.code else f"({self.code} >= {number_text(value)})"


@dataclass(frozen=True, eq=False)
class Examples:
    """`values` has a row a case and a column a term, with no gaps. `aim` is 1 or 0 if `yes_no`, or else any number.

    Each row counts `weight` times; for a batched method that may have a batch axis in front, with 0 for the rows that
    a fold holds out. Rows with the same `cluster` are one person's. Anything random should start from `seed`.
    """

    values: Array
    terms: tuple[Term, ...]
    aim: Array
    weight: Array
    yes_no: bool
    cluster: Array | None = None
    seed: int = 1
    near: Array | None = None
    """Weights for these `values` from which an iteration may start; the answer must not depend on them."""

    @staticmethod
    def of(values: Array, aim: Array, names: Sequence[str] = (), sources: Sequence[str] = ()) -> "Examples":
        """From a plain matrix. The 0/1 columns of one text predictor share a source."""
        names = names or [f"x{column + 1}" for column in range(values.shape[1])]
        terms = tuple(Term(name, source, name) for name, source in zip(names, sources or names))
        return Examples(values, terms, aim.astype(float), np.ones(len(aim)), bool(np.isin(aim, (0, 1)).all()))

    @property
    def predictors(self) -> dict[str, list[int]]:
        """Each predictor's columns."""
        columns: dict[str, list[int]] = {}
        for column, term in enumerate(self.terms):
            columns.setdefault(term.source, []).append(column)
        return columns

    @cached_property
    def cases(self) -> float:
        return float(self.weight.sum(-1).max())

    def take(self, rows: Array) -> "Examples":
        cluster = None if self.cluster is None else self.cluster[rows]
        return replace(self, values=self.values[rows], aim=self.aim[rows], weight=self.weight[rows], cluster=cluster)

    def regression(self, columns: Array, offset: Array | float = 0.0) -> tuple[Array, Array, bool]:
        """Logistic, or by least squares for a number: the intercept and weights, which of those are kept, and whether
        the columns separate the groups."""
        if not self.yes_no:
            return *least_squares(columns, self.aim - offset, self.weight), False
        near = self.near if columns is self.values else None
        weights, kept, separated = logistic(columns, self.aim, 1 - self.aim, offset, near=near, weight=self.weight)
        return weights, kept, bool(separated.any())


class Derived(NamedTuple):
    """Other terms, and the function that makes their values from those of the terms that were given."""

    terms: tuple[Term, ...]
    of: Callable[[Array], Array]


class Band(NamedTuple):
    """A row of a table of points."""

    predictor: str
    band: str
    points: int


class Score(NamedTuple):
    """`of` takes values laid out as in training and gives a score a row, with any batch axis in front.

    `scale` says if a score is already the `expected` aim (a probability, for yes or no), or its `log_odds`. Any other
    is put on that scale by a regression on the training cases. `used` marks the terms that are read, if not all are.

    A score that is a weighted sum gives its `weights`, the intercept first, so that it can be printed; they are those
    of the `derived` terms if it has any. If they were `estimated` (log odds by likelihood, and others by least squares)
    they get standard errors, all but those that are not `kept`, which are 0 or were fixed in advance. `separated` says
    that they are Firth's. A score that `is_total` is added up as it stands, and is shown beside its risk.
    """

    of: Callable[[Array], Array]
    scale: Literal["any", "expected", "log_odds"] = "any"
    used: Array | None = None
    weights: Array | None = None
    derived: Derived | None = None
    estimated: bool = False
    kept: Array | None = None
    separated: bool = False
    bands: Sequence[Band] = ()
    is_total: bool = False

    def weighed(self, values: Array) -> Array:
        """The values of the terms that its `weights` are for."""
        return self.derived.of(values).astype(float) if self.derived else values


def weighted_sum(weights: Array, derived: Derived | None = None, **fields: Any) -> Score:
    """Of the terms, or of some that are `derived` from them. `fields` are the score's others."""

    def of(values: Array) -> Array:
        scores = weights[..., 1:] @ (derived.of(values) if derived else values).T.astype(float, copy=False)
        scores += weights[..., :1]
        return scores

    return Score(of, weights=weights, derived=derived, **fields)


class Procedure(NamedTuple):
    """A method with its arguments settled. Unless it takes `counts`, it is given a row for each case that it can.

    A `fixed` score is the same whatever the cases, though its risks may be learned.
    """

    fit: Callable[[Examples], Score]
    batched: bool = False
    counts: bool = False
    fixed: bool = False
