"""Each judge's linear policy and their mean: the weights, and how the explained variance divides among the cues."""

import numpy as np

from decidelang.core.notes import Method, paragraph
from decidelang.core.vector import Array
from decidelang.engine.estimate import Estimate
from decidelang.judges.gain import mean_over_judges, over_cases_and_judges
from decidelang.judges.logistic_policy import LATENT_VARIANCE, MCKELVEY
from decidelang.judges.panel import GANZACH, Panel
from decidelang.stats.least_squares import Design, centred, defined_mean, quotient, transposed
from decidelang.stats.logistic import logistic, probability
from decidelang.stats.tails import SMALLEST_P, t_quantile

_WIDEST = 2.5**2
"""A weak prior's variance, for a standard deviation of a cue. It keeps finite a panel that never wavers."""
_FLATTENING = 3 * (16 / (15 * np.pi)) ** 2
"""Of the logistic curve by normal noise in the log odds (Zeger, Liang and Albert 1988)."""
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 200, 2.0, 1e-3
_JOHNSON = (
    "Johnson JW (2000). A heuristic method for estimating the relative weight of predictor variables in multiple"
    " regression. Multivariate Behavioral Research 35, 1-19."
)
POLICIES = Method(
    "Policies",
    "Each judge's ratings were regressed on the cues by least squares. The interval of a mean weight allows"
    " for new cases and new judges. Importance is Johnson's relative weight, as a share of the variance that"
    " the cues explain.",
    (_JOHNSON,),
)
LOGISTIC_POLICIES = Method(
    "Policies",
    "Each judge's answers were regressed on the cues by logistic regression, with Firth's penalty where the cues"
    " separated them, and Wald intervals. Standardised weights, R² and Johnson's relative weights are those of"
    " the latent variable behind the answers. The interval of a mean weight allows for new cases, new judges and"
    " the bias of small samples. The composite, the share who said yes, has robust standard errors.",
    (MCKELVEY, _JOHNSON, "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38."),
)
MEAN_POLICY = paragraph(
    "Policies",
    "As some judges had no maximum-likelihood fit, the mean weights are from one logistic model of all judges, with an"
    " independent normal weight for each judge and cue, by variational approximation. A weak normal prior, with a"
    " standard deviation of 2.5 for one of the cue, keeps them finite. Standard errors are clustered by judge and"
    " case.",
    "Ormerod JT, Wand MP (2012). Gaussian variational approximate inference for generalized linear mixed models."
    " Journal of Computational and Graphical Statistics 21, 2-17.",
)
POLICY_APPLIED = Method(
    "A policy applied",
    "The ratings were regressed on the cues by least squares, and the equation applied to the new cases."
    " Intervals are for the rating expected of such cases, not for any one rating. How closely the equation"
    " follows the ratings is by leave-one-out. What it misses is the communal part of the variance: the"
    " departure from their linear models that the judges share.",
    (GANZACH,),
)


class Policies:
    """`r2`, `adjusted_r2`, `df` and `separated` have a value a judge; the rest have a row a judge and a column a cue.

    `raw_weight`, its standard error `se` and its `bias` are in the units of the rating, or in log odds, for one of the
    cue. `unit` standardises them. For yes and no, the rating's place is taken by the leaning behind the answer: the log
    odds, with logistic noise. A policy `of_shares` of yeses has robust standard errors.
    """

    def __init__(self, panel: Panel, of_shares: bool = False) -> None:
        shape, spare = (panel.judges, len(panel.cases.names)), panel.linear.spare
        self.raw_weight, self.se, self.unit, self.importance = np.full((4, *shape), np.nan)
        self.r2, self.adjusted_r2 = np.full((2, panel.judges), np.nan)
        self.bias, self.separated = np.zeros(shape), np.zeros(panel.judges, dtype=bool)
        self.df = np.full(panel.judges, np.inf) if panel.yes_no and not of_shares else spare
        noise = np.sqrt(quotient(panel.per_judge(panel.linear.residual**2), spare))
        for number, block in enumerate(panel.blocks):
            design, cases, judges = panel.design(block), block.cases.shape[1], block.judges
            deviations, _, squares = centred(panel.rating[block.cells])
            if panel.yes_no:
                fits = panel.logistic[number]
                slopes, errors = fits.slopes, fits.robust_errors if of_shares else fits.errors
                squares = (centred(fits.log_odds)[2] + (cases - 1) * LATENT_VARIANCE) * (squares > 0)
                by_chance = fits.noise.sum(1) * (1 - 1 / design.parameters[:, None])
                self.bias[judges], self.separated[judges] = np.nan_to_num(transposed(fits.bias)), fits.separated[:, 0]
            else:
                slopes = design.slopes(deviations)
                errors = noise[judges][:, None] * np.sqrt((design.to_basis**2).sum(-1))[..., None]
                by_chance = noise[judges] ** 2 * (design.parameters[:, None] - 1)
            per_length = quotient(1.0, np.sqrt(squares) * panel.describable[judges])[:, None, :]
            units = np.sqrt(design.squares)[..., None] * per_length
            explained = _relative_weights(design.correlations, slopes * units, panel.cases.text_cues)
            self.r2[judges] = r2 = explained.sum(-2)
            shares = quotient(explained, (r2 * (r2 > 1e-12))[:, None])
            self.unit[judges] = transposed(np.where(design.kept[..., None], units, np.nan))
            self.raw_weight[judges], self.se[judges] = transposed(slopes), transposed(errors)
            self.importance[judges] = transposed(np.where(design.squares[..., None] > 0, shares, np.nan))
            optimism = np.minimum(quotient(by_chance, squares), r2 if panel.yes_no else np.inf)
            self.adjusted_r2[judges] = quotient(r2 - optimism, 1 - optimism * panel.yes_no)
        self.raw_weight[np.isnan(self.unit)] = self.se[np.isnan(self.unit)] = np.nan
        unmoved = (panel.sds == 0) & panel.describable & panel.yes_no
        self.raw_weight[unmoved] = self.unit[unmoved] = self.separated[unmoved] = 0
        self.weight = self.raw_weight * self.unit

    def weights(self, standardised: bool, less: Array | float = 0.0) -> Array:
        """(3, judges, cues): the weights, their standard errors and their degrees of freedom."""
        unit = self.unit if standardised else 1.0
        return np.stack(np.broadcast_arrays((self.raw_weight - less) * unit, self.se * unit, self.df[:, None]))


def weights_table(
    judges: Policies, composite: Policies, among: Array, factor: Array, level: float, together: Array | None
) -> dict[str, Array]:
    """Weights with their intervals and tests: a row a judge, then the mean of those `among`, then the composite.

    Judges' rows are put back on the scale that they used before their ratings were multiplied by `factor`. Logistic
    weights are too large in small samples, and their mean no less so: its interval reaches to cover that. A mean that
    was fitted to the judges `together` takes its place.
    """
    from scipy.special import stdtr, stdtrit

    table: dict[str, Array] = {}
    for name, standardised, back in (("weight", True, np.sign(factor)), ("raw_weight", False, 1 / factor)):
        own, pooled = judges.weights(standardised), composite.weights(standardised)
        means = [_mean_weight(own[:, among, cue], pooled[:, 0, cue]).student[:3] for cue in range(own.shape[-1])]
        mean = np.transpose(means) if together is None else together[int(standardised)]
        own[:2] *= np.stack([back, np.abs(back)])[..., None]
        value, se, df = np.concatenate([own, mean[:, None], pooled], axis=1)
        unbiased = value.copy()
        if together is None and among.sum() > 1:
            unbiased[-2] = defined_mean(judges.weights(standardised, less=judges.bias)[0, among])
        distinct, places = np.unique(df, return_inverse=True)
        margin = se * stdtrit(distinct, (1 + level) / 2)[places].reshape(df.shape)
        low, high = np.minimum(value, unbiased), np.maximum(value, unbiased)
        table |= {name: value, f"{name}_low": low - margin, f"{name}_high": high + margin}
    t = quotient(np.maximum(np.maximum(low, -high), 0), se)
    return table | {"se": se, "p_value": np.maximum(2 * stdtr(df, -t), SMALLEST_P)}


def applied(cues: Array, ratings: Array, new: Array, level: float, yes_no: bool) -> Array:
    """The rating, or the chance of a yes, that a policy gives each `new` case, and its two limits.

    A case has none if it lacks a cue, or has a value or a mix of values that the cases rated say nothing of.
    """
    design, target = Design(cues), ratings[:, None]
    deviations = new - design.mean
    coordinates, df = deviations @ design.to_basis, len(cues) - int(design.parameters)
    astray = np.abs(coordinates @ (design.basis.T @ (cues - design.mean)) - deviations)
    known = (astray <= 1e-6 * (np.abs(deviations) + np.abs(cues).max(0))).all(1)
    if yes_no:
        share, basis = ratings.clip(0, 1), np.insert(design.basis, 0, 1, axis=1)
        weights, terms = logistic(design.basis, share, 1 - share).weights, np.insert(coordinates, 0, 1, axis=1)
        chance = probability(basis @ weights)
        covariance = np.linalg.pinv(basis.T * (chance * (1 - chance)) @ basis, hermitian=True)
        if (share % 1).any():
            covariance = covariance @ (basis.T * (share - chance) ** 2 @ basis) @ covariance * len(cues) / df
        margin = t_quantile(level, df) * np.sqrt((terms @ covariance * terms).sum(1))
        return probability(np.where(known, terms @ weights, np.nan) + np.array([[0], [-1], [1]]) * margin)
    expected = np.where(known, ratings.mean() + (deviations @ design.slopes(target))[:, 0], np.nan)
    variance = (design.residuals(target) ** 2).sum() / df * (1 / len(cues) + (coordinates**2).sum(1))
    return expected + np.array([[0], [-1], [1]]) * t_quantile(level, df) * np.sqrt(variance)


def _mean_weight(judges: Array, composite: Array) -> Estimate:
    """Each has weights, their standard errors and degrees of freedom. The composite's weight varies with the cases as
    the judges' mean does. In log odds that holds only roughly, so the judges' own errors set a floor."""
    weights, errors, df = judges[:, ~np.isnan(judges[0])]
    if len(weights) == 1:
        return Estimate.with_error(weights[0], errors[0], df[0])
    by_case = composite[1] ** 2
    if np.isinf(df).all() and len(df):
        by_case = np.fmax(by_case, errors @ errors / len(errors) ** 2)
    return mean_over_judges(weights, errors**2, by_case, max(composite[2], 1))


def _relative_weights(correlations: Array, weights: Array, sets: list[slice]) -> Array:
    """Johnson's relative weights: what the nearest uncorrelated cues explain, handed back to the real ones.

    The terms of a text cue are first made uncorrelated among themselves, and then go as a set, so that their total
    does not depend on which value they are set against.
    """
    correlations, weights = correlations.copy(), weights.copy()
    for own in sets:
        within = correlations[..., own, own]
        weights[..., own, :], apart = _power(within, 0.5) @ weights[..., own, :], _power(within, -0.5)
        correlations[..., own, :] = apart @ correlations[..., own, :]
        correlations[..., own] = correlations[..., own] @ apart
    root = _power(correlations, 0.5)
    stand_ins = root @ weights
    by_set = sum((root[..., own] @ stand_ins[..., own, :]) ** 2 for own in sets)
    for own in sets:
        stand_ins[..., own, :] = 0
    return root**2 @ stand_ins**2 + by_set


def _power(matrices: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrices)
    powers = np.maximum(values, 1e-12) ** exponent * (values > 1e-12)
    return (vectors * powers[..., None, :]) @ transposed(vectors)


def mean_policy(panel: Panel, cues: Array) -> Array:
    """(2, 3, cues): the mean raw and then standardised weights of yes/no judges, their standard errors and degrees of
    freedom, for new cases and new judges. Only the `cues` marked have them.

    Firth's penalty pulls a judge's few near-certain answers on a rare cue towards a half, and does so for all judges
    alike, so the mean of such weights can have the wrong sign. Here each judge is pulled towards the others. Each
    chance is averaged over what is unknown of the judge's weights; at their mode, it would leave the mean too small.
    """
    cues, present = cues & Design(panel.cases.cues * cues).kept, panel.sizes > 0
    terms = panel.cases.cues[:, cues][panel.case]
    terms = terms - panel.judge_means(terms)[panel.judge]
    spreads = terms.std(0)
    terms = np.insert(terms / spreads, 0, 1, axis=1)
    own, variances = np.zeros((panel.judges, terms.shape[1])), np.full(terms.shape[1], _WIDEST)
    identity, (log_odds, doubt) = np.eye(len(variances)), np.zeros((2, len(terms)))
    for _ in range(_MOST_STEPS):
        slope = 1 / np.sqrt(1 + _FLATTENING * doubt)
        chance = probability(slope * log_odds)
        residual = panel.replicates * (panel.rating - chance)
        information = _products(panel, terms, panel.replicates * slope * chance * (1 - chance))
        discount = np.linalg.inv(identity + information * variances)
        precision = discount @ information
        scores = panel.per_judge(terms * residual[:, None])
        pull = (discount @ scores[..., None] + precision @ own[..., None])[..., 0]
        covariance = np.linalg.inv(precision.sum(0) + identity / _WIDEST)
        mean = covariance @ pull.sum(0)
        pull -= precision @ mean
        step, change = mean + variances * pull - own, np.zeros(panel.judges)
        np.maximum.at(change, panel.judge, np.abs((terms * step[panel.judge]).sum(1)))
        own += step / np.maximum(change / _LONGEST_STEP, 1)[:, None]
        log_odds = (terms * own[panel.judge]).sum(1)
        doubt = (_through(panel, terms, variances[:, None] * discount) * terms).sum(1)
        if change.max() < _SETTLED:
            break
        expected = np.diag((precision - precision @ covariance @ precision).sum(0))
        variances = np.clip(variances * quotient((pull**2).sum(0), expected, 1.0), _SETTLED**2, _WIDEST)

    moves, judges = covariance @ discount, int(present.sum())
    noise = np.diag((moves @ information @ transposed(moves)).sum(0))
    between = ((pull @ covariance) ** 2).sum(0) * judges / (judges - 1)
    influence = _through(panel, terms * residual[:, None], moves)
    by_case = noise + np.maximum([(panel.per_case(each) ** 2).sum() - each @ each for each in influence.T], 0)
    means = (
        over_cases_and_judges(value, of_cases, len(panel.cases) - 1, of_judges, counted, judges - 1).student[:3]
        for value, of_cases, of_judges, counted in zip(mean, by_case, between, noise)
    )
    _, error, df = np.array(list(means))[1:].T
    unit = 1 / np.sqrt(panel.judge_means((log_odds - own[panel.judge, 0]) ** 2)[present, None] + LATENT_VARIANCE)
    found = np.full((2, 3, len(cues)), np.nan)
    found[0][:, cues] = mean[1:] / spreads, error / spreads, df
    found[1][:, cues] = (own[present, 1:] * unit).mean(0), error * unit.mean(), df
    return found


def _products(panel: Panel, terms: Array, weights: Array) -> Array:
    products = np.zeros((panel.judges, terms.shape[1], terms.shape[1]))
    for block in panel.blocks:
        cells = transposed(block.cells)
        products[block.judges] = transposed(terms[cells] * weights[cells, None]) @ terms[cells]
    return products


def _through(panel: Panel, rows: Array, matrices: Array) -> Array:
    """Each cell's row times its judge's matrix."""
    found = np.zeros(rows.shape)
    for block in panel.blocks:
        cells = transposed(block.cells)
        found[cells] = rows[cells] @ transposed(matrices[block.judges])
    return found
