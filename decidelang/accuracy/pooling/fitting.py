"""Fits the bivariate binomial model by maximum likelihood, and says how sure its spread between studies is."""

import numpy as np

from decidelang.accuracy.pooling.likelihood import ANGLE, COEFFICIENTS, SDS, Likelihoods, likelihoods, rough_logits
from decidelang.core.progress import chunks
from decidelang.core.vector import Array
from decidelang.stats.climbing import Summit, climb
from decidelang.stats.tails import normal_quantile

FEWEST_FOR_CORRELATION = 4
GREATEST_SD = 5.0
ROUGH_NODES, MIDDLING_NODES, FINE_NODES = 7, 11, 25
_NO_SD = 2e-3
_GREATEST_LOGIT = 20.0
_SDS_TRIED = 24


class Review:
    """`right` and `total` are (studies, rows, 2): correct results and people, with the condition and without.

    A study's rows share its random effects, and an empty row counts for nothing. `design` is (studies, rows, terms),
    and its first term is 1. A side is `modelled` unless it has one study, or one kind of result.
    """

    def __init__(self, right: Array, total: Array, design: Array) -> None:
        self.right, self.total, self.design = right, total, design
        self.seen = total.sum(1) > 0
        self.studies = self.seen.sum(0)
        self.modelled = (self.studies > 1) & right.any((0, 1)) & (right < total).any((0, 1))
        self.correlated = self.modelled.all() and self.seen.all(1).sum() >= FEWEST_FOR_CORRELATION

    def likelihoods(self, parameters: Array, nodes: int) -> Likelihoods:
        return likelihoods(parameters, self.right, self.total, self.design, nodes)

    def climbed(
        self, starts: Array, nodes: int, tolerance: float, held: Array | bool = False, least_sd: float = -GREATEST_SD
    ) -> Summit:
        """The maximum above each start, with the parameters that are `held`, or that mean nothing here, left alone."""

        def surface(at: Array, rows: Array) -> tuple[Array, Array, Array]:
            parts = chunks(len(at), 20 * (self.right.size + len(self.design) * at.shape[1]) * nodes**2)
            height, slope, curve = map(np.concatenate, zip(*(self.likelihoods(at[part], nodes)[:3] for part in parts)))
            return height, slope, curve

        logits, turn = np.tile(self.modelled * _GREATEST_LOGIT, self.design.shape[2]), 99 * self.correlated
        low = np.where(held, starts, np.r_[-logits, self.modelled * least_sd, np.pi / 2 - turn])
        high = np.where(held, starts, np.r_[logits, self.modelled * GREATEST_SD, np.pi / 2 + turn])
        return climb(surface, starts, low, high, tolerance)


class Fit(Review):
    """A review at its likeliest `parameters`. `covariance` is the coefficients', from the information."""

    def __init__(self, right: Array, total: Array, design: Array, nodes: int) -> None:
        super().__init__(right, total, design)
        logits = rough_logits(right.sum(1), total.sum(1))[0]
        mean = np.average(logits, 0, self.seen)
        sd = np.sqrt(np.average((logits - mean) ** 2, 0, self.seen)).clip(0.2)
        starts = np.array([np.r_[mean, np.zeros(2 * design.shape[2] - 2), sd, angle] for angle in (2.3, 0.8)])
        rough = self.climbed(starts, ROUGH_NODES, 1e-4)
        (at,), (self.height,) = self.climbed(rough.at[[rough.height.argmax()]], nodes, 1e-11)

        self.correlation = np.cos(at[ANGLE]) * (-1 if at[SDS].prod() < 0 else 1)
        self.mean, self.sd = at[:2], np.abs(at[SDS]) * (np.abs(at[SDS]) > _NO_SD)
        self.parameters = np.r_[at[COEFFICIENTS], self.sd, np.arccos(self.correlation)]
        self.peak = self.likelihoods(self.parameters[None], nodes)
        free = np.ones(len(at), dtype=bool)
        free[SDS], free[ANGLE] = self.modelled & (self.sd < GREATEST_SD), self.correlated and self.sd.all()
        bends, directions = np.linalg.eigh(-self.peak.curve[0] * np.outer(free, free))
        self.covariance = ((directions / np.maximum(np.abs(bends), 1e-6)) @ directions.T)[COEFFICIENTS, COEFFICIENTS]

    def profile_limits(self, level: float) -> Array:
        """(3, 2): the profile-likelihood limits of the two sds and of the correlation."""
        held, start = np.eye(len(self.parameters), dtype=bool)[-3:].repeat(2, 0), np.tile(self.parameters, (6, 1))
        inside, outside = start[held], np.array([0, GREATEST_SD, 0, GREATEST_SD, np.pi, 0])
        top = self.likelihoods(self.parameters[None], ROUGH_NODES).height

        def excess(values: Array) -> Array:
            start[:, SDS], start[:, ANGLE] = start[:, SDS].clip(0.1), start[:, ANGLE].clip(0.2, np.pi - 0.2)
            start[held] = values
            at, height = self.climbed(start, ROUGH_NODES, 2e-3, held, least_sd=0)
            over = np.sqrt(2 * np.maximum(top - height, 0)) - normal_quantile(level)
            start[over < 1] = at[over < 1]
            return over

        under, over = np.full(6, -normal_quantile(level)), excess(outside)
        inside = np.where(over <= 0, outside, inside)
        for _ in range(6):
            found = excess(middle := (inside + outside) / 2)
            inside, under = np.where(found <= 0, (middle, found), (inside, under))
            outside, over = np.where(found > 0, (middle, found), (outside, over))
        ends = (inside - (outside - inside) * under / np.maximum(over - under, 1e-12)).reshape(3, 2)
        return np.vstack([ends[:2], np.cos(ends[2])])

    def new_study(self, side: int) -> tuple[Array, Array, Array]:
        """The posterior predictive distribution of a side's logit: the weights, means and sds of a mixture of normals.

        The sd between studies has Jeffreys' prior (Bodnar et al. 2017), and is integrated over a grid that is finest
        near its estimate, on the scale of the mean's error. At each point the mean is integrated by Laplace's method.
        """
        sd, error = self.sd[side], self.covariance[side, side] ** 0.5
        edges = np.linspace(np.arcsinh(-sd / error), np.arcsinh((GREATEST_SD - sd) / error), _SDS_TRIED + 1)
        steps = (edges[1:] + edges[:-1]) / 2
        sds = sd + error * np.sinh(steps)
        alone = Review(self.right[..., [side]] * [1, 0], self.total[..., [side]] * [1, 0], self.design)
        starts = np.array([[self.mean[side], 0, each, 0, 0] for each in sds])
        at, height = alone.climbed(starts, MIDDLING_NODES, 1e-2, held=np.arange(5) > 0)
        information = alone.likelihoods(at, MIDDLING_NODES).information[..., 0, 0].clip(1e-12)
        variance, prior = 1 / information.sum(1), sds * np.linalg.norm(information, axis=1)
        weights = np.exp(height - height.max()) * np.sqrt(variance) * prior * np.cosh(steps)
        return weights / weights.sum(), at[:, 0], np.sqrt(variance + sds**2)
