"""`criterion`: declaring it, reading it for a panel, and what is said if it has gaps or runs the other way."""

from dataclasses import replace

import numpy as np

from decidelang.answers.incorporation import unless_circular
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption, warning
from decidelang.core.result import Result
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.judges.validity import Criterion
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.sources import restriction
from decidelang.stats.least_squares import correlation
from decidelang.stats.tails import two_sided_p
from decidelang.topics.judges.declaring import declare
from decidelang.topics.judges.named_panel import NamedPanel

CORRECTED = "_corrected"
_BY_CHANCE = 0.01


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
    declare(call, call.state.dataset().judging._replace(criterion=criterion))


class PanelCriterion:
    """If it is known mainly for the cases rated high, or for those rated low, `selection` says so."""

    def __init__(self, call: Invocation, study: NamedPanel) -> None:
        if (declared := study.layout.judging.criterion) is None:
            raise DecideError("No criterion is declared.", "Say what the judges tried to predict: `criterion COLUMN`.")
        self.criterion = Criterion.of(study.layout.criterion(declared)[study.used])
        self._call, self._yes_no, known = call, study.panel.yes_no, self.criterion.known
        if not known.any() or not np.ptp(self.criterion.values[known]):
            problem = "is the same in every case" if known.any() else "is missing in every case"
            raise DecideError(f"The criterion {problem}.", "Accuracy needs a criterion that varies; check `criterion`.")
        r = float(np.nan_to_num(correlation(study.panel.composite.rating[:, None], known[:, None] * 1.0)[0]))
        df, cases, self.selection = len(known) - 2, f"{known.sum():,} of {counted(len(known), 'case')}", ""
        if df > 0 and two_sided_p(r * np.sqrt(df / max(1 - r * r, 1e-12)), df) < _BY_CHANCE:
            self.selection = f"The criterion is known for {cases}, mainly those rated {'high' if r > 0 else 'low'}"

    def needs_correction(self) -> bool:
        if self.selection and self._yes_no:
            raise DecideError(
                f"{self.selection}, and no correction for that applies to yes/no answers.",
                "A judge's accuracy takes the criterion of cases with either answer. Find it for a random sample of all"
                " the cases, and keep those with `where`. `policy` and `fit` need no criterion.",
            )
        return bool(self.selection)

    def too_few_to_correct(self) -> DecideError:
        problem = f"{self.selection}, and no judge rated enough of those to correct for that."
        return DecideError(problem, "Declare fewer cues, or find the criterion of more cases.")

    def notes(self, known: Array, corrected: bool = True) -> list[Note]:
        if self.selection and corrected:
            text = f"{self.selection}, which restricts the range. Lawley's correction takes it that they were chosen on"
            text += " the ratings, and that the criterion is linear in those."
            return [warning("restricted_range", text, "Corrected for restriction of range.")]
        if self.selection:
            return [warning("selected", f"{self.selection}. The figures speak of those cases alone.")]
        lacking = assumption("no_criterion", f"Left out for having no criterion: {counted((~known).sum(), 'case')}.")
        return [] if known.all() else [lacking]

    def unless_made_of_ratings(self, result: Result) -> Result:
        """Judges are bound to agree with a criterion that is their own consensus, so that gets no verdict."""
        data = self._call.state.dataset()
        state = replace(self._call.state, data=replace(data, outcome=data.judging.criterion), tests={})
        return unless_circular(result, state, data.judging.ratings)


def backwards_verdict(accuracy: str) -> list[str]:
    """With a criterion that runs the other way, every comparison would come out upside down."""
    return [
        f"Ratings fall as the criterion rises: {accuracy}. The judges are worse than chance, or the two are coded in"
        " opposite directions.",
        "If it is the coding, turn the criterion round, as in `criterion -score` or `criterion !ill`.",
    ]
