"""What finishing a formula and finishing a rule have in common."""

from collections.abc import Mapping

import numpy as np

from decidelang.accuracy.formulas.formula import AIM
from decidelang.accuracy.sample import Sample
from decidelang.core.errors import DecideError
from decidelang.core.notes import Note, assumption
from decidelang.core.vector import MISSING, Vector
from decidelang.core.words import counted, listing
from decidelang.language.sweeps import Grid
from decidelang.session.checked_after import checked_selectively
from decidelang.session.combination import Combination
from decidelang.session.evidence.verification import Verification
from decidelang.session.outcome_name import outcome_name
from decidelang.session.state import State


def refuse_sweep(grid: Grid, name: str) -> None:
    if len(grid) > 1:
        raise DecideError(
            f"`{name}` may differ at each of the {len(grid):,} points of the sweep, and a new case needs just one.",
            f"Declare again, with one value, whatever uses {listing(grid.points)}.",
        )


def refuse_biased(checking: Verification) -> None:
    if checking.bias is not None:
        raise checked_selectively("so risks judged by these cases would be wrong")


def learned_from(state: State, made: Combination, sample: Sample) -> list[Note]:
    cases = f"{counted(sum(sample.cases), 'case')} of {state.dataset().fitting.name}"
    having = f", with and without {outcome_name(state)}" * (AIM not in sample.codes and min(sample.cases) > 0)
    return [assumption("learned_from", f"{made.name} rests on {cases}{having}.")]


def as_sample(columns: Mapping[str, Vector], rows: int) -> Sample:
    return Sample.of(columns or {"": Vector.of(np.ones(rows))}, np.full(rows, MISSING, dtype=np.int8))
