"""Who wins where along a sweep, in words."""

from collections.abc import Sequence

import numpy as np

from decidelang.core.table import Table
from decidelang.session.answers.crossings import (
    least,
    pinned,
)
from decidelang.session.answers.standings import Standings
from decidelang.session.evidence.base import Evidence, Row
from decidelang.topics.scoring.verdict import clearly_differs, proviso


def sweep_verdict(evidence: Evidence, rows: Sequence[Row], standings: Standings) -> tuple[str, Table]:
    exactly = None if standings.tested else pinned(evidence, [row.combination for row in rows], standings.changes)
    return standings.in_words(proviso(evidence, rows), exactly)


def standings_of(evidence: Evidence, rows: Sequence[Row]) -> Standings:
    """With uncertain figures there is a winner only where the intervals support one."""
    names, losses = [row.name for row in rows], np.column_stack([row.figures["loss"] for row in rows])
    if "loss_diff_low" not in rows[0].figures:
        return Standings(evidence.grid, names, losses, least(losses))
    clear = np.column_stack([clearly_differs(row, evidence.state.settings.level) for row in rows])
    contenders = clear & (losses < losses[:, :1])
    contenders[:, 0] = clear[:, 1:].all(1)
    winners = contenders & least(np.where(contenders, losses, np.inf))
    return Standings(evidence.grid, names, losses, winners, tested=True)
