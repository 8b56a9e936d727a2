"""Every question crossed with every way of setting up a study. `scripts/cross_features.py` runs many more.

A crossing asks one question in two ways that must agree. Both may be refused, but never just one.
"""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.support import run

ABOUT_TESTS = [
    *(
        "combine vote",
        "combine any A C",
        "combine logistic",
        "combine bayes",
        "compare A B",
        "compare ttb vote optimal",
    ),
    *(
        "posterior A+ B-",
        "patterns",
        "roc m risk",
        "increment B over A",
        "r <- combine vote; bounds",
        "design",
        "design sens .7",
    ),
    *("evaluate", "formula logistic m A", "formula equal m grade", "formula points m A", "formula best m grade"),
    *("f <- formula logistic m A as fitted; compare fitted vote", "calibrate risk", "decision_curve risk A"),
    *("agree A B", "agree m risk", "latent A B C"),
]
ABOUT_JUDGES = ["fit linear quadratic", "policy", "lens", "variance", "explain risk", "agree", "compare judges"]
QUESTIONS = ABOUT_TESTS + ABOUT_JUDGES
FEATURES = ["by", "where", "sweep", "weights", "sampling", "clusters", "gaps", "grades", "cut", "validate", "base_rate"]
FOR_MANY_COMPARISONS = ("adjusted",)
RESAMPLING_ERROR, ENDS = 0.12, ("low", "high")


class Crossing(NamedTuple):
    question: str
    invariant: str
    features: frozenset
    seed: int

    def __str__(self):
        return f"{self.question} [{self.invariant}] with {' '.join(sorted(self.features))} (seed {self.seed})"


class Asking(NamedTuple):
    """One way of asking. `miss` is the cost of a miss; several make a sweep."""

    rows: pd.DataFrame
    weighted: bool
    by: bool
    only: list
    miss: tuple


def study(seed, features, size=140):
    rng = np.random.default_rng(seed)
    ill, severity = rng.random(size) < 0.45, rng.normal(size=size)

    def reading(apart):
        return apart * (ill - 0.5) + 0.4 * severity + rng.normal(size=size)

    rows = pd.DataFrame(
        {"ill": ill * 1, **{name: (reading(1.6) > 0) * 1.0 for name in "ABC"}, "m": reading(1.3).round(2)}
    )
    rows["grade"] = np.digitize(reading(1.5), [-0.6, 0.6]) + 1
    rows["risk"] = (1 / (1 + np.exp(-reading(1.2)))).round(3)
    for judge in ("J1", "J2", "J3"):
        rows[judge] = (rows.m + 0.5 * rows.grade + reading(0.4)).round(1)
    rows["who"] = seed % 7 * 1000 + np.arange(size) // 2
    rows["site"], rows["age"] = np.where(rows.who % 2, "north", "south"), rng.integers(20, 80, size)
    rows["count"], rows["chance"] = rng.integers(1, 4, size), rng.choice([1, 1.5, 3], size)
    if "gaps" in features:
        for name, share in {"B": 0.15, "m": 0.05, "J2": 0.1, "ill": 0.02}.items():
            rows.loc[rng.random(size) < share, name] = np.nan
    return rows


def answer(crossing, asking, folder):
    features, question = crossing.features, crossing.question
    asking.rows.to_csv(folder / "first.csv", index=False)
    study(crossing.seed + 1, features).to_csv(folder / "second.csv", index=False)
    options = " sampling chance" * ("sampling" in features) + " cluster who" * ("clusters" in features)
    lines = ["set repeats 2", f'load "first.csv"{options}' + " weights count" * asking.weighted]
    if question in ABOUT_JUDGES:
        lines += ["judges J1 J2 J3", "cues m grade", "criterion ill"]
    else:
        third = "grade cut each" if "grades" in features else "m cut best" if "cut" in features else "C"
        lines += ["outcome ill"] * (not question.startswith("latent")) + ["test A B", f"test C = {third}"]
    lines += [f'validate "second.csv"{options} weights NA'] * ("validate" in features)
    lines += ["base_rate .2"] * ("base_rate" in features)
    lines += [f"sweep k in c{asking.miss}" if len(asking.miss) > 1 else f"k <- {asking.miss[0]}", "costs miss k"]
    where = f" where ({' & '.join(asking.only)})" if asking.only else ""
    try:
        return run("\n".join([*lines, question + " by site" * asking.by + where]), folder=folder).table.rows()
    except DecideError as error:
        assert error.span is not None
        assert "(built-in) failed" not in error.message, error.message
        return error


def as_repeated_rows(asking):
    rows = asking.rows.loc[asking.rows.index.repeat(asking.rows["count"])].drop(columns="count")
    return asking._replace(rows=rows, weighted=False), {}


def one_group(asking):
    return asking._replace(by=False, only=[*asking.only, 'site == "north"']), {"site": "north"}


def one_point(asking):
    return asking._replace(miss=asking.miss[-1:]), {"k": asking.miss[-1]}


def shuffled(asking):
    return asking._replace(rows=asking.rows.sample(frac=1, random_state=1)), {}


def copied_within_clusters(asking):
    return asking._replace(rows=asking.rows.loc[asking.rows.index.repeat(3)]), {}


OTHER_WAYS = {
    "weights": as_repeated_rows,
    "by": one_group,
    "sweep": one_point,
    "order": shuffled,
    "clusters": copied_within_clusters,
}


def crossing_of(seed):
    """Consecutive seeds go through every question with every invariant, and other features come in at random."""
    rng, (turn, question) = random.Random(seed), divmod(seed, len(QUESTIONS))
    invariant = list(OTHER_WAYS)[(turn + question) % len(OTHER_WAYS)]
    features = {invariant, *rng.sample(FEATURES, rng.choice([0, 1, 2, 3]))} - {"order"}
    return Crossing(QUESTIONS[question], invariant, frozenset(features), seed)


def check(crossing, folder):
    """The refusal, if there was one."""
    features = crossing.features
    only, miss = ["age > 25"] * ("where" in features), (1, 3) if "sweep" in features else (2,)
    asking = Asking(study(crossing.seed, features), "weights" in features, "by" in features, only, miss)
    other_way, part = OTHER_WAYS[crossing.invariant](asking)
    first = answer(crossing, asking, folder)
    if isinstance(first, DecideError):
        return first
    second = answer(crossing, other_way, folder)
    first = [row for row in first if all(row.get(name, value) == value for name, value in part.items())]
    if isinstance(second, DecideError):
        assert not first, second
        return second
    assert len(first) == len(second)
    for one, other in zip(first, second):
        if "statistic" in one and crossing.invariant == "sweep":
            # A sweep's ranges rest on fewer draws.
            assert [one.pop(end) for end in ENDS] == pytest.approx([other.pop(end) for end in ENDS], abs=0.04)
        (no_narrower if crossing.invariant == "clusters" else same)(one, other)
    return None


def near(one, other):
    return one == (pytest.approx(other, rel=1e-5, abs=1e-7) if isinstance(other, float) else other)


def same(one, other):
    names = [name for name in other if not any(word in name for word in FOR_MANY_COMPARISONS)]
    differing = {name: (one.get(name), other[name]) for name in names if not near(one.get(name), other[name])}
    assert not differing, differing


def no_narrower(one, copied):
    def width(row, name):
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        return np.nan if low is None or high is None else high - low

    narrower = {
        name: (width(one, name), width(copied, name))
        for name in one
        if near(one[name], copied.get(name)) and width(copied, name) < (1 - RESAMPLING_ERROR) * width(one, name)
    }
    assert not narrower, narrower
