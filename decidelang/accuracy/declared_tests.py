"""Tests declared from published figures, at each point of a sweep."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from decidelang.accuracy import dependence
from decidelang.accuracy.dependence import Link, cell_of, connected, pair_table
from decidelang.accuracy.entropy import most_even
from decidelang.accuracy.increment import completed
from decidelang.accuracy.joint import Joint, all_patterns
from decidelang.accuracy.normal_scores import count_chances, definite, is_possible, pattern_chances
from decidelang.core.progress import chunks, tracked
from decidelang.core.vector import Array
from decidelang.engine.grades import Grades, sizes_of
from decidelang.stats.arithmetic import shares
from decidelang.stats.rows import sum_by

Draw = Callable[[int, "np.random.Generator"], Array]
"""Gives (2, draws, patterns): tables that the evidence leaves plausible, with the target and without."""

MAX_LINKED = 16
"""The most linked tests that have a table."""
_TRACE = 1e-12
_WEAKENING = (1, 0.99, 0.97, 0.94, 0.9, 0.8, 0.6, 0.3, 0)


@dataclass(frozen=True, eq=False)
class Block:
    """A whole table for one or more tests: (points, patterns) in each group, in the order of `all_patterns`.

    A point at which the declarations cannot hold is NaN. Without `draw` the table is taken as exact. Where it is
    an average over settings that differ, `draw_elsewhere` gives the tables of new ones.
    """

    tests: tuple[str, ...]
    present: Array
    absent: Array
    draw: Draw | None = field(default=None, kw_only=True)
    grades: Mapping[str, Grades] = field(default_factory=dict, kw_only=True)
    draw_elsewhere: Draw | None = field(default=None, kw_only=True)

    @property
    def groups(self) -> tuple[Array, Array]:
        return self.present, self.absent

    def margin(self, tests: Sequence[str]) -> "Block":
        """The table of those of its tests that are among `tests`."""
        kept = tuple(test for test in self.tests if test in tests)
        present, absent = (table.reshape(len(table), -1) for table in self.on_axes(kept))
        grades, whole = {test: own for test, own in self.grades.items() if test in kept}, self.draw

        def draw(draws: int, rng: "np.random.Generator") -> Array:
            assert whole is not None
            return np.stack(Block(self.tests, *whole(draws, rng), grades=self.grades).margin(kept).groups)

        return Block(kept, present, absent, grades=grades, draw=whole and draw)

    def on_axes(self, wanted: Sequence[str]) -> list[Array]:
        """Each group's table with an axis for each wanted test, of length 1 where the block lacks it."""
        sizes = dict(zip(self.tests, sizes_of(self.tests, self.grades)))
        kept, cube = [test for test in sizes if test in wanted], (len(self.present), *sizes.values())
        others = tuple(1 + place for place, test in enumerate(sizes) if test not in wanted)
        order = [1 + kept.index(test) for test in wanted if test in kept]
        shape = len(self.present), *(sizes.get(test, 1) for test in wanted)
        return [table.reshape(cube).sum(others).transpose(0, *order).reshape(shape) for table in self.groups]

    def resampled(self, draws: int, seed: int, elsewhere: bool = False) -> "Block":
        """From a block at one point. Its draws are the same whatever other blocks are drawn beside it."""
        draw = (self.draw_elsewhere if elsewhere else None) or self.draw
        if draw is None:
            return replace(self, present=self.present.repeat(draws, 0), absent=self.absent.repeat(draws, 0))
        present, absent = draw(draws, np.random.default_rng([seed, zlib.crc32(" ".join(self.tests).encode())]))
        return replace(self, present=present, absent=absent)


def draw_of_counts(counts: Array) -> Draw:
    """From a study's (2, patterns) counts, under Jeffreys' prior for one test and as weak a one for several."""
    cells = counts.shape[1]
    return lambda draws, rng: shares(rng.gamma(counts[:, None] + 1 / cells, size=(2, draws, cells)))


@dataclass(frozen=True, eq=False)
class DeclaredTests:
    """`blocks` are the tables that were stated, no test in two of them; `links` are correlations between them.

    If the blocks are resamples, whose margins may not allow the correlations in full, they were `drawn_from` others.
    """

    base_rate: Array
    blocks: tuple[Block, ...]
    links: tuple[Link, ...] = ()
    drawn_from: "DeclaredTests | None" = None

    @cached_property
    def parts(self) -> "tuple[DeclaredTests, ...]":
        """Those that are independent of one another within each group."""
        sets = connected([*(block.tests for block in self.blocks), *(link.tests for link in self.links)])
        sets.sort(key=lambda members: min(map(self.tests.index, members)))
        found = []
        for place, members in enumerate(sets):
            blocks = tuple(block for block in self.blocks if block.tests[0] in members)
            links = tuple(link for link in self.links if link.tests[0] in members)
            found.append(DeclaredTests(self.base_rate, blocks, links, self.drawn_from and self.drawn_from.parts[place]))
        return tuple(found)

    @cached_property
    def table(self) -> Block:
        """Of one of the `parts`."""
        return Block(self.tests, self._linked(0), self._linked(1)) if self.links else self.blocks[0]

    @property
    def needs_normal_model(self) -> bool:
        """Whether one of the `parts` stands or falls with the normal model, and so can do without its table."""
        only_scores = all(link.of_scores for link in self.links) and len(self.blocks) == len(self.tests)
        return bool(self.links) and not self.drawn_from and (only_scores or len(self.tests) > MAX_LINKED)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(test for block in self.blocks for test in block.tests)

    @cached_property
    def _chances(self) -> dict[str, Array]:
        return {test: np.stack(block.margin([test]).groups)[..., 0] for block in self.blocks for test in block.tests}

    def positive(self, test: str) -> Array:
        """(2, points): a test's chance of being positive, with the target and without."""
        return self._chances[test]

    def chances(self, tests: Sequence[str]) -> Array:
        """(2, points, tests): likewise."""
        return np.stack([self._chances[test] for test in tests], -1)

    def phi(self, link: Link, group: int) -> Array | None:
        if (stated := link.phi[group]) is None:
            return None
        a, b = (self.positive(test)[group] for test in link.tests)
        if link.of_scores:
            return dependence.phi_of_scores(a, b, stated)
        return stated.clip(*dependence.phi_range(a, b)) if self.drawn_from else stated

    @cached_property
    def scores(self) -> Array:
        """(2, points, tests, tests): the correlations of the normal scores behind the results; NaN if none can be.

        Those that nothing states give the matrix its greatest determinant, so such tests agree only through others.
        """
        return np.stack([self._scores(0), self._scores(1)])

    def _scores(self, group: int) -> Array:
        place, chances = {test: n for n, test in enumerate(self.tests)}, self.chances(self.tests)[group]
        pairs = [(link.tests, own, link.of_scores) for link in self.links if (own := link.phi[group]) is not None]
        for block in self.blocks:
            for a, b in combinations(block.tests, 2):
                both = block.margin((a, b)).groups[group][:, 0]
                phi = dependence.phi_of(chances[:, place[a]], chances[:, place[b]], both)
                pairs.append(((a, b), np.nan_to_num(phi), False))
        matrix, stated = np.tile(np.eye(len(place)), (len(chances), 1, 1)), np.eye(len(place), dtype=bool)
        if pairs:
            i, j = np.transpose([[place[test] for test in tests] for tests, _, _ in pairs])
            r, phis = np.column_stack([own for _, own, _ in pairs]), ~np.array([of_scores for *_, of_scores in pairs])
            r[:, phis] = dependence.scores_of_phi(chances[:, i[phis]], chances[:, j[phis]], r[:, phis])
            matrix[:, i, j] = matrix[:, j, i] = r
            stated[i, j] = stated[j, i] = True
        if not stated.all():
            parts = chunks(len(matrix), int(stated.sum()) ** 2)
            matrix = np.concatenate([completed(matrix[part], stated) for part in parts])
        return matrix

    @cached_property
    def _starts(self) -> list[Array]:
        """Each group's table by the normal model; NaN where the stated correlations cannot even be completed."""
        starts = []
        for chances, matrix in zip(self.chances(self.tests), self.scores):
            known = np.isfinite(chances).all(1) & np.isfinite(matrix).all((1, 2))
            starts.append(np.full((len(known), 2 ** len(self.tests)), np.nan))
            if known.any():
                first, place = distinct_values(np.hstack([chances[known], matrix[known].reshape(known.sum(), -1)]))
                starts[-1][known] = pattern_chances(chances[known][first], definite(matrix[known][first]))[place]
        return starts

    def _linked(self, group: int) -> Array:
        """One group's table of all the tests: the normal model's, tilted to meet exactly what was stated."""
        stated = [(link.tests, phi) for link in self.links if (phi := self.phi(link, group)) is not None]
        chance = {test: self.positive(test)[group] for test in self.tests}
        table = np.full((len(self.base_rate), 2 ** len(self.tests)), np.nan)
        start = (self.drawn_from or self)._starts[group] if stated and len(self.tests) > 2 else table
        for strength in _WEAKENING if self.drawn_from else (1,):
            if (rows := np.isnan(table[:, 0])).any():
                pairs = [pair_table(chance[a], chance[b], strength * phi) for (a, b), phi in stated]
                margins = [*(block.groups[group] for block in self.blocks), *pairs]
                if len(self.tests) == 2 and pairs:
                    table[rows] = pairs[0][rows][:, cell_of(stated[0][0], self.tests)]
                    continue
                numbers = np.hstack([*margins, np.broadcast_to(start, table.shape)])[rows]
                first, place = distinct_values(numbers)
                names = tuple(block.tests for block in self.blocks), tuple(tests for tests, _ in stated)
                table[rows] = _tilted(*names, numbers[first].tobytes())[place]
        return table

    @cached_property
    def possible(self) -> Array:
        """The points at which everything declared can hold."""
        found = np.isfinite(self.base_rate)
        for part in self.parts:
            if part.needs_normal_model:
                found &= is_possible(part.scores).all(0) & np.isfinite(part.chances(part.tests)).all((0, 2))
            else:
                found &= np.isfinite(part.table.present.sum(1) + part.table.absent.sum(1))
        return found

    def counts(self, tests: Sequence[str]) -> Array:
        """(2, points, tests + 1): the chance of 0, 1, 2... positives among some yes/no tests, in each group."""
        total = np.ones((2, len(self.base_rate), 1))
        for part in self.parts:
            if own := [test for test in part.tests if test in tests]:
                counts = part._counts(own, self.possible)
                padded = (np.pad(total, ((0, 0), (0, 0), (n, len(own) - n))) for n in range(len(own) + 1))
                total = np.sum([moved * counts[..., n, None] for n, moved in enumerate(padded)], 0)
        return np.where(self.possible[:, None], total, np.nan)

    def _counts(self, tests: Sequence[str], possible: Array) -> Array:
        if not self.needs_normal_model or len(self.tests) <= 3:
            return sum_by(all_patterns(len(tests)).sum(1), np.stack(self.table.margin(tests).groups), len(tests) + 1)
        counts, places = np.zeros((2, len(possible), len(tests) + 1)), [*map(self.tests.index, tests)]
        chances, scores = self.chances(tests), self.scores[..., places, :][..., places]
        for point in tracked(np.flatnonzero(possible).tolist(), "Sweeping"):
            counts[0, point] = counts[1, point] = count_chances(chances[0, point], scores[0, point])
            if np.ptp(chances[:, point], axis=0).any() or np.ptp(scores[:, point], axis=0).any():
                counts[1, point] = count_chances(chances[1, point], scores[1, point])
        return counts

    def joint(self, tests: Sequence[str]) -> Joint:
        points = len(self.base_rate)
        present = absent = np.ones((points,) + (1,) * len(tests))
        for part in self.parts:
            if set(part.tests) & set(tests):
                own = part.table.on_axes(tests)
                present, absent = present * own[0], absent * own[1]
        grades = {test: own for block in self.blocks for test, own in block.grades.items() if test in tests}
        table = all_patterns(sizes_of(tests, grades)), present.reshape(points, -1), absent.reshape(points, -1)
        return Joint(tuple(tests), *table, self.base_rate, grades=grades)

    def resampled(self, draws: int, seed: int, elsewhere: bool = False) -> "DeclaredTests":
        """From a set of declared tests at one point, a batch that varies as the studies behind it might have."""
        blocks = tuple(block.resampled(draws, seed, elsewhere) for block in self.blocks)
        phis = ([None if phi is None else phi.repeat(draws) for phi in link.phi] for link in self.links)
        links = tuple(link._replace(phi=(own[0], own[1]), at=None) for link, own in zip(self.links, phis))
        return DeclaredTests(self.base_rate.repeat(draws), blocks, links, drawn_from=self)


def distinct_values(rows: Array) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind: rows that are the same are worked out once."""
    whole = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


@lru_cache(maxsize=4)
def _tilted(blocks: tuple[tuple[str, ...], ...], pairs: tuple[tuple[str, ...], ...], stated: bytes) -> Array:
    """The tables with these margins that are nearest to a start, which comes last in `stated`, or else to independence.

    Cached, because every question about the same declarations needs the same table.
    """
    tests = [test for names in blocks for test in names]
    ends = np.cumsum([2 ** len(names) for names in (*blocks, *pairs, tests)])
    *tables, normal = np.split(np.frombuffer(stated).reshape(-1, ends[-1]), ends[:-1], axis=1)
    start, features, targets = np.ones(normal.shape), [], []
    for place, (names, table) in enumerate(zip((*blocks, *pairs), tables)):
        is_block, cell = place < len(blocks), cell_of(names, tests)
        start *= (table if is_block else np.sign(table))[:, cell]
        free = table.shape[1] - 1 if is_block else 1
        features.append(cell[:, None] == np.arange(free))
        targets.append(table[:, :free])
    if not pairs:
        return start
    marks, wanted = np.hstack(features).astype(float), np.hstack(targets)
    found = np.sign(start) * normal
    rough = ~(np.abs(found @ marks - wanted).max(1) < _TRACE)
    found[rough] = most_even(np.nan_to_num(found[rough]) + _TRACE * start[rough], marks, wanted[rough])
    return found
