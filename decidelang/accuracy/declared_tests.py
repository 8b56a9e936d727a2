"""Tests declared from published figures, at each point of a sweep."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from decidelang.accuracy.dependence import Link, cell_of, connected, pair_table, phi_range
from decidelang.accuracy.entropy import most_even
from decidelang.accuracy.joint import Joint
from decidelang.accuracy.patterns import all_patterns
from decidelang.core.vector import Array
from decidelang.engine.grades import Grades, sizes_of
from decidelang.stats.arithmetic import shares

Margin = tuple[tuple[str, ...], Array]
Draw = Callable[[int, "np.random.Generator"], Array]
"""Gives (2, draws, patterns): tables that the evidence leaves plausible, with the target and without."""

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
        return [_on_axes(table, sizes, wanted) for table in self.groups]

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

    They are `redrawn` if their blocks are resamples, whose margins may not allow the correlations in full.
    """

    base_rate: Array
    blocks: tuple[Block, ...]
    links: tuple[Link, ...] = ()
    redrawn: bool = False

    @cached_property
    def independent_blocks(self) -> tuple[Block, ...]:
        """Tables that are independent of one another within each group."""
        sets = connected([*(block.tests for block in self.blocks), *(link.tests for link in self.links)])
        merged = []
        for members in sorted(sets, key=lambda members: min(map(self.tests.index, members))):
            blocks = tuple(block for block in self.blocks if block.tests[0] in members)
            links = tuple(link for link in self.links if link.tests[0] in members)
            part = replace(self, blocks=blocks, links=links)
            merged.append(Block(part.tests, part._linked(0), part._linked(1)) if links else blocks[0])
        return tuple(merged)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(test for block in self.blocks for test in block.tests)

    def positive(self, test: str) -> Array:
        """(2, points): a test's chance of being positive, with the target and without."""
        block = next(block for block in self.blocks if test in block.tests)
        return np.stack(block.margin([test]).groups)[..., 0]

    def _linked(self, group: int) -> Array:
        """One group's table of all the tests, by maximum entropy."""
        stated = [(link.tests, phi) for link in self.links if (phi := link.phi[group]) is not None]
        chance = {test: self.positive(test)[group] for test in self.tests}
        if self.redrawn:
            stated = [((a, b), phi.clip(*phi_range(chance[a], chance[b]))) for (a, b), phi in stated]
        table = np.full((len(self.base_rate), 2 ** len(self.tests)), np.nan)
        for strength in _WEAKENING if self.redrawn else (1,):
            rows = np.isnan(table[:, 0])
            if rows.any():
                blocks = [(block.tests, block.groups[group][rows]) for block in self.blocks]
                pairs = [((a, b), pair_table(chance[a], chance[b], strength * phi)[rows]) for (a, b), phi in stated]
                table[rows] = _fitted(blocks, pairs)
        return table

    @property
    def possible(self) -> Array:
        """The points at which everything declared can hold."""
        sums = [block.present.sum(1) + block.absent.sum(1) for block in self.independent_blocks]
        return np.isfinite(sum(sums, self.base_rate))

    def joint(self, tests: Sequence[str]) -> Joint:
        points = len(self.base_rate)
        present = absent = np.ones((points,) + (1,) * len(tests))
        for block in self.independent_blocks:
            if set(block.tests) & set(tests):
                own = block.on_axes(tests)
                present, absent = present * own[0], absent * own[1]
        grades = {test: own for block in self.blocks for test, own in block.grades.items() if test in tests}
        table = all_patterns(sizes_of(tests, grades)), present.reshape(points, -1), absent.reshape(points, -1)
        return Joint(tuple(tests), *table, self.base_rate, grades=grades)

    def resampled(self, draws: int, seed: int, elsewhere: bool = False) -> "DeclaredTests":
        """From a set of declared tests at one point, a batch that varies as the studies behind it might have."""
        blocks = tuple(block.resampled(draws, seed, elsewhere) for block in self.blocks)
        links = tuple(
            Link(link.tests, (_repeated(link.phi[0], draws), _repeated(link.phi[1], draws))) for link in self.links
        )
        return DeclaredTests(self.base_rate.repeat(draws), blocks, links, redrawn=True)


def _repeated(phi: Array | None, draws: int) -> Array | None:
    return None if phi is None else phi.repeat(draws)


def _fitted(blocks: Sequence[Margin], pairs: Sequence[Margin]) -> Array:
    """The table of greatest entropy with these margins. Points that state the same are fitted once."""
    tests = tuple(test for names, _ in blocks for test in names)
    if len(tests) == 2 and pairs:
        return pairs[0][1][:, cell_of(pairs[0][0], tests)]
    stated = np.ascontiguousarray(np.hstack([table for _, table in (*blocks, *pairs)]))
    distinct, place = np.unique(stated.view(f"V{stated[0].nbytes}").ravel(), return_inverse=True)
    return _solved(tuple(names for names, _ in blocks), tuple(names for names, _ in pairs), distinct.tobytes())[place]


@lru_cache(maxsize=4)
def _solved(blocks: tuple[tuple[str, ...], ...], pairs: tuple[tuple[str, ...], ...], stated: bytes) -> Array:
    """Cached, because every question about the same declarations needs the same table."""
    tests = [test for names in blocks for test in names]
    ends = np.cumsum([2 ** len(names) for names in (*blocks, *pairs)])
    tables = np.split(np.frombuffer(stated).reshape(-1, ends[-1]), ends[:-1], axis=1)
    start, features, targets = np.ones((len(tables[0]), 2 ** len(tests))), [], []
    for place, (names, table) in enumerate(zip((*blocks, *pairs), tables)):
        is_block, cell = place < len(blocks), cell_of(names, tests)
        start *= (table if is_block else np.sign(table))[:, cell]
        free = table.shape[1] - 1 if is_block else 1
        features.append(cell[:, None] == np.arange(free))
        targets.append(table[:, :free])
    return most_even(start, np.hstack(features).astype(float), np.hstack(targets)) if pairs else start


def _on_axes(table: Array, has: Mapping[str, int], wanted: Sequence[str]) -> Array:
    kept = [test for test in has if test in wanted]
    cube = table.reshape(len(table), *has.values())
    cube = cube.sum(tuple(1 + place for place, test in enumerate(has) if test not in wanted))
    cube = cube.transpose(0, *(1 + kept.index(test) for test in wanted if test in kept))
    return cube.reshape(len(table), *(has.get(test, 1) for test in wanted))
