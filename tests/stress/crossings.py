"""Every question crossed with every way of setting up a study. `scripts/cross_features.py` runs many more.

A crossing asks one question in two ways that must agree. Both may be refused, but never just one, unless that one has a
design which the question does not take.
"""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import DecideError
from tests.support import noted, run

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
MORE_ABOUT_TESTS = [
    *("compare A B margin .1", "positives", "describe m grade A", "select 30% m grade", "recruit A margin .1"),
    *("recruit A B power .8", "recruit formula terms 4 auc .8", 'agree J1 J2 J3 scale "items"'),
    *("formula points(items = 2) m grade A", "formula short(items = 2) m grade A", "formula logistic m factor(grade)"),
    "formula given (plogis(m + A - 1))",
    "f <- formula given (plogis(m - 1)) as old; formula shift old",
    "f <- formula logistic m as first; formula logistic first A",
    'f <- formula logistic m A as fitted; predict fitted on "new.csv"',
]
MORE_ABOUT_JUDGES = ["compare judges risk", "compare judges pools"]
ABOUT_YES_OR_NO = ["fit linear ttb tally", "policy", "lens", "variance", "compare judges"]
ABOUT_STUDIES = ["pool", "pool over year", "pool by index"]
# What a question is asked of, after the rows are loaded.
SETTINGS = {
    "tests": "outcome ill{follow_up}{checked_after}; test A B; test C = {third}",
    "no outcome": "test A B; test C = {third}",
    "judges": "judges J1 J2 J3; cues m grade; criterion ill",
    "yes or no": "derive Y1 = J1 > 1; derive Y2 = J2 > 1; derive Y3 = J3 > 1\n"
    "judges Y1 Y2 Y3; cues m grade; criterion ill",
    "probabilities": "derive P1 = plogis(J1 - 1); derive P2 = plogis(J2 - 1); judges P1 P2; criterion ill",
    "hired": "criterion performance checked_after J3",
    "studies": "",
    "scores": "base_rate .2; test A B C mean c(1, 0) sd 1; correlate A B C scores .3",
    "validities": "base_rate .5; test A validity .4 gap .8; test B C validity .3 gap .2\n"
    "correlate A B C scores (k / 10)",
}


class Question(NamedTuple):
    text: str
    setting: str = "tests"


FIRST_QUESTIONS = [
    *(Question(text, "no outcome" if text.startswith("latent") else "tests") for text in ABOUT_TESTS),
    *(Question(text, "judges") for text in ABOUT_JUDGES),
]
QUESTIONS = [
    *FIRST_QUESTIONS,
    *map(Question, MORE_ABOUT_TESTS),
    *(Question(text, "judges") for text in MORE_ABOUT_JUDGES),
    *(Question(text, "yes or no") for text in ABOUT_YES_OR_NO),
    *(Question(text, "studies") for text in ABOUT_STUDIES),
    Question("calibrate judges", "probabilities"),
    Question("formula regression J3 grade", "hired"),
    Question("positives", "scores"),
    Question("select 20% minority 25%", "validities"),
]
# Statements that no crossing uses, and why.
EXEMPT = {
    "It declares figures and no rows; test_invariance.py sets those against the same counts.": ["joint"],
    "It makes up its own worlds or rows, which have no design.": ["simulate"],
    "It reshapes the rows before any design applies.": ["join", "pivot_longer", "pivot_wider", "collapse"],
    "It shows or stores what is already worked out.": ["why", "plot", "write", "save", "show"],
    "It is about the session.": ["reset", "source", "rules", "models", "plugins", "example", "help"],
}
FEATURES = [
    *("by", "where", "sweep", "weights", "sampling", "clusters", "gaps", "grades", "cut", "validate", "base_rate"),
    *("readers", "follow_up", "imputations", "paired", "checked_after", "across", "second_base_rate"),
]
# Features of which a study has at most one, and those that bring another with them.
RIVALS = [
    ("readers", "imputations", "paired"),
    ("follow_up", "checked_after"),
    ("validate", "second_base_rate", "across"),
]
NEEDS = {"readers": "clusters", "imputations": "clusters", "paired": "clusters", "second_base_rate": "validate"}
LABELS = 'label m "the marker" unit "mg/L" range c(-9, 9); label A "the first test"'
# D is of a column that no `where` reads, or a stated base rate would rightly move to the chosen rows.
UNRELATED = "derive older = age + 1; other <- 5; test D = J3 > 1 cost 3; rule either = A | D"
# A question that names no tests takes all of them, to which no further test is unrelated.
WITH_TESTS_NAMED = {
    **{text: f"{text} A B C" for text in ("combine vote", "combine logistic", "combine bayes", "patterns", "design")},
    **{text: f"{text} A B C" for text in ("evaluate", "positives")},
    "design sens .7": "design A B C sens .7",
    "compare ttb vote optimal": "r <- combine ttb A B C; r <- combine optimal A B C; compare ttb optimal",
    "r <- combine vote; bounds": "r <- combine vote A B C; bounds",
    "f <- formula logistic m A as fitted; compare fitted vote": "f <- formula logistic m A as fitted; compare fitted B",
}
ESTIMATES = (
    *("sens", "spec", "ppv", "npv", "accuracy", "loss", "posterior", "probability", "auc", "brier", "net_benefit"),
    *("observed_expected", "calibration_slope", "lr", "sens_diff", "auc_diff"),
)
COPIES = {"readers": "reader", "imputations": "copy"}
DECLARED = ("scores", "validities")
FOR_MANY_COMPARISONS = ("adjusted",)
RESAMPLING_ERROR, ENDS = 0.12, ("low", "high")


class Crossing(NamedTuple):
    question: Question
    invariant: str
    features: frozenset
    seed: int

    def __str__(self):
        features = " ".join(sorted(self.features))
        return f"{self.question.text} of {self.question.setting} [{self.invariant}] with {features} (seed {self.seed})"


class Asking(NamedTuple):
    """One way of asking. `miss` is the cost of a miss; several make a sweep.

    `design` is one that the rows are given although it changes nothing, and `besides` is declared before the question.
    """

    rows: pd.DataFrame
    weighted: bool
    by: bool
    only: list
    miss: tuple
    design: str = ""
    besides: str = ""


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
    return designed(rows, features, rng)


def designed(rows, features, rng):
    """The rows as a study of each design would have them."""
    size = len(rows)
    if "across" in features:
        rows["centre"] = (rows.who if "clusters" in features else rows.index) % 3
    if "hired" in features:
        rows["performance"] = rows.J1.where(rows.J3 > 0)
    if "paired" in features:
        rows["site"], rows["ill"] = np.resize(["north", "south"], size), rows.groupby("who").ill.transform("first")
    if "checked_after" in features:
        rows.loc[(rows.A == 0) & (rng.random(size) < 0.4), "ill"] = np.nan
    if "follow_up" in features:
        ended, lost = rng.uniform(0, 5, size) + 5 * (rows.ill != 1), rng.uniform(0, 25, size)
        rows["years"], rows["ill"] = np.minimum(ended, lost).round(3) + 0.001, rows.ill * (ended < lost)
    for design, column in COPIES.items():
        if design in features:
            rows = copied(rows[: size // 2].assign(who=rows.who[0] + np.arange(size // 2)), column)
            differs = rng.random(len(rows)) < 0.15
            rows["B"], rows["m"] = abs(rows.B - differs), (rows.m + differs * rng.normal(size=len(rows))).round(2)
    return rows


def copied(rows, column):
    return pd.concat([rows.assign(**{column: number}) for number in (1, 2, 3)], ignore_index=True)


def idly(rows, design):
    """With a design that changes nothing: nobody is censored, or the readers or imputations are all alike."""
    if design == "follow_up":
        return rows.assign(years=rows.age / 20 + 5 * (rows.ill != 1))
    return copied(rows, COPIES[design]) if design else rows


def review(seed, size=8):
    rng, index = np.random.default_rng(seed), np.tile([0, 1], size)
    sens, spec = 1 / (1 + np.exp(-1.2 - index / 2 - rng.normal(0, 0.6, (2, size)).repeat(2, axis=1)))
    tp, tn = rng.binomial(60, sens), rng.binomial(90, spec)
    each = pd.DataFrame({"study": [f"S{n}" for n in range(size)], "site": np.resize(["north", "south"], size)})
    each["year"], each["age"] = rng.integers(2000, 2020, size), rng.integers(22, 80, size)
    return each.loc[each.index.repeat(2)].assign(
        index=np.where(index, "new", "old"), tp=tp, fp=90 - tn, fn=60 - tp, tn=tn
    )


def rows_of(crossing):
    if crossing.question.setting != "studies":
        return study(crossing.seed, crossing.features)
    rows = review(crossing.seed)
    return rows if "by index" in crossing.question.text else rows[::2]


def load_options(features):
    options = {"sampling": "sampling chance", "clusters": "cluster who"} | {d: f"{d} {c}" for d, c in COPIES.items()}
    return " ".join(option for feature, option in options.items() if feature in features)


def declarations(setting, features, asking):
    """The lines that come before the question."""
    options = load_options(features)
    lines = ["set repeats 2", f"sweep k in c{asking.miss}" if len(asking.miss) > 1 else f"k <- {asking.miss[0]}"]
    if setting not in DECLARED:
        lines.append(f'load "first.csv" {options}' + " weights count" * asking.weighted)
    lines.append(
        SETTINGS[setting].format(
            follow_up=" time years at 5" * ("follow_up" in features),
            checked_after=" checked_after A" * ("checked_after" in features),
            third="grade cut each" if "grades" in features else "m cut best" if "cut" in features else "C",
        )
    )
    if "validate" in features:
        second = load_options(features - COPIES.keys()) + " base_rate .3" * ("second_base_rate" in features)
        lines.append(f'validate "second.csv" {second} weights NA')
    lines += ["validate across centre"] * ("across" in features) + ["base_rate .2"] * ("base_rate" in features)
    return [*lines, "costs miss k", asking.besides]


def script_of(crossing, asking):
    features = crossing.features | {asking.design}
    where = f" where ({' & '.join(asking.only)})" if asking.only else ""
    question = crossing.question.text + " by site" * asking.by + where
    return "\n".join([*declarations(crossing.question.setting, features, asking), question])


def answer(crossing, asking, folder):
    idly(asking.rows, asking.design).to_csv(folder / "first.csv", index=False)
    idly(study(crossing.seed + 1, crossing.features), asking.design).to_csv(folder / "second.csv", index=False)
    study(crossing.seed + 2, (), 12).to_csv(folder / "new.csv", index=False)
    try:
        return run(script_of(crossing, asking), folder=folder)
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


def with_(**changes):
    return lambda asking: (asking._replace(**changes), {})


FIRST_WAYS = {
    "weights": as_repeated_rows,
    "by": one_group,
    "sweep": one_point,
    "order": shuffled,
    "clusters": copied_within_clusters,
}
IDLE_DESIGNS = {"none censored": "follow_up", "readers alike": "readers", "imputations alike": "imputations"}
OTHER_WAYS = {
    **FIRST_WAYS,
    "labels": with_(besides=LABELS),
    "unrelated": with_(besides=UNRELATED),
    **{name: with_(design=design) for name, design in IDLE_DESIGNS.items()},
}


def ways_of(question):
    """The invariants that hold of a question."""
    if question.setting in DECLARED:
        return ["sweep"]
    if "power" in question.text:  # A pilot with readers gets another kind of plan.
        return [way for way in OTHER_WAYS if way != "readers alike"]
    if question.setting == "studies":
        return ["order"] if " by " in question.text else ["order", "by"]
    return (
        [*FIRST_WAYS, "labels", "unrelated", *IDLE_DESIGNS] if question.setting == "tests" else [*FIRST_WAYS, "labels"]
    )


def features_of(question, invariant, seed):
    """Those that the invariant needs, and up to three at random."""
    rng = random.Random(seed)
    features = {invariant} & {*FEATURES}
    if question.setting in (*DECLARED, "studies"):
        return frozenset(features)
    idle = {IDLE_DESIGNS[invariant]} if invariant in IDLE_DESIGNS else set()
    for feature in rng.sample(FEATURES, rng.choice([0, 1, 2, 3])):
        if not any(feature in rivals and (features | idle) & {*rivals} for rivals in RIVALS):
            features.add(feature)
    if question.setting != "tests":
        features -= {"follow_up", "checked_after"}
    if question.setting == "hired":
        features.add("hired")
    return frozenset(features | {NEEDS[feature] for feature in features | idle if feature in NEEDS})


def crossed(question, invariant, seed):
    return Crossing(question, invariant, features_of(question, invariant, seed), seed)


def crossing_of(seed):
    """Consecutive seeds go through every question with every invariant, and other features come in at random."""
    turn, place = divmod(seed, len(QUESTIONS))
    ways = ways_of(QUESTIONS[place])
    return crossed(QUESTIONS[place], ways[(turn + place) % len(ways)], seed)


def asking_of(crossing):
    features = crossing.features
    only, miss = ["age > 25"] * ("where" in features), (1, 3) if "sweep" in features else (2,)
    return Asking(rows_of(crossing), "weights" in features, "by" in features, only, miss)


def check(crossing, folder):
    """The refusal, if there was one."""
    if crossing.invariant == "unrelated":
        text = crossing.question.text
        crossing = crossing._replace(question=Question(WITH_TESTS_NAMED.get(text, text)))
    asking = asking_of(crossing)
    other_way, part = OTHER_WAYS[crossing.invariant](asking)
    first = answer(crossing, asking, folder)
    if isinstance(first, DecideError):
        return first
    second, in_folds = answer(crossing, other_way, folder), "cross_validated" in noted(first)
    first = [row for row in first.table.rows() if all(row.get(name, value) == value for name, value in part.items())]
    if isinstance(second, DecideError):
        assert not first or other_way.design, second
        return second
    assert len(first) == len(second.table)
    for one, other in zip(first, second.table.rows()):
        if "statistic" in one and crossing.invariant == "sweep":
            # A sweep's ranges rest on fewer draws.
            assert [one.pop(end) for end in ENDS] == pytest.approx([other.pop(end) for end in ENDS], abs=0.04)
        if not other_way.design:
            (no_narrower if crossing.invariant == "clusters" else same)(one, other)
        elif not in_folds:  # A design has folds of its own.
            same(one, {name: other[name] for name in ESTIMATES if name in other})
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
