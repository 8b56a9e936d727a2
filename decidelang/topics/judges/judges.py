import re

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.judges.declaring import declare
from decidelang.topics.judges.ids import Ids

_ALIGN = re.compile(r" align \S+")


@statement(
    syntax="judges RATING by JUDGE of CASE\njudges FIRST to LAST [of CASE]",
    example=(
        'load "data/ratings.csv"\njoin "data/applicants.csv" by applicant\njudges rating by rater of applicant\n'
        "cues grades essay interview\nfit linear"
    ),
    options={
        "by": "the column that says which judge gave a rating",
        "of": "the column that says which case was rated",
        "align": "`no` to keep as they are the ratings of a judge who runs backwards or on another range",
    },
    first="column",
    rest="column",
)
def run(call: Invocation) -> None:
    """Say where the ratings are: in one column, with a row a rating, or in a column a judge, with a row a case.

    Ratings are numbers, yes/no or grades; for agreement alone they may be words. Rows with the same judge and case are
    replicates, and judges need not all have rated the same cases. Columns can be listed, or given as a range such as
    `J1 to J29`. A judge who used the scale backwards, or another range, is named and put on the others' scale.
    """
    ratings = tuple(call.columns(call.names))
    judge, case = (call.column(call.options[word]) if word in call.options else None for word in ("by", "of"))
    if judge and not case:
        raise DecideError(
            "`judges` needs to know which case each rating is of.", "Add `of` and the column of case ids."
        )
    if judge and len(ratings) > 1:
        remedy = "Name one column of ratings; or, if each column is a judge, leave out `by`."
        raise DecideError(f"With `by` the ratings are in one column, not {len(ratings):,}.", remedy)
    if (judge and judge == case) or judge in ratings or case in ratings:
        raise DecideError("The ratings, the judge and the case must be different columns.", call.statement.usage)
    align = (
        "align" not in call.options or call.choice(call.options["align"], "value of `align`", ("yes", "no")) == "yes"
    )
    typed = _ALIGN.sub("", " ".join(call.span.text.split()))
    judging = call.state.dataset().judging._replace(ratings=ratings, judge=judge, case=case, align=align, typed=typed)
    layout = declare(call, judging)
    who, what = layout.entries
    given = ~layout.answers.missing & (who != MISSING) & (what != MISSING)
    if not given.any():
        raise DecideError("There are no ratings in these columns.", "Check them with `summary(data)`.")
    if judge and layout.judges.values.kind == "number":
        _check_merged(layout.judges, who[given], what[given])
    judges, cases = (int(np.count_nonzero(np.bincount(codes[given]))) for codes in (who, what))
    how = "" if case else ", taking each row as a case"
    call.remarks.insert(
        0, f"{counted(judges, 'judge')} gave {counted(given.sum(), 'rating')} of {counted(cases, 'case')}{how}."
    )


def _check_merged(ids: Ids, judge: Array, case: Array) -> None:
    """As numbers, the ids 1.1 and 1.10 are one. That shows as replicates which the other judges do not have."""
    tenths = ids.values.values * 10
    suspect = (tenths % 10 != 0) & np.isclose(tenths, tenths.round())
    if not suspect.any():
        return
    cells = np.unique(np.column_stack([judge, case]), axis=0)
    repeats = np.bincount(judge, minlength=len(tenths)) > 1.5 * np.bincount(cells[:, 0], minlength=len(tenths))
    if (suspect & repeats).any() and 2 * repeats.sum() <= len(repeats):
        name = ids.name(int(np.argmax(suspect & repeats)))
        raise DecideError(
            f"Judge {name} rated cases twice, and may be two judges: as numbers, {name} and {name}0 are the same.",
            f"Put a letter before each id in the file, as in J{name}.",
        )
