"""The answer to `agree` for yes/no, categories and grades."""

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, method, warning
from decidelang.core.result import Result
from decidelang.core.scales import Scale
from decidelang.core.vector import Array, Vector
from decidelang.core.words import listing, percent
from decidelang.judges.kappas import Codes, Kappas
from decidelang.language.grouping import ranks
from decidelang.language.operators import comparable_text
from decidelang.session.invocation import Invocation
from decidelang.topics.judges.agree_wording import ALTMAN, constant_judges, how_good, tables
from decidelang.topics.judges.methods import KAPPAS
from decidelang.topics.judges.pictures import of_agree
from decidelang.topics.judges.rated import Rated

MAX_CATEGORIES = 200
_LOPSIDED = 0.85
_MEANINGS = {
    "agreement": "pairs of ratings that match",
    "kappa": "beyond chance (Cohen)",
    "fleiss": "beyond chance (Fleiss's kappa)",
    "weighted_kappa": "beyond chance, with credit for being near",
    "ac1": "beyond guessing (Gwet)",
    "alpha": "beyond chance (Krippendorff)",
    "positive_agreement": "one's positives that the other shares",
    "negative_agreement": "one's negatives that the other shares",
}
_NAMES = {"kappa": "kappa", "fleiss": "Fleiss's kappa", "weighted_kappa": "weighted kappa"}


def in_codes(call: Invocation, rated: Rated, graded: bool) -> Result:
    (code, steps), family = _coded(rated.values), call.family()
    codes = Codes.of(rated.case, rated.judge, code, steps, rated.plan)
    kappas = Kappas(codes, rated.plan, graded, rated.values.kind == "logical")
    figures = {name: kappas.figure(name) for name in kappas.found}
    measure = [name for name in _NAMES if name in figures][-1]
    main = family.claim(measure, listing(rated.names), figures[measure])
    notes = [*constant_judges(rated, code), *rated.notes]
    table, view = tables(figures, _MEANINGS, rated, family)
    share = percent(figures["agreement"].value, 0)
    verdict = f"{rated.subject} give the same {'grade' if graded else 'answer'} in {share} of cases."
    if np.isnan(main.estimate):
        verdict += " As every case got that one answer, nothing shows whether they would agree on any other."
    else:
        verdict += f" Agreement is {how_good(main, ALTMAN)}: {_NAMES[measure]} {main.quoted(call.digits)}."
        notes.append(method("bands", "The words for kappa are Altman's, and change at .2, .4, .6 and .8."))
        if (commonest := codes.shares(codes.share).max()) > _LOPSIDED:
            text = f"One answer makes up {percent(commonest, 0)} of the ratings, so most matches, and a high ac1, come"
            notes.append(warning("rare_category", f"{text} easily. Kappa shows agreement on the rarer answers."))
    if (np.bincount(np.unique(code * len(rated.names) + rated.judge) // len(rated.names)) < 2).all():
        notes.append(warning("no_common_answer", "No answer is used by two of them. Check that they are coded alike."))
    if rated.values.kind == "text" and not graded and not rated.values.scale and len(steps) > 2:
        text = "The answers are taken to have no order, so being near earns nothing; see `help ordered`."
        notes.append(assumption("unordered", text))
    table = table.with_columns({"se": [kappas.error(name) for name in figures]})
    return Result(table, views=[view], verdict=[verdict], notes=notes, methods=[KAPPAS], pictures=of_agree)


def _coded(values: Vector) -> tuple[Array, Array]:
    """Each rating's place among the categories that are used, and where each of those lies on the scale."""
    if values.kind == "logical":
        return values.values.astype(int), np.arange(2.0)
    code = ranks(comparable_text(values))
    if code.max() >= MAX_CATEGORIES:
        raise DecideError(
            f"The ratings have {code.max() + 1:,} categories, past the limit of {MAX_CATEGORIES}.",
            "For measurements leave `scale` out; otherwise group the values with `derive`.",
        )
    steps = np.zeros(code.max() + 1)
    steps[code] = values.by_level(_steps(values.scale)) if values.scale else values.values
    return code, steps


def _steps(scale: Scale) -> Array:
    """A grade is a step from the next, and a titre a doubling. One that nobody used still takes its step."""
    points = scale.points
    if scale.name == "titres":
        points = np.log2(np.maximum(points, points[points > 0].min(initial=np.inf) / 2))
    gaps = np.nan_to_num(np.diff(points), nan=1, posinf=1)
    return np.r_[0, np.maximum(gaps.round(), 1).cumsum()] if scale.graded else np.arange(len(points), dtype=float)
