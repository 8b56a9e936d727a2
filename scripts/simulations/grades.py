"""Whether rules on graded tests find nothing in noise, and whether their intervals cover. All the data are simulated.

`python -m scripts.simulations.grades [STUDIES]`; at full size it rewrites the table in docs/design.md.
"""

import sys

import numpy as np

from decidelang.accuracy.costs import Costs
from decidelang.accuracy.increment import completed
from decidelang.accuracy.patterns import all_patterns
from decidelang.accuracy.rule_learner import RuleLearner
from decidelang.builtin.weighing import bayes, logistic, optimal
from decidelang.core.vector import Vector
from decidelang.engine.grades import Grades
from decidelang.sources.study import Study
from decidelang.topics.design.as_rule import design
from scripts.simulations.manual import publish

STUDIES, CASES, BASE_RATE, MISSING_SHARE = 300, 200, 0.5, 0.15
SIZES = {"A": 5, "B": 4, "C": 3}
PATTERNS = all_patterns(list(SIZES.values()))
GRADES = {test: Grades.of_numbers(list(map(float, range(size)))) for test, size in SIZES.items()}
COSTS = Costs.equal(1, len(SIZES))


def truth(strength: float) -> np.ndarray:
    """(2, patterns). Higher grades speak for the condition by `strength`, and the tests go together."""
    centred = PATTERNS / (np.array(list(SIZES.values())) - 1) - 0.5
    groups = np.exp([sign * strength * centred.sum(1) + 0.5 * centred.sum(1) ** 2 for sign in (1, -1)])
    return groups / groups.sum(1, keepdims=True)


def study(rng: np.random.Generator, groups: np.ndarray, missing: float) -> Study:
    ill = rng.random(CASES) < BASE_RATE
    drawn = [rng.choice(len(PATTERNS), CASES, p=group) for group in groups]
    results = np.where(rng.random((CASES, len(SIZES))) < missing, np.nan, PATTERNS[np.where(ill, *drawn)])
    columns = {test: Vector.of(column) for test, column in zip(SIZES, results.T)}
    sample = Sample.of(columns, ill.astype(np.int8)).with_grades(GRADES)
    folds = make_folds(sample, 10, 10, 1)
    return Study(sample, COSTS, lambda: folds)


def findings(rule, cases: Study, groups: np.ndarray, with_gaps: bool) -> list[float]:
    """Youden's index, whether its interval is above 0, and whether those of sens and spec hold the fitted rule's."""
    estimator = Estimator(COSTS, None, 0.95, 1000, 1)
    learner = RuleLearner(rule.strategy(rule.name, list(SIZES)))
    calls, predictor = cases.score(learner)
    positive = predictor.decide(PATTERNS).calls[0] == 1
    true = {"sens": groups[0] @ positive, "spec": groups[1] @ ~positive}
    whole = with_gaps and completed(cases, predictor, calls, [], np.zeros(len(cases.sample.counts), dtype=bool))
    found = whole.estimates(estimator) if whole else estimator.of(calls, learner.looks(cases.sample))
    covered = [found[f"{name}_low"] - 1e-9 <= true[name] <= found[f"{name}_high"] + 1e-9 for name in true]
    return [found["sens"] + found["spec"] - 1, found.get("youden_low", 0) > 0, np.mean(covered)]


def row(rule, studies: int) -> list[str]:
    means = []
    for strength, missing in ((0, 0), (0.8, 0), (0.8, MISSING_SHARE)):
        rng, groups = np.random.default_rng(1), truth(strength)
        each = [findings(rule, study(rng, groups, missing), groups, bool(missing)) for _ in range(studies)]
        means.append(np.mean(each, axis=0))
    noise, whole, gappy = means
    return [f"`{rule.name}`", f"{noise[0]:+.3f}", *(f"{share:.1%}" for share in (noise[1], whole[2], gappy[2]))]


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES
    header = ["rule", "Youden in noise", "interval above 0 in noise", "coverage", "coverage with gaps"]
    publish(header, [row(rule, count) for rule in (design, bayes, logistic, optimal)], count == STUDIES, page="design")
