"""How each rival stands against the average judge, for new cases and new judges.

A figure is an array: its value, then each case's influence on it. The judges' part of its variance comes from leaving
out one group of judges at a time, less the part of that spread which comes from the cases alone.

That part is much of the spread where a few judges are set against their own pooled ratings, and taking it out leaves
too little. There it stays in, as in the two-term variance of Davezies, D'Haultfoeuille and Guyonvarch (2021).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import REFITTING, Estimate
from decidelang.judges.gain import over_cases_and_judges
from decidelang.judges.rivals import Rival, Rivals, side_by_side, slots
from decidelang.judges.validity import Ratings, Validities
from decidelang.stats.least_squares import defined_mean

_GROUPS, _LARGEST_CROWD, _CROWDS, _MOST_RATINGS_POOLED = 20, 20, 60, 200_000
Measure = Callable[[Ratings], Validities]
NO_DIFFERENCE, _UNKNOWN = Estimate.with_error(0.0, np.nan), Estimate.with_error(np.nan, np.nan)
AGAINST_A_FORMULA = paragraph(
    "Judges against a formula",
    "Validity is the area under the ROC curve for a yes/no criterion, and otherwise the correlation with it."
    " Formulas were fitted, and the best judge picked, anew in each fold of a repeated cross-validation and"
    " scored on the cases held out. The model of the composite is the linear model of the mean rating, by"
    " leave-one-out. Each difference is a mean over judges, on the cases that each one saw. Intervals allow"
    " for new cases, by the delta method, and for new judges, by a jackknife over judges; the best judge's"
    " is for this panel. For pooled ratings of a complete panel the two variances are added whole. Where judges"
    " saw different cases, the best judge was set against each other on those that both saw, and their levels were"
    " taken out of the mean rating by least squares.",
    "Meehl PE (1954). Clinical versus statistical prediction. University of Minnesota Press.",
    "Davezies L, D'Haultfoeuille X, Guyonvarch Y (2021). Empirical process results for exchangeable arrays."
    " Annals of Statistics 49, 845-862.",
    "Goldberg LR (1970). Man versus model of man. Psychological Bulletin 73, 422-432.",
)
AS_CALLS = Method(
    "Like for like",
    "The judges said yes or no, so each rival said yes as often as each judge did, to those of that judge's"
    " cases that it scored highest; tied cases shared the yeses left. What the judges add to a formula was"
    " measured on its scores.",
)


class Figures(NamedTuple):
    """A rival's figure on every case, and less the judges' on the cases that each saw: as it is, and then without each
    group of judges. `learning` is the rival's."""

    overall: Array
    ahead: Array
    learning: Array | None


class Standing:
    """By the criterion's own measure, or by one that is `corrected` for range. `as_calls`, a rival says yes as often as
    each judge did, to the cases of that judge's that it scores highest."""

    def __init__(self, rivals: Rivals, corrected: Measure | None = None, as_calls: bool = False) -> None:
        panel, criterion = self.panel, self.criterion = rivals.panel, rivals.criterion
        self.rivals, self.ratings, self.measure = rivals, panel.ratings, corrected or criterion
        self.corrected, self.as_calls, self.as_any_question = bool(corrected), as_calls, not (corrected or as_calls)
        if as_calls:
            self.ratings = self.ratings.only(criterion.known[panel.case])
        each = self.measure(self.ratings)
        self.each = each._replace(values=np.where(panel.sds > 0, each.values, np.nan))
        self.among = ~np.isnan(self.each.values)
        groups = min(int(self.among.sum()), _GROUPS)
        group = np.where(self.among, np.cumsum(self.among) % max(groups, 1), -1)
        self.kept = [group != each for each in range(groups)] if groups > 1 else []
        self._judges = np.array([self.each.mean(self.among & kept) for kept in (self.among, *self.kept)])
        self.judges, self.sizes = self.estimate(self._judges), panel.per_judge(criterion.known[panel.case])

    def figures(self, rival: Rival) -> Figures:
        """Where the rival is made of the ratings, the judges' part is worked out on the first repeat alone."""
        point = np.mean([self._measured(scores, [self.among])[0] for scores in rival.scores], axis=0)
        if rival.validity and rival.influence is not None and self.as_any_question:
            point[: 1 + self.panel.complete] = np.append(rival.validity.value, rival.influence)
        if rival.without is None:
            without = self._measured(rival.scores[0], self.kept)
        else:
            moved = (rival.scores[0] + rival.without(kept) for kept in self.kept)
            without = [self._measured(scores, [kept])[0] for scores, kept in zip(moved, self.kept)]
        overall, on_own_cases = np.array([point, *without]).swapaxes(0, 1)
        return Figures(overall, on_own_cases - self._judges, rival.learning)

    def validity(self, rival: Rival) -> float:
        return rival.validity.value if rival.validity else float(self._overall(rival.scores[0])[0])

    def best(self, rival: Rival) -> tuple[Estimate, Estimate]:
        """The validity of the judge picked from this panel, and its difference from the average judge's on the
        cases that both saw."""
        if self.among.sum() < 2:
            return self.judges, NO_DIFFERENCE
        overall = defined_mean(np.array([self._overall(scores, np.nan) for scores in rival.scores]))[None]
        ahead = overall - self._judges[0]
        if not self.panel.complete:
            ahead = defined_mean(np.array([self._ahead_on_shared_cases(scores) for scores in rival.scores]))[None]
        difference = _UNKNOWN if np.isnan(ahead[0, 0]) else self.estimate(ahead, rival.learning)
        return self.estimate(overall, rival.learning), difference

    def _ahead_on_shared_cases(self, scores: Array) -> Array:
        """Of one judge's ratings; NaN unless another judge saw enough of the same cases."""
        shared = self.ratings.only(~np.isnan(scores[self.ratings.case]))
        theirs, own = self.measure(shared), self.measure(shared._replace(score=scores[shared.case]))
        among = self.among & ~np.isnan(theirs.values + own.values)
        return own.mean(among) - theirs.mean(among) + (0 if among.sum() > 1 else np.nan)

    def leads(self, rival: Rival) -> tuple[Array, Array]:
        """How far each judge is ahead of the rival on that judge's cases, and the standard error of that."""
        theirs = [self.of_entries(scores[self.ratings.case]) for scores in rival.scores]
        values = np.nan_to_num([each.values for each in theirs], nan=self.criterion.chance).mean(0)
        influence = self.each.influence - np.mean([each.influence for each in theirs], 0)
        learning = 0.0 if rival.learning is None else np.nan_to_num(np.nanvar(rival.learning))
        return self.each.values - values, np.sqrt(self.each._replace(influence=influence).variances + learning)

    def beyond(self, one: Figures, other: Figures, new_judges: bool = True) -> Estimate:
        none = np.zeros(len(self.rivals.cases.plan.bootstrap_weights))
        moves = [none if each.learning is None else each.learning for each in (one, other)]
        learning = moves[0][: len(moves[1])] - moves[1][: len(moves[0])]
        return self.estimate((one.overall - other.overall)[: None if new_judges else 1], learning)

    def estimate(self, figures: Array, learning: Array | None = None, two_terms: bool = False) -> Estimate:
        value, influence, without = float(figures[0, 0]), figures[0, 1:], figures[1:]
        by_case, case_df = float(influence @ influence), max(int(np.count_nonzero(influence)) - 1, 1)
        if abs(value) < TOLERANCE and by_case < TOLERANCE**2:
            return NO_DIFFERENCE
        between = (len(without) - 1) * without.var(0) if len(without) else np.zeros(1)
        judges = float(between[0]), float(between[1:].sum()), len(without) - 1
        found = over_cases_and_judges(value, by_case, case_df, *judges)
        if two_terms and len(without):
            total = by_case + judges[0]
            df = total**2 / (by_case**2 / case_df + judges[0] ** 2 / judges[2])
            found = Estimate.with_error(value, total**0.5, df)
        if learning is None or np.isfinite(learning).sum() < 2:
            return found
        if not self.corrected:
            learning, by_case = learning + self.rivals.replicated(influence)[: len(learning)], 0.0
        by_case, case_df = by_case + np.nanvar(learning, ddof=1), min(case_df, len(learning) - 1)
        refitted = over_cases_and_judges(value, by_case, case_df, *judges)
        return found.with_intervals(found.student, refitted.student._replace(method=REFITTING))

    def _overall(self, scores: Array, otherwise: float = 0.0) -> Array:
        found = self.measure(Ratings.by_one(scores))
        return found.mean(np.ones(1, bool)) + (otherwise if np.isnan(found.values[0]) else 0)

    def _measured(self, scores: Array, judges: list[Array]) -> list[tuple[Array, Array]]:
        """For each set of judges, the figure on every case, and its mean over the cases that each of them saw."""
        if self.panel.complete and not self.as_calls:
            return [(overall := self._overall(scores), overall)] * len(judges)
        own = self.of_entries(scores[self.ratings.case])
        means = [own.mean(self.among & marked) for marked in judges]
        return list(zip(means if self.as_calls else [self._overall(scores)] * len(means), means))

    def of_entries(self, scores: Array) -> Validities:
        """From a score in place of each of the `ratings`."""
        if self.as_calls:
            return self.criterion.of_calls(self.ratings, scores)
        return self.measure(self.ratings._replace(score=scores))


def crowds(standing: Standing, seed: int) -> Array:
    """A row for 1, 2, 3... judges: the validity of their mean rating, then each case's influence on it.

    Each judge is joined by others drawn at random, and scored as a rival of that judge's is. So a crowd of one is the
    average judge, and a crowd of all the composite. A case with fewer judges has them all.
    """
    panel, rng, entries = standing.panel, np.random.default_rng(seed), standing.ratings
    ratings, raters = side_by_side(panel, panel.levelled)[0], np.bincount(panel.case)
    slot = slots(panel)[standing.criterion.known[panel.case] | (not standing.as_calls)]
    draws = max(min(_CROWDS // ratings.shape[1], _MOST_RATINGS_POOLED // len(slot)), 1)
    found = np.zeros((min(int(np.median(raters)), _LARGEST_CROWD), 1 + len(panel.cases)))
    case, available = entries.case, raters[entries.case]
    for _ in range(draws):
        order = np.argsort(rng.random((1 if panel.complete else len(ratings), ratings.shape[1])) + np.isnan(ratings))
        place, total = np.argsort(order)[case, slot], np.zeros(len(case))
        for others, figure in enumerate(found):
            total += ratings[case, order[case, (place + others) % available]] * (others < available)
            figure += standing.of_entries(total / np.minimum(others + 1, available)).mean(standing.among) / draws
    return found
