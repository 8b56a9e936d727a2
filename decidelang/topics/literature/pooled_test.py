"""A pooled review as a declared test."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from decidelang.accuracy.declared_tests import Block
from decidelang.accuracy.pooling.summary import Pooled
from decidelang.accuracy.published import tables_of
from decidelang.core.notes import assumption
from decidelang.core.vector import Array
from decidelang.core.words import counted
from decidelang.language.sweeps import Figure, Grid
from decidelang.session.state import Stated, Test
from decidelang.topics.literature.methods import POOLING


class PooledTest(NamedTuple):
    sens: float
    spec: float
    pooled: Pooled
    cost: Figure = 0.0

    def stated(self, name: str, tests: Mapping[str, Test], at: Grid) -> Stated:
        block = Block(
            (name,), *tables_of(at.numbers(self.sens), at.numbers(self.spec)), draw=partial(self._draw, False)
        )
        if self.pooled.modelled.any():
            block = replace(block, draw_elsewhere=partial(self._draw, True))
        text = f"{name} is pooled from {counted(self.pooled.review.right.shape[1], 'study', 'studies')}."
        return Stated(block, (assumption(f"pooled:{name}", text),), (POOLING,))

    def _draw(self, elsewhere: bool, draws: int, rng: "np.random.Generator") -> Array:
        return tables_of(*self.pooled.draws(draws, rng, elsewhere))
