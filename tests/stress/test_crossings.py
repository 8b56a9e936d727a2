import re
from itertools import cycle, product

import pytest

from tests.stress import one_risk
from tests.stress.crossings import (
    EXEMPT,
    FEATURES,
    FIRST_QUESTIONS,
    FIRST_WAYS,
    OTHER_WAYS,
    QUESTIONS,
    Crossing,
    Question,
    asking_of,
    check,
    crossed,
    script_of,
    ways_of,
)
from tests.support import VERBS

FURTHER_WAYS = [way for way in OTHER_WAYS if way not in FIRST_WAYS]


def one_way(question, turn):
    """Most questions about judges refuse weights and clusters, and then nothing would be compared."""
    ways = [way for way in ways_of(question) if question.setting == "tests" or way not in ("weights", "clusters")]
    return ways[turn % len(ways)]


def seeded(pairs, first):
    return [crossed(question, way, seed) for seed, (question, way) in enumerate(pairs, first)]


# The first questions in each of the first ways; then every further question and way at least once.
CROSSINGS = [
    *seeded(product(FIRST_QUESTIONS, FIRST_WAYS), 1000),
    *seeded(((each, one_way(each, turn)) for turn, each in enumerate(QUESTIONS[len(FIRST_QUESTIONS) :])), 2000),
    *seeded(zip([each for each in FIRST_QUESTIONS if each.setting == "tests"], cycle(FURTHER_WAYS)), 1184),
]
DESIGNS = [
    "weights base_rate",
    "readers clusters",
    "follow_up",
    "sampling",
    "imputations clusters",
    "across",
    "checked_after",
    "paired clusters base_rate",
    "validate",
]


@pytest.fixture(scope="module")
def tab():
    with one_risk.browser_tab() as opened:
        yield opened


@pytest.mark.parametrize("crossing", CROSSINGS, ids=lambda crossing: crossing.seed)
def test_two_ways_of_asking_agree(crossing, tmp_path):
    refusal = check(crossing, tmp_path)
    assert refusal is None or (refusal.remedy and crossing.features), str(crossing)


@pytest.mark.parametrize(
    ("question", "more", "seed"), [("formula points m A", "base_rate by", 50794), ("calibrate risk", "where", 51169)]
)
def test_copies_within_a_cluster_narrow_no_calibration_slope_under_weights(question, more, seed, tmp_path):
    features = frozenset({"clusters", "sampling", *more.split()})
    assert check(Crossing(Question(question), "clusters", features, seed), tmp_path) is None


@pytest.mark.parametrize(("seed", "design"), list(enumerate(DESIGNS)))
def test_a_named_model_gives_one_risk_however_it_is_asked(seed, design, tab, tmp_path):
    assert one_risk.check(one_risk.model_of(seed, design.split()), tmp_path, tab) is None


def test_every_statement_is_crossed_or_exempt():
    scripts = [script_of(each, OTHER_WAYS[each.invariant](asking_of(each))[0]) for each in CROSSINGS]
    used = set(re.findall(r"(?:^|; |<- )(\w+)", "\n".join(scripts), re.MULTILINE)) & set(VERBS)
    exempt = {verb for verbs in EXEMPT.values() for verb in verbs}
    assert set(VERBS) - used == exempt, "Add a question to crossings.py, or give the reason in EXEMPT."


def test_every_feature_and_way_is_crossed():
    assert {feature for each in CROSSINGS for feature in each.features} >= set(FEATURES)
    assert {each.invariant for each in CROSSINGS} == set(OTHER_WAYS)
