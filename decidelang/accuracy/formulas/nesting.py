"""A formula that weighs other formulas of the same cases, each of which is learned anew whenever it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.formulas.equation import Equation
from decidelang.accuracy.formulas.examples import Derived, Examples, Procedure, Score, Term
from decidelang.core.vector import Array


class Part(NamedTuple):
    """A predictor as it is or, with a `procedure`, the log odds that this learns from some `predictors`."""

    name: str
    predictors: tuple[str, ...]
    procedure: Procedure | None = None


def on_parts(procedure: Procedure, parts: Sequence[Part]) -> Procedure:
    """The weights get no standard errors, as the parts were fitted to the same cases."""

    def fit(train: Examples) -> Score:
        steps: list[tuple[list[int], Equation | None]] = []
        terms: list[Term] = []
        for name, predictors, inner in parts:
            columns = [column for each in predictors for column in train.predictors[each]]
            own = replace(train, values=train.values[:, columns], terms=tuple(train.terms[n] for n in columns))
            steps.append((columns, equation := inner and Equation.learned(inner, own)))
            terms += [Term(name, name, equation.code(own.terms))] if equation else own.terms

        def features(values: Array) -> Array:
            return np.column_stack([e.linear(e.score.of(values[:, own])) if e else values[:, own] for own, e in steps])

        score = procedure.fit(replace(train, values=features(train.values), terms=tuple(terms)))
        last = score.derived or Derived(tuple(terms), np.asarray)
        derived = Derived(last.terms, lambda values: last.of(features(values)))
        return score._replace(of=lambda values: score.of(features(values)), used=None, derived=derived, estimated=False)

    return Procedure(fit)
