"""How well a model predicts each judge's yes/no answers on cases held out, and which model does so best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from decidelang.core.notes import paragraph
from decidelang.core.progress import tracked
from decidelang.core.vector import TOLERANCE, Array
from decidelang.engine.discrimination import below
from decidelang.judges.crossval import LEAVE_ONE_OUT, Candidate, Correlations, Splitting, check_refits, within_training
from decidelang.judges.panel import BLOCK_SIZE, Panel, batches
from decidelang.judges.validity import correlation_influence
from decidelang.stats.least_squares import correlation, transposed
from decidelang.stats.logistic import logistic, probability
from decidelang.stats.tails import normal_quantile

_FEWEST_OF_EACH = 2
MODELS_OF_DECISIONS = paragraph(
    "Models of judges",
    "Each model was fitted to each judge's yes/no answers: by logistic regression, with Firth's penalty where"
    " the cues separated them, or as a rule on cues whose cut-offs and directions were learned for that judge."
    " All learning was repeated in each fold. The hit rate is the share of held-out answers predicted; a call"
    " left open counts half. One model clearly beats another for a judge by McNemar's test on those calls. A"
    " rule also beats a regression if it has, given a constant rate of error, a clearly lower"
    " Brier score. The composite is the majority's answer. The interval of a mean allows for new cases, by the"
    " delta method, and for new judges.",
    "Dhami MK (2003). Psychological models of professional decision making. Psychological Science 14, 175-180.",
    "Bröder A, Schiffer S (2003). Bayesian strategy assessment in multi-attribute decision making. Journal"
    " of Behavioral Decision Making 16, 193-213.",
)


class Answers(NamedTuple):
    """Some judges with as many cases each. `cases`, `cells`, `yes` and `no` are (judges, cases), and `fold` is (judges,
    rounds, cases), with `folds` in a round."""

    cases: Array
    cells: Array
    yes: Array
    no: Array
    fold: Array
    folds: int

    def in_batches(self, most: int) -> "list[Answers]":
        return [Answers._make([*parts, self.folds]) for parts in zip(*(batches(each, most) for each in self[:5]))]


class Guesses(NamedTuple):
    """Each is (judges, rounds + 1, cases): as held out in each round, and last as fitted to all the cases.

    A `call` of a half is a guess. `chance` is what is correlated with the answers, and `score` what ranks them. A
    rule has no `probability`, and names the cues that it `reads` for each judge when fitted to all the cases.
    """

    call: Array
    chance: Array
    score: Array
    probability: Array | None = None
    reads: Sequence[str] = ()


def varying(panel: Panel) -> Array:
    """The judges who give each answer often enough to learn from some cases and be scored on others."""
    return np.minimum(panel.per_judge(panel.rating > 0), panel.per_judge(panel.rating < 1)) >= _FEWEST_OF_EACH


class Record:
    """A model's `figures`: `cv_r`, `hit_rate` and `auc`. A judge who hardly varies has none.

    For each cell, `hits` is how often its answer was predicted when held out (for such a judge, by the commoner answer)
    and `errors` the squared error of its probability. A rule's probability is its call, with one rate of error for each
    judge (Bröder and Schiffer 2003). It `reads` cues as in `Guesses`, by judge.
    """

    def __init__(
        self, panel: Panel, splitting: Splitting, name: str, parameters: int, guess: Callable[[Answers], Guesses]
    ) -> None:
        if splitting.method == LEAVE_ONE_OUT:
            check_refits(panel.sizes @ panel.sizes * len(panel.cases.names), name, 'Use folds: `set split "auto"`.')
        cv_r, hit_rate, auc = (Correlations(panel, parameters) for _ in range(3))
        self.figures, self.reads = {"cv_r": cv_r, "hit_rate": hit_rate, "auc": auc}, dict[int, str]()
        self.hits = 1 - np.abs(panel.rating - panel.means.round()[panel.judge])
        self.errors = np.zeros(len(panel.rating))
        for part in tracked(_parts(panel, splitting, splitting.fewest_cases(parameters)), f"Fitting {name}"):
            judges, share = panel.judge[part.cells[:, 0]], panel.rating[part.cells][:, None]
            call, chance, score, stated, read = guess(part)
            self.reads.update(zip(judges.tolist(), read))
            right = call * share + (1 - call) * (1 - share)
            if stated is None:
                stated = 0.5 + (call - 0.5) * (2 * (right.sum(-1, keepdims=True) - right + 0.5) / right.shape[-1] - 1)
            self.hits[part.cells] = right[:, :-1].mean(1)
            self.errors[part.cells] = ((stated - share) ** 2)[:, :-1].mean(1)
            pair, rate = (transposed(chance), transposed(share)), right.mean(-1, keepdims=True)
            for found, (values, influence) in (
                (cv_r, (np.nan_to_num(correlation(*pair)), transposed(correlation_influence(*pair)))),
                (hit_rate, (rate[..., 0], (right - rate) / (right.shape[-1] - 1))),
                (auc, _areas(score, share)),
            ):
                found.r[judges], found.influence[part.cells] = values[:, -1], influence[:, :-1].mean(1)
                found.cv_r[judges] = found.fair_r[judges] = values[:, :-1].mean(1)


def _parts(panel: Panel, splitting: Splitting, enough: int) -> list[Answers]:
    parts, wanted = [], varying(panel) & (panel.sizes >= enough)
    for block in panel.blocks:
        if len(cells := transposed(block.cells)[wanted[block.judges]]):
            yes, count = panel.rating[cells] * panel.replicates[cells], panel.replicates[cells]
            whole = Answers(panel.case[cells], cells, yes, count - yes, *splitting.dealt(panel.rating[cells]))
            parts += whole.in_batches(BLOCK_SIZE // (whole.fold[0].size * whole.folds))
    return parts


def _areas(score: Array, share: Array) -> tuple[Array, Array]:
    """The area under the ROC curve along the last axis, and each case's influence on it."""
    yes, within = np.broadcast_to(share, score.shape), np.arange(score.size) // score.shape[-1]
    (no_below, _), (yes_below, _) = below(within, score.ravel(), 1 - yes.ravel(), yes.ravel())
    yeses, noes = yes.sum(-1, keepdims=True), (1 - yes).sum(-1, keepdims=True)
    above_noes, below_yeses = no_below.reshape(score.shape) / noes, 1 - yes_below.reshape(score.shape) / yeses
    area = (yes * above_noes).sum(-1, keepdims=True) / yeses
    return area[..., 0], yes * (above_noes - area) / yeses + (1 - yes) * (below_yeses - area) / noes


def by_logistic(model: Candidate, others: Array | None, part: Answers) -> Guesses:
    """`others` is the further term of a communal model. Any rescaling is passed over, as two values stay two."""
    judges, rounds, cases = part.fold.shape
    train = (part.fold[:, :, None] != np.arange(part.folds)[:, None]).reshape(judges, -1, cases)
    train = np.concatenate([train, np.ones((judges, 1, cases), dtype=bool)], axis=1)
    if model.specification.learns:
        forms = [model.terms_learned(own[each], own) for own, fits in zip(part.cases, train) for each in fits]
        width = max(each.shape[1] for each in forms)
        terms = np.array([np.hstack([each, np.zeros((cases, width - each.shape[1]))]) for each in forms])
    elif others is None and (part.cases == part.cases[0]).all():
        terms = model.terms[part.cases[0]]
    else:
        terms = model.terms[part.cases].repeat(train.shape[1], 0)
    if others is not None:
        terms = np.concatenate([terms, others[part.cells].repeat(train.shape[1], 0)[..., None]], axis=-1)
    near = logistic(terms, part.yes, part.no).weights.repeat(train.shape[1], 0) if terms.ndim == 2 else None
    yes, no = ((train * each[:, None]).reshape(-1, cases) for each in (part.yes, part.no))
    weights = logistic(terms, yes, no, near=near).weights
    sums = weights[:, 1:] @ terms.T if terms.ndim == 2 else (terms @ weights[:, 1:, None])[..., 0]
    log_odds = (weights[:, :1] + sums).reshape(train.shape)
    fit = part.fold + part.folds * np.arange(rounds)[:, None]
    fit = np.concatenate([fit, np.full((judges, 1, cases), rounds * part.folds)], axis=1)
    chance = probability(log_odds)
    standard = (within_training(each, train, 1e-18)[0] for each in (chance, log_odds))
    found = (np.sign(log_odds.round(9)) + 1) / 2, *standard, chance
    return Guesses._make([*(np.take_along_axis(each, fit, 1) for each in found), ()])


def majority(panel: Panel) -> Panel:
    """The composite of yes/no judges as one more such judge. A tie is half a yes."""
    return replace(panel.composite, rating=(np.sign((panel.composite.rating - 0.5).round(9)) + 1) / 2)


def clearly_ahead(panel: Panel, models: Sequence[Record], rules: Sequence[bool], level: float) -> Array:
    """(models, models, judges): whether the first beats the second, by McNemar's test on their held-out calls.

    A weighted sum can copy a rule's calls, and has finer probabilities. So a rule also beats it if
    its own probabilities are clearly the better, by a paired test of their squared errors.
    """
    ahead, z = np.zeros((len(models), len(models), panel.judges), dtype=bool), normal_quantile(level)
    for one, other in permutations(range(len(models)), 2):
        lead = models[one].hits - models[other].hits
        ahead[one, other] = panel.per_judge(lead) > z * np.sqrt(panel.per_judge(np.abs(lead))) + TOLERANCE
        if rules[one] and not rules[other]:
            lead = models[other].errors - models[one].errors
            ahead[one, other] |= panel.per_judge(lead) > z * np.sqrt(panel.per_judge(lead**2)) + TOLERANCE
    return ahead & ~ahead.swapaxes(0, 1)
