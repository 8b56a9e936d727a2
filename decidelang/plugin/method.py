"""A formula's method: a function that learns from examples how to give any case a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from decidelang.accuracy.formulas.examples import Derived, Examples, Procedure, Score, Term
from decidelang.core.errors import NotApplicable
from decidelang.core.vector import Array
from decidelang.judges.profiles import Profiles, Specification
from decidelang.plugin.extension import Decorator, Extension


@dataclass(frozen=True, eq=False)
class FormulaMethod(Extension):
    """`@method` makes one of `function(train, *its_own_arguments)`, which returns a function from values to scores.

    `train` is `Examples`. Return a `Score` to say that the scores are probabilities, or to give weights to print.

    Declare `batched=True` if it copes with a batch axis in front of `train.weight`, `counts=True` if identical cases
    may come as one row with their total weight, and `name` or `example` as needed.
    """

    kind: ClassVar[str] = "method"

    batched: bool = False
    counts: bool = False

    def procedure(
        self,
        arguments: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
        form: Specification | None = None,
    ) -> Procedure:
        bound = self.check_arguments(arguments, keywords or {})

        def fit(train: Examples) -> Score:
            with self.blamed():
                made = self.function(train if self.is_ours else _private(train), *bound.args, **bound.kwargs)
            score = made if isinstance(made, Score) else Score(made)
            if not callable(score.of):
                raise self.fault("must return a function from values to scores")
            return score if self.is_ours else self._checked(score, train)

        plain = Procedure(fit, self.batched, self.counts)
        return plain if form is None else _with_form(plain, form)

    def _checked(self, score: Score, train: Examples) -> Score:
        batch, terms = train.weight.shape[:-1], len(train.terms)
        if score.scale not in ("any", "expected", *(["log_odds"] if train.yes_no else [])):
            raise self.fault(f"gave the scale {score.scale!r} for a {'yes/no' if train.yes_no else 'numeric'} aim")

        def shaped(what: str, values: Any, size: int, kind: type) -> Array:
            with self.blamed():
                array: Array = np.asarray(values, dtype=kind)
            if array.shape not in ((size,), (*batch, size)):
                raise self.fault(f"returned {what} of the wrong shape, {array.shape}, not {(size,)}")
            if not np.isfinite(array).all():
                raise self.fault(f"returned {what} that are missing (NaN) or infinite")
            return array

        def of(values: Array) -> Array:
            with self.blamed():
                scores = shaped("scores", score.of(values.copy()), len(values), float)
            if train.yes_no and score.scale == "expected" and not ((scores >= 0) & (scores <= 1)).all():
                raise self.fault("returned a probability that is not from 0 to 1")
            return scores

        weighed = terms if score.derived is None else len(score.derived.terms)
        used = None if score.used is None else shaped("marks of the terms used", score.used, terms, bool)
        weights = None if score.weights is None else shaped("weights", score.weights, weighed + 1, float)
        return score._replace(of=of, used=used, weights=weights)


def _private(train: Examples) -> Examples:
    """The examples as a copy, so that nothing a method does to them reaches another fold."""
    cluster = None if train.cluster is None else train.cluster.copy()
    return replace(train, values=train.values.copy(), aim=train.aim.copy(), weight=train.weight.copy(), cluster=cluster)


def _with_form(procedure: Procedure, model: Specification) -> Procedure:
    """The method on the terms that a model makes of the predictors. The model is set up in each fold, on its cases."""
    if model.communal:
        remedy = "Use a model that needs only the predictors, such as `spline`, `quadratic` or `interactions`."
        problem = f"`{model.name}` needs other judges' ratings of each case, which a formula does not have."
        raise NotApplicable(problem, remedy)

    def fit(train: Examples) -> Score:
        names, sources = (tuple(getattr(term, part) for term in train.terms) for part in ("name", "source"))
        form = model.form(Profiles(train.values, names, sources, train.aim if model.learns else None))

        def features(values: Array) -> Array:
            return form.features(Profiles(values, names, sources))

        values, own = features(train.values), {term.name: term for term in train.terms}
        called = list(form.names) or [f"{model.name} {number + 1}" for number in range(values.shape[1])]
        code = form.code([term.code for term in train.terms]) if form.code else [""] * len(called)
        terms = tuple(own.get(name, Term(name, name))._replace(code=text) for name, text in zip(called, code))
        score = procedure.fit(replace(train, values=values, terms=terms))
        inner = score.derived or Derived(terms, lambda values: values)
        derived = Derived(inner.terms, lambda values: inner.of(features(values)))
        return score._replace(of=lambda values: score.of(features(values)), used=None, derived=derived)

    return Procedure(fit)


method = Decorator(FormulaMethod)
