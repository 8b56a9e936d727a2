"""The conformance check for models of judgment."""

from dataclasses import replace
from typing import Any

import numpy as np

from decidelang.core.vector import Array
from decidelang.judges.profiles import Profiles, Specification
from decidelang.plugin.model import Model
from decidelang.testing.verdicts import check_declaration, require, trying

_CUES = ("X1", "X2", "X3", "X4")
_CASES = 40


def check_model(model: Model, /, *arguments: Any, **keywords: Any) -> None:
    """Set a model up, with these arguments, on invented cases, and check what it returns and what it declares.

    The cues are called X1 to X4: one takes both signs, one is large, one is a rating from 1 to 7, and one is 0 or 1.
    The held-out cases go a little beyond the range of the training ones.
    """
    __tracebackhide__ = True
    check_declaration(model, Model, arguments, keywords)
    specification = model.specification(model.name, arguments, keywords)
    trains = [_invented(seed) for seed in range(len(_CUES))]
    new = replace(_invented(len(trains), sd=1.3), composite=None)

    def features(train: Profiles, rows: Array | slice = slice(None), with_composite: bool = model.learns) -> Array:
        hidden = "" if with_composite else ", without `train.composite` as it declares learns=False"
        with trying(f"on {_CASES} cases of the cues X1 to X4{hidden}"):
            form = specification.form(train.take(slice(None), with_composite))
            return form.features((new if model.learns else replace(train, composite=None)).take(rows))

    each = [features(train) for train in trains]
    for train, terms in zip(trains, each):
        require(
            _same(features(train), terms), model, "gave different features the second time. It must not use chance."
        )
        for rows in (np.arange(_CASES)[:2:-2], np.array([1])):
            advice = (
                "computes a case's features from the other cases given with it. Take any mean or scale from `train`."
            )
            require(_same(features(train, rows), terms[rows]), model, advice)
        if not model.learns:
            advice = "declares learns=False, but its features depend on `train.composite`."
            require(_same(features(train, with_composite=True), terms), model, advice)
    if model.learns:
        advice = "gave the same features whatever it was trained on. Declare learns=False, which is much quicker."
        require(not all(_same(terms, each[0]) for terms in each), model, advice)
        if model.batched:
            _check_batch(model, specification, trains, new, each)
    _check_rescaling(model, specification, trains[0].take(slice(None), model.learns))


def _check_batch(
    model: Model, specification: Specification, trains: list[Profiles], new: Profiles, each: list[Array]
) -> None:
    composites = np.array([train.composite for train in trains])
    batch = replace(new, cues=np.stack([train.cues for train in trains]), composite=composites)
    with trying("on a batch of training sets, as it declares batched=True"):
        terms = specification.form(batch).features(replace(new, cues=np.stack([new.cues] * len(trains))))
    advice = "declares batched=True, but gives different features for a batch than for each training set."
    require(all(map(_same, terms, each)), model, advice)


def _check_rescaling(model: Model, specification: Specification, train: Profiles) -> None:
    if rescale := specification.form(train).rescale:
        ratings = np.random.default_rng(0).integers(1, 8, (_CASES, 3)) + np.array([0.0, -4, 90])
        with trying("on the ratings of three judges, one with ratings of both signs"):
            rescaled, back = rescale(ratings)
            require(_same(back(rescaled), ratings), model, "does not bring rescaled ratings back to what they were.")


def _same(one: Array, other: Array) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-7, atol=1e-9)


def _invented(seed: int, sd: float = 1) -> Profiles:
    random = np.random.default_rng(seed)
    signed, large = sd * np.clip(random.normal(size=(2, _CASES)), -2, 2)
    cues = np.column_stack([signed, 100 + 15 * large, random.integers(1, 8, _CASES), random.integers(0, 2, _CASES)])
    weights = np.roll([1, -0.7, 0.4, 0.2], seed) / cues.std(0)
    return Profiles(cues, _CUES, _CUES, cues @ weights + random.normal(size=_CASES))
