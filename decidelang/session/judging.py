"""What `judges`, `cues` and `criterion` have said about the loaded data."""

from typing import NamedTuple

from decidelang.core.words import counted, listing
from decidelang.session.row_expression import RowExpression


class Judging(NamedTuple):
    """A long file has one column of `ratings` and a `judge` column; a wide one has a column of ratings a judge.

    `typed` is the statement that said so. Unless told not to `align` them, judges are put on one scale.
    """

    ratings: tuple[str, ...] = ()
    judge: str | None = None
    case: str | None = None
    cues: tuple[str, ...] = ()
    criterion: RowExpression | None = None
    simulated: bool = False
    align: bool = True
    typed: str = "judges rating by judge of case"

    def described(self) -> list[str]:
        said = []
        if self.judge:
            said.append(f"Judges: {self.ratings[0]} by {self.judge} of {self.case}.")
        elif self.ratings:
            said.append(f"Judges: {counted(len(self.ratings), 'column')}, {listing(self.ratings, most=6)}.")
        if self.cues:
            said.append(f"Cues: {listing(self.cues, most=20)}.")
        if self.criterion:
            said.append(f"Criterion: {self.criterion.text}.")
        return said
