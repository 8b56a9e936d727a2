"""What the answers of `agree` share: the table, and words for how good a figure is."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from decidelang.core.notes import Note, warning
from decidelang.core.quantities import interval_columns
from decidelang.core.result import View
from decidelang.core.table import Table
from decidelang.core.vector import Array
from decidelang.core.words import listing
from decidelang.stats.multiplicity import Estimate
from decidelang.topics.judges.looks import Looks
from decidelang.topics.judges.rated import Rated

Bands = tuple[Sequence[float], Sequence[str]]
ALTMAN: Bands = (0.2, 0.4, 0.6, 0.8), ("poor", "fair", "moderate", "good", "very good")
KOO_AND_LI: Bands = (0.5, 0.75, 0.9), ("poor", "moderate", "good", "excellent")
_FEWEST_TO_BE_CONSTANT = 10


def columns_of(name: str, figures: Sequence[Estimate]) -> dict[str, Array]:
    return interval_columns(name, np.array(figures, dtype=float).T)


def tables(figures: Mapping[str, Estimate], meanings: Mapping[str, str], rated: Rated) -> tuple[Table, View]:
    table = Table({"measure": list(figures), **columns_of("estimate", list(figures.values()))})
    shown = table.with_columns({"meaning": [meanings[name] for name in figures]})
    return table.with_columns({"n": rated.cases}), View(shown, caption="Agreement")


def quoted(figure: Estimate, looks: Looks) -> str:
    interval = f" ({looks.figure(figure.low)} to {looks.figure(figure.high)})" * (not np.isnan(figure.low))
    return looks.figure(figure.value) + interval


def how_good(figure: Estimate, bands: Bands) -> str:
    """As much as the whole interval allows."""
    if not figure.low > 0:
        return "worse than chance" if figure.high < 0 else "not clearly better than chance"
    return listing(dict.fromkeys(bands[1][bisect_left(bands[0], end)] for end in figure[1:]), "to")


def constant_judges(rated: Rated, values: Array) -> list[Note]:
    first = np.zeros(len(rated.names))
    first[rated.judge] = values
    varies = np.bincount(rated.judge, values != first[rated.judge]) > 0
    flat = ~varies & (np.bincount(rated.judge, rated.counts[rated.case]) >= _FEWEST_TO_BE_CONSTANT)
    if not flat.any() or not np.ptp(values):
        return []
    names = listing((rated.names[at] for at in np.flatnonzero(flat)), most=5)
    return [warning("constant_judge", f"Counted, though giving every case the same rating: {names}.")]
