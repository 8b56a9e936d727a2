"""What the answers of `agree` share: the table, and words for how good a figure is."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from decidelang.answers.scoreboard import as_claimed
from decidelang.core.notes import Note, warning
from decidelang.core.quantities import interval_columns
from decidelang.core.result import Claim, View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import listing
from decidelang.engine.estimate import Estimate, Family
from decidelang.topics.judges.rated import Rated

Bands = tuple[Sequence[float], Sequence[str]]
ALTMAN: Bands = (0.2, 0.4, 0.6, 0.8), ("poor", "fair", "moderate", "good", "very good")
KOO_AND_LI: Bands = (0.5, 0.75, 0.9), ("poor", "moderate", "good", "excellent")
_FEWEST_TO_BE_CONSTANT = 10


def columns_of(name: str, figures: Iterable[Estimate], level: float) -> dict[str, Array]:
    return interval_columns(name, np.transpose([(each.value, *each.limits(level)) for each in figures]))


def tables(
    figures: Mapping[str, Estimate], meanings: Mapping[str, str], rated: Rated, family: Family
) -> tuple[Table, View]:
    table = Table({"measure": list(figures), **columns_of("estimate", figures.values(), family.level)})
    shown = table.with_columns({"meaning": [meanings[name] for name in figures]})
    return table.with_columns({"n": rated.cases}), as_claimed(View(shown, caption="Agreement"), family, "estimate")


def how_good(claim: Claim, bands: Bands) -> str:
    """As much as the whole interval allows."""
    if not claim.low > 0:
        return "worse than chance" if claim.high < 0 else "not clearly better than chance"
    return listing(dict.fromkeys(bands[1][bisect_left(bands[0], end)] for end in (claim.low, claim.high)), "to")


def constant_judges(rated: Rated, values: Array) -> list[Note]:
    first = np.zeros(len(rated.names))
    first[rated.judge] = values
    varies = np.bincount(rated.judge, values != first[rated.judge]) > 0
    flat = ~varies & (np.bincount(rated.judge, rated.counts[rated.case]) >= _FEWEST_TO_BE_CONSTANT)
    if not flat.any() or not np.ptp(values):
        return []
    names = listing((rated.names[at] for at in np.flatnonzero(flat)), most=5)
    return [warning("constant_judge", f"Counted, though giving every case the same rating: {names}.")]
