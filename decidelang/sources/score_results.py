"""What an exact score says, for a test known by its means and sds."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from decidelang.accuracy.normal_scores import count_chances, definite, is_possible
from decidelang.core.errors import DecideError, check_limit
from decidelang.core.notes import Note, warning
from decidelang.core.vector import Array
from decidelang.core.words import as_code, listing, significant
from decidelang.language.sweeps import Grid
from decidelang.session.state import State
from decidelang.sources.correlations import check_counting
from decidelang.sources.declared_tables import declared_tests
from decidelang.sources.score_tests import Curves, ScoreTest
from decidelang.stats.normal import below, deviate

_FAR, _MOST_POINTS = 6, 50_000
_FEEBLE = 0.6
"""Below this area a score differs between the groups in its spread more than in its direction."""


def likelihood_ratio(state: State, given: Mapping[str, float | bool], at: Grid) -> Array:
    """At each point, of some exact scores together with the results of any tests that are correlated with them."""
    logs = np.zeros((2, len(at)))
    for part in declared_tests(state, list(given), at, 0.5).parts:
        scored, signed = ([t for t in part.tests if isinstance(given.get(t), kind)] for kind in (float, bool))
        if not (places := [*map(part.tests.index, (*scored, *signed))]):
            continue
        if not (possible := is_possible(part.scores).all(0)).any():
            problem = f"No normal scores have the correlations stated among {listing(part.tests)}."
            raise DecideError(problem, "State them between the scores, with `scores`.")
        matrix, size = definite(np.nan_to_num(part.scores))[..., places, :][..., places], len(scored)
        z = np.zeros((2, len(at), size, 1))
        for place, (test, curves) in enumerate(_curves(state, scored, at).items()):
            z[..., place, 0] = curves.deviates(np.array(given[test]))
            logs -= np.log(curves.sds)
        among, across = matrix[..., :size, :size], matrix[..., :size, size:]
        logs -= ((z * np.linalg.solve(among, z)).sum((2, 3)) + np.linalg.slogdet(among)[1]) / 2
        if signed:
            check_limit(len(at), _MOST_POINTS, "sweep points", "Use a coarser sweep.", "for a score beside a result")
            check_counting(state, [*scored, *signed], at)
            slopes, sides = np.linalg.solve(among, across), np.array([1 if given[test] else -1 for test in signed])
            left = matrix[..., size:, size:] - slopes.swapaxes(2, 3) @ across
            sds = np.sqrt(np.diagonal(left, axis1=2, axis2=3)) * sides
            chances = below((deviate(part.chances(signed)) - (slopes * z).sum(2)) / sds)
            left /= sds[..., None] * sds[..., None, :]
            for each in zip(*np.nonzero(possible & np.isfinite(chances).all(2))):
                logs[each] += math.log(max(count_chances(chances[each], left[each])[-1], 1e-300))
        logs[:, ~possible] = np.nan
    return np.exp((logs[0] - logs[1]).clip(-600, 600))


def _curves(state: State, names: Iterable[str], at: Grid) -> dict[str, Curves]:
    return {name: test.curves(at) for name in names if isinstance(test := state.tests[name], ScoreTest)}


def doubts(state: State, scores: Mapping[str, float], at: Grid) -> list[Note]:
    """The normal curves mislead far from both groups, and where the wider one's tail takes over."""
    notes = []
    for name, curves in _curves(state, scores, at).items():
        z, typed = curves.deviates(np.array(scores[name])), f"{name} = {significant(scores[name])}"
        if (np.abs(z).min(0) > _FAR).all():
            raise DecideError(f"{typed} is more than {_FAR} sds from the mean of either group.", "Check its unit.")
        in_tail = z[0] / curves.sds[0] < z[1] / curves.sds[1] - 1e-9
        log_ratio = (z[1] ** 2 - z[0] ** 2) / 2 + np.log(curves.sds[1] / curves.sds[0])
        tail = f"At {typed} the wider curve's tail has taken over"
        if (in_tail & (log_ratio * z[0] > 0) & (curves.area > _FEEBLE)).all():
            remedy = f"Use its side of the cut-off, as in `posterior {as_code(name)}{'-' if z[0, 0] > 0 else '+'}`."
            raise DecideError(f"{tail}, so that the score would point the wrong way.", remedy)
        if in_tail.any():
            text = f"{tail}, so a more extreme score would seem to say less. Trust only its side of the cut-off."
            notes.append(warning("tail", text))
    return notes
