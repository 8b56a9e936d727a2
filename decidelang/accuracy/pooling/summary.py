"""One review's pooled figures: their intervals, their draws, and what they predict of a new study."""

import math
from collections.abc import Sequence

import numpy as np

from decidelang.accuracy.normal_scores import mixture_quantile
from decidelang.accuracy.pooling.fitting import FINE_NODES, GREATEST_SD, Fit, rough_logits
from decidelang.accuracy.published import NEARLY_NEVER, Share, even_deviates
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.engine.intervals import UNDEFINED, Limits, Student, Wilson
from decidelang.stats.arithmetic import ratio
from decidelang.stats.logistic import probability
from decidelang.stats.tails import normal_quantile, t_quantile

SIDES = ("sens", "spec")
_DRAWS_FOR_RATIOS = 4000


class Pooled(Fit):
    """From (studies, 2) counts, with a key for each study. They are kept in an order that the file's does not change.

    Side 0 is sens and side 1 spec; one that is not `modelled` is added up. `influence` is each study's on the means.
    A side whose sd reaches its bound is `scattered`. Its mean would be whatever that bound made it, so it has none, and
    the other side is fitted alone.
    """

    def __init__(self, keys: Array, right: Array, total: Array, level: float) -> None:
        order = np.lexsort([*right.T, *total.T])
        review = right[order, None], total[order, None], np.ones((len(keys), 1, 1))
        super().__init__(*review, FINE_NODES)
        self.scattered = np.zeros(2, dtype=bool)
        while (at_bound := (self.sd >= GREATEST_SD) & self.modelled).any():
            self.scattered |= at_bound
            super().__init__(*review, FINE_NODES, ~self.scattered)
        self.keys, self.level, self.people = keys[order], level, total.sum(0)
        self.estimates = np.where(self.modelled, probability(self.mean), right.sum(0) / self.people)
        self.estimates[self.scattered] = np.nan
        pull = np.linalg.pinv(self.peak.information[0].sum(0))
        self.influence = self.peak.scores[0] @ pull * self.seen
        self._expected_squares = np.diagonal(pull @ self.peak.information[0] @ pull, axis1=1, axis2=2).clip(1e-12)
        self._predicted: dict[int, Student] = {}

    def among(self, keys: Sequence[Array]) -> "Pooled":
        """With only some studies for each side."""
        used = np.column_stack([np.isin(self.keys, own) for own in keys])
        if (used >= self.seen).all():
            return self
        right, total, kept = self.right[:, 0] * used, self.total[:, 0] * used, used.any(1)
        return Pooled(self.keys[kept], right[kept], total[kept], self.level)

    def logit(self, side: int, elsewhere: bool = False) -> Student:
        """The mean, with Hartung and Knapp's t interval, which is never let be narrower than Wald's; or the t
        distribution with a new study's limits, which always hold those of the mean."""
        df = int(self.studies[side]) - 1
        if not self.modelled[side]:
            logit, variance = rough_logits(self.right[..., side].sum(), self.people[side])
            return Student(float(logit), math.sqrt(variance), df)
        t, scatter = t_quantile(self.level, df), (self.influence**2 / self._expected_squares)[:, side].sum() / df
        variance = self.covariance[side, side] * max(scatter, (normal_quantile(self.level) / t) ** 2)
        mean = Student(float(self.mean[side]), math.sqrt(variance), df)
        if elsewhere and side not in self._predicted:
            mixture, tails = self.new_study(side), ((1 - self.level) / 2, (1 + self.level) / 2)
            ends = [*(mixture_quantile(*mixture, tail) for tail in tails), *mean.limits(self.level)]
            self._predicted[side] = Student((min(ends) + max(ends)) / 2, (max(ends) - min(ends)) / 2 / t, df)
        return self._predicted[side] if elsewhere else mean

    def interval(self, side: int, elsewhere: bool = False) -> Limits:
        if self.modelled[side]:
            low, high = probability(np.array(self.logit(side, elsewhere).limits(self.level))).tolist()
            return low, high
        if elsewhere or self.scattered[side]:
            return UNDEFINED
        return Wilson(float(self.estimates[side]), self.people[side]).limits(self.level)

    def _tie(self, elsewhere: bool) -> float:
        """The correlation between the errors of the two logits."""
        if not self.modelled.all():
            return 0.0
        both = self.covariance + elsewhere * np.outer(self.sd, self.sd) * [[1, self.correlation], [self.correlation, 1]]
        return float(np.clip(both[0, 1] / math.sqrt(both[0, 0] * both[1, 1]), -1, 1))

    def draws(self, draws: int, rng: "np.random.Generator", elsewhere: bool = False) -> Array:
        """(2, draws) of sens and spec, each with the distribution that its interval comes from."""
        deviates, tie = even_deviates(draws, rng), self._tie(elsewhere)
        deviates[1] = tie * deviates[0] + math.sqrt(1 - tie**2) * deviates[1]
        found, scores = np.empty((2, draws)), np.sort(deviates[0])
        for side, own in enumerate(deviates):
            if self.modelled[side]:
                mean, error, df, *_ = self.logit(side, elsewhere)
                values = probability(mean + error * _t_scores(draws, df)).clip(NEARLY_NEVER, 1 - NEARLY_NEVER)
            else:
                values = Share(float(self.estimates[side]), self.people[side], self.people[side]).at(scores)
            found[side, np.argsort(own)] = values
        return found

    def ratios(self) -> dict[str, tuple[float, float, float]]:
        """Likelihood ratios and the diagnostic odds ratio at the pooled point, with intervals from fixed draws."""
        if self.scattered.any():
            return dict.fromkeys(("lr_pos", "lr_neg", "dor"), (math.nan, *UNDEFINED))
        sens, spec = np.column_stack([self.estimates, self.draws(_DRAWS_FOR_RATIOS, np.random.default_rng(0))])
        found = {"lr_pos": ratio(sens, 1 - spec), "lr_neg": ratio(1 - sens, spec)}
        found["dor"] = ratio(found["lr_pos"], found["lr_neg"])
        return {name: (at[0], *Estimate.drawn(at[0], at[1:]).limits(self.level)) for name, at in found.items()}

    def region(self, elsewhere: bool) -> Array:
        """(2, points) around the ellipse of logits that holds both at once: Hotelling's, from the F distribution."""
        logits, turn = [self.logit(side, elsewhere) for side in (0, 1)], np.linspace(0, 2 * np.pi, 241)
        df = min(logit.df for logit in logits)
        radius = math.sqrt(df * ((1 - self.level) ** (-2 / df) - 1))
        circle = np.cos([turn, turn + math.acos(self._tie(elsewhere))])
        return probability(np.array([logit.value + radius * logit.error * own for logit, own in zip(logits, circle)]))

    @property
    def loglik(self) -> float:
        right, total = (counts.ravel().tolist() for counts in (self.right, self.total))
        ways = sum(math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for k, n in zip(right, total))
        for side in np.flatnonzero(~self.modelled):
            shares = np.array([self.estimates[side], 1 - self.estimates[side]])
            ways += self.people[side] * (shares @ np.log(shares.clip(1e-300)) + math.log(2))
        return ways + float(self.height)


def _t_scores(draws: int, df: float) -> Array:
    """Evenly spaced quantiles of Student's t, through the angle whose tangent it is."""
    edges = np.linspace(-np.pi / 2, np.pi / 2, 8001)
    below = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (df - 1)))
    return np.sqrt(df) * np.tan(np.interp(np.arange(1, draws + 1) / (draws + 1), below / below[-1], edges))
