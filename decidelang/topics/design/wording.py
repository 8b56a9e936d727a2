"""What is claimed for a design, and what is not."""

import math

import numpy as np

from decidelang.accuracy.design.targets import highest
from decidelang.core.vector import TOLERANCE
from decidelang.core.words import counted, figure, listing, percent
from decidelang.sources.score_tests import ScoreTest
from decidelang.topics.design.along_sweep import DesignsFound, missed_targets

_MOST_STRETCHES_TOLD = 6


def verdict(designs: DesignsFound) -> list[str]:
    """For one point."""
    proof = designs.proofs[0]
    measure = ("cost" if designs.priced else "tests a person") if designs.goal.targets else "loss plus cost"
    floor = f"; none can bring {measure} below {figure(proof.bound)}" if math.isfinite(proof.bound) else ""
    doubt = f"It is not proven the best: the search reached its limit{floor}. Fewer tests or a `depth` make it smaller."
    return [*_finding(designs), *([] if proof.proven else [doubt])]


def _finding(designs: DesignsFound) -> list[str]:
    goal, proof, priced = designs.goal, designs.proofs[0], designs.priced
    at = {name: float(values[0]) for name, values in designs.row.figures.items()}
    tests = f"{figure(at['tests_used'], 2)} test{'' if figure(at['tests_used'], 2) == '1' else 's'} a person"
    spent = f"{tests}, costing {figure(at['cost'])}" if priced else tests
    unseen = f"On cases it had not seen, {subject(designs)}"
    if not goal.targets:
        total = f"loss plus cost of {figure(at['loss'] + at['cost'])}" if priced else f"loss of {figure(at['loss'])}"
        if designs.on_data:
            return [f"{unseen} has a {total}, with {tests}."]
        claim = f"no design{_within(designs)} beats this one's" if proof.proven else "this design has a"
        return [_sentence(designs, f"{claim} {total}; it takes {tests}.")]
    targets = listing(f"{name} at least {figure(least, 6)}" for name, least in goal.targets)
    if proof.shortfall:
        return _unreachable(designs, targets)
    short = listing(
        f"{percent(value)} are inconclusive" if name == "inconclusive" else f"{name} is {figure(value)}"
        for name, value in missed_targets(goal, designs.row.figures, 0).items()
    )
    if not designs.on_data:
        best = f"is the cheapest design{_within(designs)} with" if proof.proven else "design has"
        said = _sentence(designs, f"this {best} {targets}: {spent}.")
        caveat = f"That is at the stated figures; without the optimism of choosing by them, {short}."
        return [said, caveat] if short else [said]
    if math.isnan(at["tests_used"]):
        return ["How this design does on cases it had not seen is unknown."]
    if short:
        return [f"{unseen} falls short of the targets ({short}). It takes {spent}."]
    in_doubt = [name for name, least in goal.targets if at.get(f"{name}_low", 1) < least - TOLERANCE]
    doubt = f", though the intervals allow less for {listing(in_doubt)}" if in_doubt else ""
    return [f"{unseen} has {targets}{doubt}. It takes {spent}."]


def subject(designs: DesignsFound) -> str:
    """Under cross-validation each fold has a design of its own, so the figures are the method's."""
    return "a design learned this way" if designs.refitted else "this design"


def _sentence(designs: DesignsFound, rest: str) -> str:
    lead = "On the cases it was fitted to, " if designs.on_data else designs.evidence.proviso
    return lead + rest if lead else rest[0].upper() + rest[1:]


def _within(designs: DesignsFound) -> str:
    goal, tests = designs.goal, len(designs.row.model.tests)
    depth = goal.deepest(tests, designs.on_data)
    limits = [f"up to {counted(depth, 'test')} a person"] if depth < tests else []
    limits += [f"up to {percent(goal.inconclusive, 4)} inconclusive"] if goal.inconclusive else []
    limits += ["nobody inconclusive"] if goal.inconclusive == 0 and (not goal.targets or designs.gappy) else []
    limits += [f"{counted(goal.min_cases, 'case')} or more an exit"] if designs.on_data else []
    declared = (designs.evidence.state.tests.get(test) for test in designs.row.model.tests)
    limits += ["at these cut-offs"] if designs.cutoffs or any(isinstance(t, ScoreTest) for t in declared) else []
    limits += ["missing results counted as errors"] if goal.gaps_are_errors and designs.gappy else []
    return f" ({'; '.join(limits)})" if limits else ""


def _unreachable(designs: DesignsFound, targets: str) -> list[str]:
    part, proof = designs.parts[0], designs.proofs[0]
    problem, wanted = part.problem(0), dict(part.goal.targets)
    none = f"no design{_within(designs)} {'has' if proof.proven else 'was found with'} {targets}."
    if math.isinf(proof.shortfall):
        return [_sentence(designs, f"{none} None makes both calls, so this is the one with the least loss plus cost.")]
    reached = part.found.figures(problem.joint.base_rate, problem.costs, part.goal.gaps_are_errors)
    nearest = listing(f"{name} {figure(float(reached[name][0]), 4)}" for name in wanted)
    said = [_sentence(designs, f"{none} This one comes nearest{'' if proof.proven else ' of those found'}: {nearest}.")]
    most = {name: highest(problem, name) for name in wanted} if len(wanted) > 1 else {}
    if ways := [f"{name} can reach {figure(value, 4)}" for name, value in most.items() if value > TOLERANCE]:
        said.append(f"With the other target{'s' if len(wanted) > 2 else ''} met, {listing(ways, 'or')}.")
    if designs.cutoffs:
        said.append("These are the best of the cut-offs tried; others, stated as in `test x = x >= 2`, may do better.")
    return said


def sweep_verdict(designs: DesignsFound) -> list[str]:
    grid, which, forms = designs.grid, designs.which, len(designs.trees)
    unmet = [point for point, proof in enumerate(designs.proofs) if proof.shortfall]
    unproven = sum(not proof.proven for proof in designs.proofs)
    best = "the best design found" if unproven else "the best design"
    stretches = _stretches(designs) if len(grid.points) == 1 else []
    if forms == 1:
        said = [_sentence(designs, f"{best} is the same at every point.")]
    elif 0 < len(stretches) <= _MOST_STRETCHES_TOLD:
        said = [_sentence(designs, f"{best} changes with {next(iter(grid.points))}: {listing(stretches)}.")]
    else:
        said = [_sentence(designs, f"{best} takes {forms:,} forms at {(which >= 0).sum():,} points; see `changes`.")]
    if unmet:
        where = f"{counted(len(unmet), 'point')} (the first is {grid.label(unmet[0])})"
        said.append(f"The targets are not met at {where}: there it is the nearest.")
    if short := [p for p, met in enumerate(designs.meets_targets()) if not met and not designs.proofs[p].shortfall]:
        where = f"{counted(len(short), 'point')} where it did on its own (the first is {grid.label(short[0])})"
        said.append(f"On cases it had not seen, it is not shown to meet the targets at {where}.")
    if unproven:
        said.append(f"At {counted(unproven, 'point')} the search reached its limit, so a better design may exist.")
    return said


def _stretches(designs: DesignsFound) -> list[str]:
    ((axis, values),) = designs.grid.points.items()
    left, right = designs.grid.neighbours(axis, designs.which >= 0)
    points = np.append(left[:1], right)
    runs = np.split(points, np.flatnonzero(np.diff(designs.which[points])) + 1) if len(points) else []
    return [
        f"design {designs.which[run[0]] + 1} "
        + (f"from {values[run[0]]:.6g} to {values[run[-1]]:.6g}" if len(run) > 1 else f"at {values[run[0]]:.6g}")
        for run in runs
    ]
