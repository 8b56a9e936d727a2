"""How often the intervals of `compare judges` hold the truth, over new cases and new judges.

    python -m scripts.simulations.compare_judges [STUDIES]

At the full size it writes the tables of docs/judges.md. The truth is worked out apart: in other panels of the same
kind, each rule is learned from one study and scored on many new cases.
"""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from decidelang.judges import rivals
from decidelang.judges.panel import Panel
from decidelang.judges.profiles import Profiles
from decidelang.judges.standing import Standing
from decidelang.judges.validity import Criterion
from decidelang.stats.logistic import logistic
from scripts.simulations.manual import publish
from scripts.simulations.panels import sparse

STUDIES, CASES, NEW_CASES, TRUE_PANELS, REPEATS = 600, 150, 1500, 300, 3
ROWS = ("best judge", "composite", "model of composite", "formula", "formula + composite")
RATERS = {5: 2, 50: 7}


class Setting(NamedTuple):
    judges: int
    complete: bool
    yes_no: bool
    equal: bool = False

    @property
    def label(self) -> tuple[str, str]:
        design = "complete" if self.complete else f"{RATERS[self.judges]} a case"
        return f"{self.judges}, {design}", "AUC" if self.yes_no else "r"

    def new_judges(self, rng: np.random.Generator) -> np.ndarray:
        """Weights of three cues, of a valid cue that the file lacks, of a shared bias and of the judge's own noise."""
        spread = np.array([0.25, 0.25, 0.25, 0.15, 0.15, 0.25]) * (not self.equal)
        return rng.normal([0.5, 0.2, 0.3, 0.3, 0.4, 0.9], spread, (self.judges, 6)).T

    def study(self, rng: np.random.Generator, judges: np.ndarray, cases: int) -> tuple[np.ndarray, ...]:
        """Cues, the criterion, every judge's ratings, and which of those were given."""
        parts = rng.normal(size=(cases, 5))
        truth = parts @ [0.6, 0.5, 0.1, 0.5, 0] + rng.normal(size=cases)
        ratings = parts @ judges[:5] + judges[5] * rng.normal(size=(cases, self.judges))
        kept = sparse(rng, cases, self.judges, self.judges if self.complete else RATERS[self.judges])
        return parts[:, :3], (truth > 0.4) * 1.0 if self.yes_no else truth, ratings, kept

    def validity(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if self.yes_no:
            return (rankdata(scores, axis=0)[truth == 1].mean(0) - (truth.sum() + 1) / 2) / (1 - truth).sum()
        return (truth - truth.mean()) @ scores / (len(truth) * truth.std() * scores.std(0))

    def weights(self, columns: np.ndarray, aim: np.ndarray) -> np.ndarray:
        if np.isin(aim, (0, 1)).all():
            return logistic(columns, aim, 1 - aim).weights[1:]
        return np.linalg.lstsq(columns - columns.mean(0), aim)[0]


def true_differences(setting: Setting, rng: np.random.Generator) -> np.ndarray:
    judges = setting.new_judges(rng)
    cues, truth, ratings, kept = setting.study(rng, judges, CASES)
    new_cues, new_truth, new_ratings, new_kept = setting.study(rng, judges, NEW_CASES)
    mean, new_mean = ratings.mean(1, where=kept), new_ratings.mean(1, where=new_kept)
    with np.errstate(all="ignore"):
        seen = [setting.validity(own[rated, None], truth[rated])[0] for own, rated in zip(ratings.T, kept.T)]
    scores = [
        new_ratings[:, np.nanargmax(seen)],
        new_mean,
        new_cues @ setting.weights(cues, mean),
        new_cues @ setting.weights(cues, truth),
        np.column_stack([new_cues, new_mean]) @ setting.weights(np.column_stack([cues, mean]), truth),
    ]
    return setting.validity(np.column_stack(scores), new_truth) - setting.validity(new_ratings, new_truth).mean()


def estimates(setting: Setting, rng: np.random.Generator, seed: int) -> list[StudentEstimate]:
    cues, truth, ratings, kept = setting.study(rng, setting.new_judges(rng), CASES)
    case, judge = np.nonzero(kept)
    panel = Panel.of(setting.judges, Profiles(cues, tuple("abc"), tuple("abc")), judge, case, ratings[kept])
    criterion = Criterion.of(truth)
    standing, folds = Standing(panel, criterion), rivals.CaseFolds.of(criterion, 10, REPEATS, seed)
    best = standing.best(rivals.best_judge(panel, criterion, folds, standing.among))[1]
    if setting.equal:
        return [best]
    formulas = rivals.formula_rivals(rivals.regression_on(cues, criterion), panel, criterion, folds)
    others = rivals.composite(panel), rivals.model_of_composite(panel), *formulas
    return [best, *(standing.figures(rival).difference for rival in others)]


def studied(setting: Setting, studies: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row, the estimate's mean error, and how often its interval is wholly below the truth, and above."""
    rng = np.random.default_rng(list(setting))
    truth = 0 if setting.equal else np.mean([true_differences(setting, rng) for _ in range(TRUE_PANELS)], axis=0)
    found = [[(each.value, *each.interval(0.95)) for each in estimates(setting, rng, seed)] for seed in range(studies)]
    value, low, high = np.moveaxis(found, -1, 0)
    return np.nanmean(value - truth, 0), (~(high >= truth)).mean(0), (low > truth).mean(0)


def main(studies: int) -> None:
    designs, covered, gains = list(product((5, 50), (True, False), (False, True))), [], []
    for setting in (Setting(*design) for design in designs):
        _, below, above = studied(setting, studies)
        covered.append([*setting.label, *(f"{share:.1%}" for share in 1 - below - above)])
    publish(("judges", "figure", *ROWS), covered, studies == STUDIES, "judges")
    for setting in (Setting(*design, equal=True) for design in designs):
        gain, _, above = studied(setting, studies)
        gains.append([*setting.label, f"{gain[0]:+.3f}", f"{above[0]:.1%}"])
    publish(("judges", "figure", "mean gain of the best", "called better"), gains, studies == STUDIES, "judges")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES)
