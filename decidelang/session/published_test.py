"""A test whose published figures come with the size of their study, or with intervals."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.published import Share, draw_of_shares
from decidelang.core.notes import Method, assumption
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.state import FigureTest, Stated, Test
from decidelang.stats.intervals import Interval

PUBLISHED = Method(
    "Published uncertainty",
    "Each published sensitivity and specificity was drawn many times, independently, from the distribution whose"
    " quantiles are the ends of Wilson's interval. Its size was that of the study or else, on each side of the"
    " estimate, the size that gives back the published 95% interval. Every figure was worked out in each draw, and has"
    " a percentile interval.",
)


class PublishedTest(NamedTuple):
    """`cases` and `controls` are each a number of people, the interval of that side's figure, or None if exact."""

    sens: Figure
    spec: Figure
    cases: Figure | Interval | None
    controls: Figure | Interval | None
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        block = FigureTest(self.sens, self.spec).stated(name, tests, at).block
        present, absent, shares, notes = block.present, block.absent, [], []
        for word, estimate, size in (("sens", present[0, 0], self.cases), ("spec", absent[0, 1], self.controls)):
            if isinstance(size, tuple):
                shares.append(Share.within(estimate, *size))
                continue
            people = at.numbers(np.inf if size is None else size)
            present = np.where(people[:, None] >= 1, present, np.nan)
            shares.append(Share(estimate, people[0], people[0]))
            if size is None:
                notes.append(assumption(f"half_exact:{name}", f"The {word} of {name} is taken as exact."))
        return Stated(replace(block, present=present, draw=draw_of_shares(*shares)), tuple(notes), (PUBLISHED,))
