"""The least loss at each level of testing cost, at one point."""

from itertools import pairwise
from typing import NamedTuple

from decidelang.accuracy.design.find import effort, least_total
from decidelang.accuracy.design.listing import Listing, TooMany, unbeaten
from decidelang.accuracy.design.problem import Designs, Problem, Proof
from decidelang.accuracy.design.program import COST, LOSS, SUM, TESTS, Program
from decidelang.core.vector import TOLERANCE

MOST_STATES_FOR_EVERY_STEP = 3**5


class Corner(NamedTuple):
    """The best design when testing is weighed by `thrift`. On data, `loss` includes the tests' hurdles."""

    effort: float
    loss: float
    thrift: float
    design: Designs


def corners(problem: Problem, most: int) -> list[Corner]:
    """Up to `most` designs, cheapest first, that are best at some exchange rate between cost and loss.

    The best design at the rate that makes two known ones equal either lies between them or shows that none does.
    """
    prices, costs = effort(problem.costs.tests[0]), problem.costs[0]

    def corner(thrift: float) -> Corner:
        design, total = least_total(problem, thrift)
        spent = float(design.given[0] @ prices)
        return Corner(spent, float(total[0]) - thrift * spent, thrift, design)

    error = float(min(costs.miss, costs.false_alarm))
    never_pays, breaks_ties = 2 * error / prices[prices > 0].min(), 1e-8 * error / prices.max()
    found = [corner(float(thrift)) for thrift in (never_pays, *([1.0] if costs.tests.any() else []), breaks_ties)]
    found = sorted({round(one.effort, 9): one for one in found}.values(), key=lambda one: one.effort)
    gaps = list(pairwise(found))
    for _ in range(most - len(found)):
        if not gaps:
            break
        gaps.sort(key=lambda gap: (gap[1].effort - gap[0].effort) * (gap[0].loss - gap[1].loss))
        cheap, dear = gaps.pop()
        between = corner(max(0.0, cheap.loss - dear.loss) / (dear.effort - cheap.effort))
        if cheap.effort + TOLERANCE < between.effort < dear.effort - TOLERANCE:
            found.append(between)
            gaps += [(cheap, between), (between, dear)]
    return sorted(found, key=lambda one: one.effort)


def every_step(problem: Problem) -> Designs | None:
    """Every design that no other beats on both cost and loss, cheapest first, as points; None if they are too many."""
    program, aims = Program(problem), SUM[[COST if problem.costs.tests.any() else TESTS, LOSS]]
    try:
        listing = Listing(program, program.allowed, aims, aims[1:])
    except TooMany:
        return None
    designs = unbeaten(listing.point, aims @ listing.sums, aims[1:] @ listing.sums)
    return Designs.joined([program.designs(listing.moves(design), [Proof()]) for design in designs[:, None]])
