"""What is claimed for a design, and what is not."""

import math

import numpy as np

from decidelang.accuracy.design.problem import Goal
from decidelang.accuracy.design.targets import highest
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import counted, figure, listing, percent
from decidelang.topics.design.along_sweep import DesignsFound

LEARNED_THIS_WAY = "a design learned this way"
_MOST_STRETCHES_TOLD = 6


def verdict(swept_designs: DesignsFound) -> list[str]:
    """For one point."""
    part, proof = swept_designs.parts[0], swept_designs.proofs[0]
    at = _figures_at(swept_designs, 0)
    priced = bool(part.batch.costs.tests.any())
    lead = "On the cases it was fitted to, " if swept_designs.on_data else swept_designs.evidence.proviso
    tests = f"{figure(at['tests_used'], 2)} test{'' if figure(at['tests_used'], 2) == '1' else 's'} a person"
    spent = f"{tests}, costing {figure(at['cost'])}" if priced else tests
    unproven = [] if proof.proven else [_unproven(swept_designs, priced)]
    if not part.goal.targets:
        total = f"loss plus cost of {figure(at['loss'] + at['cost'])}" if priced else f"loss of {figure(at['loss'])}"
        if swept_designs.on_data:
            return [f"On cases it had not seen, {_subject(swept_designs)} has a {total}, with {tests}.", *unproven]
        claim = f"no design{_within(swept_designs)} beats this one's" if proof.proven else "this design has a"
        return [_sentence(lead, f"{claim} {total}; it takes {tests}."), *unproven]
    targets = _targets(dict(part.goal.targets))
    if proof.shortfall:
        return [*_unreachable(swept_designs, lead, targets), *unproven]
    best = f"is the cheapest design{_within(swept_designs)} with" if proof.proven else "design has"
    if not swept_designs.on_data:
        return [_sentence(lead, f"this {best} {targets}: {spent}."), *unproven]
    missed = _missed(part.goal, at)
    unseen = f"falls short ({listing(missed)})" if missed else "reaches that too (but see the intervals)"
    unseen = f"On cases it had not seen, {_subject(swept_designs)} {unseen}, and takes {spent}."
    if math.isnan(at["tests_used"]):
        unseen = "How it does on cases it had not seen is unknown."
    return [_sentence(lead, f"this {best} {targets}. {unseen}"), *unproven]


def _figures_at(swept_designs: DesignsFound, point: int) -> dict[str, float]:
    return {name: float(f"{values[point]:.12g}") for name, values in swept_designs.row.figures.items()}


def _subject(swept_designs: DesignsFound) -> str:
    """Under cross-validation each fold has a design of its own, so the figures are the method's."""
    return LEARNED_THIS_WAY if swept_designs.row.scored == "cross-validated" else "this design"


def _missed(goal: Goal, at: dict[str, float]) -> list[str]:
    missed = [f"{name} is {figure(at[name])}" for name, least in goal.targets if not at[name] >= least - TOLERANCE]
    if goal.inconclusive is not None and at["inconclusive"] > goal.inconclusive + TOLERANCE:
        missed.append(f"{percent(at['inconclusive'])} are inconclusive")
    return missed


def _sentence(lead: str, rest: str) -> str:
    return lead + rest if lead else rest[0].upper() + rest[1:]


def _targets(targets: dict[str, float]) -> str:
    return listing(f"{name} at least {figure(least, 6)}" for name, least in targets.items())


def _within(swept_designs: DesignsFound) -> str:
    goal, tests = swept_designs.parts[0].goal, len(swept_designs.row.combination.tests)
    depth = goal.deepest(tests, swept_designs.on_data)
    limits = [f"up to {counted(depth, 'test')} a person"] if depth < tests else []
    limits += [f"up to {percent(goal.inconclusive, 4)} inconclusive"] if goal.inconclusive else []
    limits += ["nobody inconclusive"] if goal.inconclusive == 0 and (not goal.targets or swept_designs.gappy) else []
    limits += [f"{counted(goal.min_cases, 'case')} or more an exit"] if swept_designs.on_data else []
    limits += ["at these cut-offs"] if "cutoffs" in swept_designs.evidence.extra else []
    limits += ["missing results counted as errors"] if goal.gaps_are_errors and swept_designs.gappy else []
    return f" ({'; '.join(limits)})" if limits else ""


def _unproven(swept_designs: DesignsFound, priced: bool) -> str:
    bound, targets = swept_designs.proofs[0].bound, swept_designs.parts[0].goal.targets
    measure = ("cost" if priced else "tests a person") if targets else "loss plus cost"
    floor = f"; none can bring {measure} below {figure(bound)}" if math.isfinite(bound) else ""
    return f"It is not proven the best: the search reached its limit{floor}. Fewer tests or a `depth` make it smaller."


def _unreachable(swept_designs: DesignsFound, lead: str, targets: str) -> list[str]:
    part, proof = swept_designs.parts[0], swept_designs.proofs[0]
    problem, wanted = part.problem(0), dict(part.goal.targets)
    none = f"no design{_within(swept_designs)} {'has' if proof.proven else 'was found with'} {targets}."
    if math.isinf(proof.shortfall):
        return [_sentence(lead, f"{none} None makes both calls, so this is the one with the least loss plus cost.")]
    plan = part.found.plan.with_gaps_as_errors() if part.goal.gaps_are_errors else part.found.plan
    reached = plan.figures(problem.joint.base_rate, problem.costs)
    nearest = listing(f"{name} {figure(float(reached[name][0]), 4)}" for name in wanted)
    said = [_sentence(lead, f"{none} This one comes nearest{'' if proof.proven else ' of those found'}: {nearest}.")]
    most = {name: highest(problem, name) for name in wanted} if len(wanted) > 1 else {}
    ways = [f"{name} can reach {figure(value, 4)}" for name, value in most.items() if value > TOLERANCE]
    if ways:
        said.append(f"With the other target{'s' * (len(wanted) > 2)} met, {listing(ways, 'or')}.")
    if "cutoffs" in swept_designs.evidence.extra:
        said.append("These are the best of the cut-offs tried; others, stated as in `test x = x >= 2`, may do better.")
    return said


def sweep_verdict(swept_designs: DesignsFound) -> list[str]:
    grid, which, designs = swept_designs.grid, swept_designs.which, len(swept_designs.trees)
    lead = "On the cases it was fitted to, " if swept_designs.on_data else swept_designs.evidence.proviso
    unmet, unproven = (
        sum(map(test, swept_designs.proofs)) for test in (lambda p: bool(p.shortfall), lambda p: not p.proven)
    )
    best = "the best design found" if unproven else "the best design"
    stretches = _stretches(swept_designs) if len(grid.points) == 1 else []
    if designs == 1:
        said = [_sentence(lead, f"{best} is the same at every point.")]
    elif 0 < len(stretches) <= _MOST_STRETCHES_TOLD:
        said = [_sentence(lead, f"{best} changes with {next(iter(grid.points))}: {listing(stretches)}.")]
    else:
        said = [_sentence(lead, f"{best} takes {designs:,} forms at {(which >= 0).sum():,} points; see `changes`.")]
    if unmet:
        first = grid.label(next(point for point, proof in enumerate(swept_designs.proofs) if proof.shortfall))
        said.append(
            f"The targets are not met at {counted(unmet, 'point')} (the first is {first}): there it is the nearest."
        )
    goals = {
        point: part.goal
        for part in swept_designs.parts
        for point in part.batch.points.tolist()
        if swept_designs.on_data
    }
    short = [
        p
        for p, goal in goals.items()
        if not swept_designs.proofs[p].shortfall and goal.targets and _missed(goal, _figures_at(swept_designs, p))
    ]
    if short:
        said.append(
            f"On cases it had not seen, it is not shown to meet the targets at {counted(len(short), 'point')} where it"
            f" did on its own (the first is {grid.label(short[0])})."
        )
    if unproven:
        said.append(f"At {counted(unproven, 'point')} the search reached its limit, so a better design may exist.")
    return said


def _stretches(swept_designs: DesignsFound) -> list[str]:
    ((axis, values),) = swept_designs.grid.points.items()
    left, right = swept_designs.grid.neighbours(axis, swept_designs.which >= 0)
    points = np.append(left[:1], right)
    runs = np.split(points, np.flatnonzero(np.diff(swept_designs.which[points])) + 1) if len(points) else []
    return [
        f"design {swept_designs.which[run[0]] + 1} "
        + (f"from {values[run[0]]:.6g} to {values[run[-1]]:.6g}" if len(run) > 1 else f"at {values[run[0]]:.6g}")
        for run in runs
    ]
