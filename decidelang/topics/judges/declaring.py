"""`judges`, `cues` and `criterion`: declaring a panel, and checking it against the data."""

import re
from dataclasses import replace

import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.vector import MISSING, Array
from decidelang.core.words import counted
from decidelang.data.dataset import Judging, Outcome
from decidelang.data.shapes import refuse_judges_in_rows
from decidelang.session.invocation import Invocation, statement
from decidelang.sources import restriction
from decidelang.topics.judges.layout import Ids, Layout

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
        "align": "`no` to keep as they are the ratings of a judge who runs backwards or on another range; `yes` to turn"
        " one round even if the criterion bears that judge out",
        "out_of": "100 if the ratings are probabilities written as percentages",
    },
    first="column",
    rest="column",
)
def run_judges(call: Invocation) -> None:
    """Say where the ratings are: in one column, with a row a rating, or in a column a judge, with a row a case.

    Ratings are numbers, yes/no or grades; for agreement alone they may be words. Rows with the same judge and case are
    replicates, and judges need not all have rated the same cases. Columns can be listed, or given as a range such as
    `J1 to J29`. A judge who used the scale backwards, or another range, is named and put on the others' scale.
    """
    ratings = tuple(call.columns(call.names))
    judge, case = (call.column(call.options[word]) if word in call.options else None for word in ("by", "of"))
    if judge and not case:
        remedy = "Add `of` and the column of case ids."
        raise DecideError("`judges` needs to know which case each rating is of.", remedy)
    if judge and len(ratings) > 1:
        remedy = "Name one column of ratings; or, if each column is a judge, leave out `by`."
        raise DecideError(f"With `by` the ratings are in one column, not {len(ratings):,}.", remedy)
    if (judge and judge == case) or judge in ratings or case in ratings:
        raise DecideError("The ratings, the judge and the case must be different columns.", call.statement.usage)
    word = call.options.get("align")
    align = None if word is None else call.choice(word, "value of `align`", ("yes", "no")) == "yes"
    typed = _ALIGN.sub("", " ".join(call.span.text.split()))
    judging = call.state.dataset().judging._replace(ratings=ratings, judge=judge, case=case, align=align, typed=typed)
    layout = _declare(call, judging._replace(out_of=call.whole("out_of", 1, 1, 1000)))
    who, what = layout.entries
    given = ~layout.as_chosen(codes=True).answers.missing & (who != MISSING) & (what != MISSING)
    if not given.any():
        raise DecideError("There are no ratings in these columns.", "Check them with `summary(data)`.")
    if judge and layout.judges.values.kind == "number":
        _check_merged(layout.judges, who[given], what[given])
    judges, cases = (int(np.count_nonzero(np.bincount(codes[given]))) for codes in (who, what))
    said = f"{counted(judges, 'judge')} gave {counted(given.sum(), 'rating')} of {counted(cases, 'case')}"
    call.remarks.insert(0, f"{said}." if case else f"{said}, taking each row as a case.")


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


@statement(
    syntax="cues COLUMNS\ncues FIRST to LAST",
    example="simulate judges judges 8 cases 200\ncues X1 to X3 X7\npolicy",
    first="column",
    rest="column",
)
def run_cues(call: Invocation) -> None:
    """Name the columns that describe each case to the judges. They replace any cues named before.

    A cue holds numbers, yes/no or text, and has one value for each case. Text gets a term for each value but the first.
    A case with a missing cue is left out and counted.
    """
    _declare(call, call.state.dataset().judging._replace(cues=tuple(call.columns(call.names))))


@statement(
    syntax='criterion COLUMN\ncriterion COLUMN == "VALUE"\ncriterion COLUMN checked_after SCORES',
    options=restriction.OPTIONS,
    lists=("checked_after",),
    example="simulate judges judges 8 cases 200\nderive ill = criterion > 0\ncriterion ill\nlens",
    defines=True,
)
def run_criterion(call: Invocation) -> None:
    """Say what the judges were trying to predict: a column of numbers or of yes/no, or an expression of the columns.

    It has one value for each case, and should be high where ratings are meant to be. With no
    `outcome`, it is also what `formula` and `increment` predict. Where only those hired have it,
    `checked_after` corrects formulas for restriction of range (Lawley).
    """
    if call.definition is None:
        raise DecideError("`criterion` needs a column.", call.statement.usage)
    criterion = restriction.with_reasons(call, call.state.row_expression(call.definition))
    _declare(call, call.state.dataset().judging._replace(criterion=criterion))


def _declare(call: Invocation, judging: Judging) -> Layout:
    """Keep the declarations if the data bear out those that changed."""
    data = call.state.dataset()
    before, criterion = data.judging, judging.criterion
    if judging.ratings and isinstance(criterion, Outcome):
        remedy = "Leave it out: `lens` and `compare judges` correct for a choice that rested on the ratings."
        raise DecideError("`checked_after` does not go with `judges`.", remedy)
    criterion_column = criterion and data.fitting.scope(criterion.variables).column_named(criterion.node)
    for name, role in (*((cue, "a cue") for cue in judging.cues), (criterion_column, "the criterion")):
        if name in judging.ratings:
            raise DecideError(f"`{name}` cannot be both {role} and a judge's ratings.", "Leave it out of one.")
    if criterion_column in judging.cues:
        raise DecideError(f"`{criterion_column}` cannot be both a cue and the criterion.", "Leave it out of `cues`.")
    if not judging.case:
        refuse_judges_in_rows(data.fitting.table, judging.ratings)
    layout = Layout(data.fitting, judging)
    for cue in judging.cues if (judging.case, judging.cues) != (before.case, before.cues) else ():
        layout.columns(cue)
    if criterion is not None:
        layout.criterion(criterion)
    call.remarks += layout.notes
    call.update(data=replace(data, judging=judging))
    return layout
