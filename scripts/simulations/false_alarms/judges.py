"""`agree`, `compare judges`, `fit`, `lens`, `explain` and `variance`."""

from functools import partial

import numpy as np
import pandas as pd

from scripts.simulations.false_alarms import Trial
from scripts.simulations.panels import DECLARED, linear_judges, long_table, sparse

BETTER = r"does (only slightly )?better"
ACCURATE = r"predicts the criterion|points away"
FOUND = r"That is more than chance"
SHARED = r"is shared by the judges"
# A judge correlates .8 with the hidden cue, and a formula learned from 150 cases about .765 with its own part.
LEVEL_WITH_THE_FORMULA = 0.765 / 0.8
AHEAD = r"does better than"
ADDS = r"judges add to"
AGREE = r"Agreement is (?!not clearly)"


def panel(
    rng: np.random.Generator,
    real: bool,
    effect: str,
    cases: int = 100,
    judges: int = 8,
    raters: int = 0,
    hidden: float = 0.8,
    hired: bool = False,
) -> pd.DataFrame:
    """The judges share a `hidden` part that the cues lack. The `effect`, if real, is all that there is to find."""
    cues, ratings = linear_judges(rng, cases, judges)
    shared, sources, curve = rng.normal(size=cases), rng.normal(size=(3, cases)), cues[:, :1] ** 2 - 1
    ratings += (0.6 * real if effect == "sharing" else hidden) * shared[:, None]
    ratings += real * {
        "curve": 0.8 * curve,
        "groups": curve * (np.arange(judges) % 2),
        "source": 0.5 * sources[:1].T,
    }.get(effect, 0)
    ratings += 0.8 * curve * (effect == "groups" and not real)
    truth = cues @ [0.6, 0.4, 0.3] + rng.normal(size=cases) + 0.8 * shared * (real and effect == "accuracy")
    kept = sparse(rng, cases, judges, raters) if raters else None
    if hired:
        truth[ratings.mean(1) < np.median(ratings.mean(1))] = np.nan
    columns = {f"s{number}": source + cues[:, number] for number, source in enumerate(sources)}
    table = long_table(ratings, cues, kept, truth=truth, site=np.arange(cases) % 3, **columns)
    return table.assign(role=table.judge % 2)


def rivals(rng: np.random.Generator, real: bool, adding: bool, raters: int = 8, cases: int = 150) -> pd.DataFrame:
    """Where they are `adding`, the judges see a cue that the file lacks, which is valid if the effect is real.

    Otherwise they see only that, and the criterion is as much in it as in the cues, or in the cues alone.
    """
    cues, ratings = linear_judges(rng, cases, 8)
    hidden, noise = rng.normal(size=(2, cases))
    if adding:
        truth, ratings = cues @ [0.6, 0.4, 0.3] + 0.8 * real * hidden + noise, ratings + hidden[:, None]
    else:
        truth = cues @ [0.6, 0.4, 0.3] + (0.5 if real else LEVEL_WITH_THE_FORMULA) * hidden + noise
        ratings = hidden[:, None] + 0.75 * rng.normal(size=(cases, 8))
    return long_table(ratings, cues, sparse(rng, cases, 8, raters), truth=truth, site=np.arange(cases) % 3)


def unrelated(rng: np.random.Generator, real: bool, cut: float | None, raters: int = 4) -> pd.DataFrame:
    """Four judges of 90 cases, who give numbers, or yes above a `cut`."""
    ratings = rng.normal(size=(90, 4)) + rng.normal(0, 0.3, 4) + real * rng.normal(size=(90, 1))
    ratings = ratings if cut is None else ratings > cut
    return long_table(ratings, rng.normal(size=(90, 3)), sparse(rng, 90, 4, raters), site=np.arange(90) % 3)


def _trial(statement: str, setting: str, script: str, claim: str, effect: str, **shape: int) -> Trial:
    return Trial(statement, setting, partial(panel, effect=effect, **shape), DECLARED + script, claim)


_COMPARE = f"{DECLARED}criterion truth; set repeats 2; compare judges"

TRIALS = [
    Trial("agree", "unrelated judges who seldom say yes", partial(unrelated, cut=1.2), f"{DECLARED}agree", AGREE),
    Trial(
        "agree",
        "unrelated numbers from 3 of 4 judges a case, `by` three groups",
        partial(unrelated, cut=None, raters=3),
        f"{DECLARED}agree by site",
        AGREE,
    ),
    Trial("compare judges", "judges as good as the formula", partial(rivals, adding=False), _COMPARE, AHEAD),
    Trial(
        "compare judges",
        "judges who add nothing; 3 of 8 a case, `by` three groups",
        partial(rivals, adding=True, raters=3, cases=300),
        f"{_COMPARE} by site",
        ADDS,
    ),
    _trial(
        "fit",
        "three useless models; 20 judges share their luck",
        "fit linear quadratic interactions scatter",
        BETTER,
        "curve",
        judges=20,
    ),
    _trial(
        "fit",
        "the same by leave-one-out, 30 cases",
        "fit linear quadratic interactions scatter",
        BETTER,
        "curve",
        cases=30,
    ),
    _trial(
        "fit",
        "communal, with nothing shared; 4 of 8 judges a case",
        "fit linear communal",
        BETTER,
        "sharing",
        cases=200,
        raters=4,
    ),
    _trial(
        "fit",
        "`by` two groups of judges who are alike",
        "fit linear quadratic by role",
        r"is (higher|lower) for",
        "groups",
        judges=12,
    ),
    _trial("lens", "a shared part that is useless", "criterion truth; lens", ACCURATE, "accuracy"),
    _trial(
        "lens", "the same `by` three groups of cases", "criterion truth; lens by site", ACCURATE, "accuracy", cases=150
    ),
    _trial(
        "lens",
        "the same, with a criterion only for the half rated high",
        "criterion truth; lens",
        ACCURATE,
        "accuracy",
        cases=200,
        hired=True,
    ),
    _trial("explain", "three useless sources; 3 of 8 judges a case", "explain s0 s1 s2", FOUND, "source", raters=3),
    _trial("explain", "a useless source `by` three groups of cases", "explain s0 by site", FOUND, "source", cases=150),
    _trial("variance", "nothing shared; 3 of 8 judges a case", "variance", SHARED, "sharing", raters=3),
    _trial("variance", "nothing shared, `by` three groups of cases", "variance by site", SHARED, "sharing", cases=90),
]
