"""The strata within which the choice of whom to check is taken to be by chance."""

import numpy as np

from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.vector import MISSING, Array, cell_text
from decidelang.core.words import counted, listing, quoted
from decidelang.data.dataset import Dataset, Sheet
from decidelang.language.coding import comparable_text, labelled
from decidelang.language.grouping import crossed, ranks

MAX_STRATA = 200
SAY_WHAT_PROMPTED_IT = (
    "Say what the choice rested on, as in `outcome ill checked_after A B`, or `load` with `sampling` weights."
)


def checked_selectively(consequence: str) -> DecideError:
    return DecideError(f"The outcome was checked mainly after certain results, {consequence}.", SAY_WHAT_PROMPTED_IT)


def strata_of(data: Dataset, sheet: Sheet, outcome: Array) -> Array | None:
    """Each kept row's stratum, in which having no value is a value; None if there is nothing to correct."""
    if not data.checked_after or MISSING not in outcome:
        return None
    if sheet.sampling:
        remedy = "Make one column of weights that allows for both, and leave out `checked_after`."
        raise DecideError(f"{sheet.name} has `sampling` weights, so `checked_after` cannot add its own.", remedy)
    columns = [sheet.values(expression) for expression in data.checked_after]
    for expression, column in zip(data.checked_after, columns):
        with located(expression.node.span):
            if column.suspects:
                column.refuse_doubt()
    stratum, firsts = crossed([ranks(comparable_text(column)) + 1 for column in columns])
    coarser = "Name fewer columns, or a condition in brackets, as in `checked_after (age > 50)`."
    check_limit(len(firsts), MAX_STRATA, "groups", coarser, "for `checked_after`")
    counts = np.ones(len(outcome)) if (given := sheet.counts()) is None else given
    everyone, checked = (np.bincount(stratum, counts * rows) for rows in (True, outcome != MISSING))
    for empty in np.flatnonzero((everyone > 0) & (checked == 0))[:1]:
        cells = (labelled(column).take(firsts[[empty]]).cells()[0] for column in columns)
        who = listing(f"{quoted(each.text)} is {cell_text(cell)}" for each, cell in zip(data.checked_after, cells))
        raise DecideError(
            f"Nobody was checked among the {counted(everyone[empty], 'case')} in which {who}, so nothing says what"
            " their outcomes were.",
            f"{coarser} If such cases are never checked, no correction is possible; leave them out with `where`.",
        )
    return stratum
