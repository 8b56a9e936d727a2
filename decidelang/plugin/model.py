"""A model of judgment: a function that is set up on training cases and turns cases into terms for a regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.profiles import Form, Profiles, Rescaling, Specification
from decidelang.plugin.extension import Decorator, Extension


@dataclass(frozen=True, eq=False)
class Model(Extension):
    """`@model` makes one of `function(train, *its_own_arguments)`, which returns a function from cases to features.

    The features are all the terms of the regression, so include `cases.cues` to keep the linear ones. Return a `Form`
    to name them or to transform the ratings. A cue named in the user's arguments arrives as its name.

    Declare `learns=False` if the model never reads `train.composite`: it is then set up once, on the cues of all the
    cases, which is much quicker. Declare `batched=True` if it learns and copes with a batch axis in front of the
    arrays, `communal=True` to have the other judges' mean residual added as a term, and `name` or `example` as needed.
    """

    kind: ClassVar[str] = "model"

    learns: bool = True
    batched: bool = False
    communal: bool = False

    def specification(
        self, name: str, arguments: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None
    ) -> Specification:
        bound = self.check_arguments(arguments, keywords or {})

        def form(train: Profiles) -> Form:
            with self.blamed(), np.errstate(all="ignore"):
                made = self.function(_private(train), *bound.args, **bound.kwargs)
                made = made if isinstance(made, Form) else Form(made)
                names = tuple(map(str, made.names))
            if not callable(made.features):
                raise self.fault("must return a function from cases to features")
            rescale = made.rescale and partial(self._rescaled, made.rescale)
            code = made.code and self.blamed()(made.code)
            return Form(partial(self._features, made.features, names), names, rescale, code)

        return Specification(name, form, self.learns, self.batched, self.communal)

    def _features(self, features: Callable[[Profiles], Array], names: tuple[str, ...], cases: Profiles) -> Array:
        with self.blamed(), np.errstate(all="ignore"):
            terms = np.asarray(features(_private(cases)), dtype=float)
        rows = cases.cues.shape[:-1]
        terms = terms[..., None] if terms.shape == rows else terms
        if terms.shape[:-1] != rows or not terms.shape[-1]:
            raise self.fault(f"returned features of the wrong shape, {terms.shape}, for {len(cases)} cases")
        if names and len(names) != terms.shape[-1]:
            raise self.fault(f"gave {len(names)} names for {terms.shape[-1]} features")
        if not np.isfinite(terms).all():
            raise self.fault("returned a feature that is missing or infinite")
        return terms

    def _rescaled(self, rescale: Rescaling, ratings: Array) -> tuple[Array, Callable[[Array], Array]]:
        with self.blamed(), np.errstate(all="ignore"):
            rescaled, back = rescale(ratings.copy())
            rescaled = np.asarray(rescaled, dtype=float)
        if rescaled.shape != ratings.shape or not np.isfinite(rescaled).all():
            raise self.fault("must rescale every rating to one finite number")
        return rescaled, partial(self._brought_back, back)

    def _brought_back(self, back: Callable[[Array], Array], predictions: Array) -> Array:
        with self.blamed(), np.errstate(all="ignore"):
            restored = np.asarray(back(predictions), dtype=float)
        if restored.shape != predictions.shape:
            raise self.fault(f"brought predictions back in the wrong shape, {restored.shape}")
        return np.where(np.isfinite(restored), restored, np.nan)


def _private(cases: Profiles) -> Profiles:
    """The cases as a copy, so that nothing a model does to them reaches the panel or another model."""
    return replace(cases, cues=cases.cues.copy(), composite=None if cases.composite is None else cases.composite.copy())


model = Decorator(Model)
