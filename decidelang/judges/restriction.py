"""Lawley's correction, where the criterion is known only for cases that were chosen by their ratings.

The criterion's regression on what the choice rested on is the same in the chosen cases as in all of them, so it can be
fitted in those and carried to the rest.
"""

import numpy as np

from decidelang.core.notes import paragraph
from decidelang.core.vector import Array
from decidelang.judges.lens import ACCURACIES, FIGURES, Lens, case_products, lens_figures
from decidelang.judges.panel import Panel
from decidelang.judges.validity import Ratings, Validities
from decidelang.stats.least_squares import Design, centred, defined_mean, products, quotient

CORRECTED = "_corrected"
GROUPS = 20
_FEWEST_SPARE = 3
RANGE = paragraph(
    "Restriction of range",
    "The criterion was known mainly for cases at one end of the ratings. Correlations were corrected by Lawley's"
    " formula, with the cues, the mean rating and the judge's own rating as the variables of selection. Their intervals"
    " come from a jackknife over 20 groups of cases.",
    "Lawley DN (1943). A note on Karl Pearson's selection formulae. Proceedings of the Royal Society of"
    " Edinburgh A 62, 28-30.",
)
RANGE_OF_RIVALS = RANGE._replace(
    text=RANGE.text.replace("the cues, ", "").replace("the judge's own rating", "the score itself")
)


def jackknife_groups(known: Array) -> Array:
    """A group for each case, with the known ones spread evenly."""
    shuffled = np.random.default_rng(0).permutation(len(known))
    groups = np.empty(len(known), dtype=int)
    groups[shuffled[np.argsort(known[shuffled], kind="stable")]] = np.arange(len(known)) % GROUPS
    return groups


def corrected_lens(panel: Panel, criterion: Array, composite: Array) -> Lens:
    """The lens model on all the cases, of which `criterion` is NaN in some. The jackknife refits, group by group."""
    figures, groups = _corrected(panel, criterion, composite), jackknife_groups(~np.isnan(criterion))
    without = [
        _corrected(panel.only(kept[panel.case]), criterion[kept], composite[kept])
        for kept in (groups != group for group in np.unique(groups))
    ]
    moves = {name: np.array([each[name] for each in without]) - figures[name] for name in ACCURACIES}
    errors = {name: np.sqrt((len(without) - 1) * np.nan_to_num(moved).var(0)) for name, moved in moves.items()}
    shifts = {name: defined_mean(moved, 1) for name, moved in moves.items()}
    return Lens(figures, errors, np.full(panel.judges, len(without) - 1), shifts)


def _corrected(panel: Panel, criterion: Array, composite: Array) -> dict[str, Array]:
    """From the criterion that the cues, the composite and a judge's rating lead one to expect, and the variance around
    that. In this regression a case with no criterion is a row of zeros, with an intercept of its own."""
    terms = np.insert(centred(np.column_stack([panel.cases.cues, composite]))[0], 0, 1, axis=1)
    figures = {name: np.full(panel.judges, np.nan) for name in FIGURES}
    for block in panel.blocks:
        ratings, truth = centred(panel.rating[block.cells])[0], criterion[block.cases][..., None]
        known, truth = ~np.isnan(truth), np.nan_to_num(truth - np.nanmean(criterion))
        design, chosen = Design(terms[block.cases] * known), known.sum(1, keepdims=True)
        expected = design.predict(truth, terms[block.cases], (ratings * known, ratings))
        unexplained = ((truth - expected) ** 2 * known).sum(1, keepdims=True) / np.maximum(chosen - 1, 1)
        enough = chosen > design.kept[:, 1:].sum(-1)[:, None, None] + 1 + _FEWEST_SPARE
        sums = np.stack(case_products(panel.design(block), ratings, expected)).sum(-2, keepdims=True)
        sums[:, 1] += np.where(enough, unexplained, np.nan) * (block.cases.shape[1] - 1)
        for name, values in lens_figures(sums[0], sums[1], sums[0]).items():
            figures[name][block.judges] = values[:, 0]
    return figures


def corrected_correlations(criterion: Array, composite: Array, ratings: Ratings) -> Validities:
    """Each judge's correlation with the criterion in all that judge's cases, chosen on the composite and the score."""
    known, group = ~np.isnan(criterion), jackknife_groups(~np.isnan(criterion))[ratings.case]
    truth = np.nan_to_num((criterion - np.nanmean(criterion)) / np.nanstd(criterion))[ratings.case]
    columns = [np.ones(len(truth)), *map(ratings.standardised, (ratings.score, composite[ratings.case])), truth]

    def covariances(weights: Array) -> tuple[Array, Array]:
        """For each judge, without each group in turn and then with them all."""
        slot, slots = ratings.judge * (GROUPS + 1) + group, ratings.judges * (GROUPS + 1)
        sums = np.array([np.bincount(slot, weights * a * b, slots) for a in columns for b in columns])
        sums = sums.T.reshape(ratings.judges, GROUPS + 1, 4, 4)
        sums = sums.sum(1, keepdims=True) - sums
        n = sums[..., :1, :1]
        return (sums - sums[..., :1] * sums[..., :1, :] / np.maximum(n, 1))[..., 1:, 1:] / np.maximum(n - 1, 1), n

    (every, _), (chosen, n) = covariances(columns[0]), covariances(known[ratings.case])
    slopes = np.linalg.pinv(chosen[..., :2, :2], 1e-9, hermitian=True) @ chosen[..., :2, 2:]
    carried = every[..., :2, :2] @ slopes
    variance = chosen[..., 2, 2] + products(slopes, carried - chosen[..., :2, 2:])[..., 0]
    r = quotient(carried[..., 0, 0], np.sqrt(np.maximum(variance * every[..., 0, 0], 0)))
    r[n[:, -1, 0, 0] <= 3 + _FEWEST_SPARE] = np.nan
    influence = np.nan_to_num(defined_mean(r[:, :-1], 1)[:, None] - r[:, :-1]) * np.sqrt(1 - 1 / GROUPS)
    judge, unit = np.indices(influence.shape).reshape(2, -1)
    return Validities(r[:, -1], judge, unit, influence.ravel(), GROUPS)
