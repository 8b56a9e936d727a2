"""Einhorn's conjunctive and disjunctive models of judgment, and Goldberg's logarithmic and exponential ones.

Logarithms need positive values, so each cue and each judge's ratings are first laid linearly on a scale from 1 (the
lowest) to `span` (the highest). The units of a cue or a rating therefore change no figure. A new case beyond
the range that was learned from counts as at its end.
"""

from collections.abc import Callable

import numpy as np

from decidelang import Cases, DecideError, Form, hookimpl, model

_PANEL = "simulate judges judges 8 cases 200 cues 4\nfit linear "

Transform = Callable[[np.ndarray], np.ndarray]


def _ruler(values: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest value, and the step that takes its range from 1 to `span`."""
    low, width = values.min(axis=0), np.ptp(values, axis=0)
    return low, np.where(width > 0, width, 1) / (span - 1)


def _form(train: Cases, span: float, term: str, of_cue: Transform | None, log_rating: bool) -> Form:
    if not isinstance(span, int | float) or not 1 < span <= 1e6:
        raise DecideError("`span` must be a number above 1, and at most a million.", "Try `span = 10`.")
    low, step = _ruler(train.cues, span)

    def rescale(ratings: np.ndarray) -> tuple[np.ndarray, Transform]:
        lowest, unit = _ruler(ratings, span)
        return np.log(1 + (ratings - lowest) / unit), lambda logs: lowest + np.expm1(logs) * unit

    return Form(
        lambda cases: of_cue((1 + (cases.cues - low) / step).clip(1, span)) if of_cue else cases.cues,
        [term.format(name) for name in train.names],
        rescale if log_rating else None,
    )


@model(learns=False, example=_PANEL + "conjunctive")
def conjunctive(train: Cases, span: float = 10) -> Form:
    """One low cue pulls the rating down, whatever the rest: log rating on log cues.

    Cues and ratings are first laid on a scale from 1 to `span`. Every cue should be high where ratings are.
    """
    return _form(train, span, "log({})", np.log, log_rating=True)


@model(learns=False, example=_PANEL + "disjunctive")
def disjunctive(train: Cases, span: float = 10) -> Form:
    """One high cue lifts the rating, whatever the rest: log rating on -log(top - cue).

    Cues and ratings are first laid on a scale from 1 to `span`, and the top is `span` + 1. Every cue should be high
    where ratings are.
    """
    return _form(train, span, "-log(top - {})", lambda cues: -np.log(span + 1 - cues), log_rating=True)


@model(learns=False, example=_PANEL + "logarithmic")
def logarithmic(train: Cases, span: float = 10) -> Form:
    """Each cue has diminishing returns: rating on log cues.

    Cues are first laid on a scale from 1 to `span`.
    """
    return _form(train, span, "log({})", np.log, log_rating=False)


@model(learns=False, example=_PANEL + "exponential")
def exponential(train: Cases, span: float = 10) -> Form:
    """The cues multiply the rating and do not add to it: log rating on cues.

    Ratings are first laid on a scale from 1 to `span`.
    """
    return _form(train, span, "{}", None, log_rating=True)


@hookimpl
def decidelang_models() -> list[object]:
    return [conjunctive, disjunctive, logarithmic, exponential]
