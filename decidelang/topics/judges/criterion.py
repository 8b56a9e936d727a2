"""The criterion of a panel's cases, and what is said if it has gaps or runs the other way."""

from dataclasses import replace

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.result import Result
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.judges.panel import Panel
from decidelang.judges.validity import Criterion
from decidelang.session.invocation import Invocation
from decidelang.stats.least_squares import correlation
from decidelang.stats.tails import two_sided_p
from decidelang.topics.judges.named_panel import NamedPanel

CORRECTED = "_corrected"
_BY_CHANCE = 0.01


def criterion_of(study: NamedPanel) -> Criterion:
    if study.layout.judging.criterion is None:
        raise DecideError("No criterion is declared.", "Say what the judges tried to predict: `criterion COLUMN`.")
    values = study.layout.criterion(study.layout.judging.criterion)[study.used]
    known = values[~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        problem = "is the same in every case" if len(known) else "is missing in every case"
        raise DecideError(f"The criterion {problem}.", "Accuracy needs a criterion that varies; check `criterion`.")
    return Criterion.of(values)


def selected(panel: Panel, known: Array) -> str:
    """That the criterion is known mainly for the cases rated high, or for those rated low; or else nothing."""
    r, df = float(np.nan_to_num(correlation(panel.composite.rating[:, None], known[:, None] * 1.0)[0])), len(known) - 2
    if df < 1 or two_sided_p(r * np.sqrt(df / max(1 - r * r, 1e-12)), df) >= _BY_CHANCE:
        return ""
    cases = f"{known.sum():,} of {counted(len(known), 'case')}"
    return f"The criterion is known for {cases}, mainly those rated {'high' if r > 0 else 'low'}"


def to_correct(panel: Panel, known: Array) -> str:
    """As `selected`, for figures that are then corrected for range."""
    if (selection := selected(panel, known)) and panel.yes_no:
        raise DecideError(
            f"{selection}, and no correction for that applies to yes/no answers.",
            "A judge's accuracy takes the criterion of cases with either answer. Find it for a random sample of all the"
            " cases, and keep those with `where`. `policy` and `fit` need no criterion.",
        )
    return selection


def too_few_to_correct(selection: str) -> DecideError:
    problem = f"{selection}, and no judge rated enough of those to correct for that."
    return DecideError(problem, "Declare fewer cues, or find the criterion of more cases.")


def criterion_notes(known: Array, selection: str) -> list[Note]:
    if selection:
        text = f"{selection}, which restricts the range. Lawley's correction takes it that they were chosen on the"
        text += " ratings, and that the criterion is linear in those."
        return [warning("restricted_range", text, "Corrected for restriction of range.")]
    lacking = assumption("no_criterion", f"Left out for having no criterion: {counted((~known).sum(), 'case')}.")
    return [] if known.all() else [lacking]


def backwards_verdict(accuracy: str) -> list[str]:
    """With a criterion that runs the other way, every comparison would come out upside down."""
    return [
        f"Ratings fall as the criterion rises: {accuracy}. The judges are worse than chance, or the two are coded in"
        " opposite directions.",
        "If it is the coding, turn the criterion round, as in `criterion -score` or `criterion !ill`.",
    ]


def unless_made_of_ratings(call: Invocation, result: Result) -> Result:
    """Judges are bound to agree with a criterion that is their own consensus, so that gets no verdict."""
    data = call.state.dataset()
    state = replace(call.state, data=replace(data, outcome=data.judging.criterion), tests={})
    return unless_circular(result, state, data.judging.ratings)
