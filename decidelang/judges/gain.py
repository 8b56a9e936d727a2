"""Means over judges that allow for new cases and new judges, and one model's gain over another."""

import math

import numpy as np

from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.estimate import Estimate
from decidelang.judges.crossval import Correlations
from decidelang.judges.panel import Panel
from decidelang.stats.least_squares import quotient
from decidelang.stats.tails import t_quantiles, two_sided_p


class JudgeMean:
    """`each` judge's figure, NaN for one who has none, with its standard error in `errors`.

    `by_case` is how far each case moves the judges' mean, and `by_chance` the variance that this leaves out. The `mean`
    is for new cases and new judges, with the `growth` of a `Student` interval.
    """

    def __init__(self, each: Array, errors: Array, by_case: Array, by_chance: float, growth: float = 0.0) -> None:
        self.each, self.errors, self.by_case, self.by_chance = each, errors, by_case, by_chance
        self.known, own = each[~np.isnan(each)], np.nan_to_num(errors[~np.isnan(each)]) ** 2
        self.case_variance = float(by_case @ by_case) + by_chance
        self.case_df = max(int(np.count_nonzero(by_case.round(12))) - 1, 1)
        mean = mean_over_judges(self.known, own, self.case_variance, self.case_df)
        self.mean = mean.with_intervals(mean.student._replace(growth=growth))

    @property
    def by_judge(self) -> Array:
        """How far each judge moves the mean, scaled to the variance that new judges add to it."""
        deviations = np.nan_to_num(self.each - self.mean.value)
        added = max(self.mean.student.error**2 - self.case_variance, 0)
        return deviations * np.sqrt(quotient(added, deviations @ deviations, 0.0))

    def placed(self, judges: Array, cases: Array, shape: tuple[int, int]) -> "JudgeMean":
        """With the judges and cases in these places of a panel that has so many of each."""
        (each, errors), by_case = np.full((2, shape[0]), np.nan), np.zeros(shape[1])
        each[judges], errors[judges], by_case[cases] = self.each, self.errors, self.by_case
        return JudgeMean(each, errors, by_case, self.by_chance)


def mean_score(panel: Panel, scores: Correlations) -> JudgeMean:
    """A model's own score is its gain over one with no terms."""
    return gain(panel, Correlations(panel, start=0.0), scores)


def gain(panel: Panel, first: Correlations, second: Correlations, nested: bool = False) -> JudgeMean:
    """The delta method alone finds no error in the gain from terms that do nothing. What such terms add by chance
    varies as a chi-square does, and is known from how much more the larger model flatters itself.

    If the first model is `nested` in the second, the rest of the variance is in proportion to the gain in the fit.
    """
    each = np.where(np.isnan(first.cv_r + second.cv_r), np.nan, second.fair_r - first.fair_r)
    each[np.abs(each) <= TOLERANCE] = 0
    among = ~np.isnan(each)
    if first is second or not each[among].any():
        return JudgeMean(each, np.full(len(each), np.nan), np.zeros(len(panel.cases)), 0.0)
    influence = (second.influence - first.influence) * among[panel.judge]
    optimism = np.nan_to_num(second.r - first.r - each) / np.sqrt(max(abs(second.parameters - first.parameters), 1))
    own, by_case = panel.per_judge(influence**2), panel.per_case(influence) / among.sum()
    in_common = float(quotient(by_case @ by_case, own[among].mean(), 0.0))
    errors = np.where(among, np.sqrt(own + optimism**2), np.nan)
    fitted = np.maximum(second.r - first.r, each)[among].mean()
    growth = float(quotient(by_case @ by_case, fitted, 0.0)) * nested
    return JudgeMean(each, errors, by_case, float(optimism[among].mean() * in_common) ** 2, growth)


def group_difference(first: JudgeMean, second: JudgeMean) -> Estimate:
    """One group's mean less another's. Both are `placed` in one panel, so what they have in common cancels."""
    by_case = ((first.by_case - second.by_case) ** 2).sum() + first.by_chance + second.by_chance
    by_judge = ((first.by_judge - second.by_judge) ** 2).sum()
    inverse_df = by_case**2 / min(first.case_df, second.case_df)
    inverse_df += sum(by_judge * (g.by_judge @ g.by_judge) / max(len(g.known) - 1, 1) for g in (first, second))
    df = max(float(quotient((by_case + by_judge) ** 2, inverse_df, 1.0)), 1.0)
    return Estimate.with_error(first.mean.value - second.mean.value, float(np.sqrt(by_case + by_judge)), df)


def paired_test(differences: Array) -> dict[str, float]:
    """NaN where there is one difference, or they are all alike."""
    df = len(differences) - 1
    if df < 1 or differences.std() < TOLERANCE:
        return {"t": np.nan, "df": df if df > 0 else np.nan, "p_value": np.nan}
    t = float(differences.mean() / differences.std(ddof=1) * math.sqrt(df + 1))
    return {"t": t, "df": df, "p_value": two_sided_p(t, df)}


def mean_over_judges(figures: Array, own: Array, by_case: float, case_df: float) -> Estimate:
    """The mean of the judges' figures. `by_case` is its variance over new cases, and `own` that of each figure."""
    judges = len(figures)
    if judges < 2:
        return Estimate.with_error(float(figures[0]) if judges else math.nan, math.sqrt(by_case), case_df)
    between, noise = float(figures.var(ddof=1)) / judges, max(float(own.mean()) - by_case, 0) / (judges - 1)
    return over_cases_and_judges(float(figures.mean()), by_case, case_df, between, noise, judges - 1)


def over_cases_and_judges(
    value: float, by_case: float, case_df: float, between: float, noise: float, judge_df: int
) -> Estimate:
    """A figure for new cases and new judges, whose t is about the mean of theirs by variance (Cochran and Cox).

    `between` is its variance as the judges' differences show it. Of that, `noise` is already counted in `by_case`.
    """
    by_judge = max(between - noise, 0)
    total, inverse_df = by_case + by_judge, by_case / case_df + math.sqrt(between * by_judge) / max(judge_df, 1)
    df = max(total / inverse_df, min(case_df, max(judge_df, 1))) if inverse_df else case_df
    return Estimate.with_error(value, math.sqrt(total), df)


def columns_by_judge(panel: Panel, name: str, judges: JudgeMean, composite: JudgeMean | None, level: float) -> dict:
    """A figure's three columns, with a row a judge, then their average, then the composite."""
    margins = judges.errors * t_quantiles(level, panel.sizes - 1)
    pooled = composite.mean.columns(name, level).values() if composite else [np.nan] * 3
    each, average = (judges.each, judges.each - margins, judges.each + margins), judges.mean.columns(name, level)
    return {column: np.r_[own, average[column], last] for column, own, last in zip(average, each, pooled)}
