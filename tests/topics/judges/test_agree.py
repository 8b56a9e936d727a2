"""`agree`."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decidelang.core.errors import DecideError
from decidelang.stats.tails import f_quantile
from tests.judges.loops import random_panel
from tests.support import Script, noted, rows

PANEL = "judges rating by judge of case; "
FOUR, SIX = "agree rater1 to rater4", 'agree rater1 to rater6 scale "categories"'
TWO = 'agree rater1 rater2 scale "categories"'


@pytest.fixture
def ask(tmp_path):
    def asked(frame, script, loading=""):
        frame.to_csv(tmp_path / "ratings.csv", index=False)
        return Script(tmp_path).run(f'load "ratings.csv" {loading}\n{script}')

    return asked


def estimates(result, column="estimate"):
    return {name: row[column] for name, row in rows(result, "measure").items()}


def with_limits(result):
    return np.array([result.table[f"estimate{end}"] for end in ("", "_low", "_high")])


def coded(seed, cases=60, raters="abc", grades=4):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, grades, cases)
    return pd.DataFrame({r: np.where(rng.random(cases) < 0.7, truth, rng.integers(0, grades, cases)) for r in raters})


# From the R packages psych, irrCAC and vcd.
@pytest.mark.parametrize(
    ("file", "question", "expected"),
    [
        ("shrout_fleiss", FOUR, {"icc1": 0.165742, "icc2": 0.289764, "icc3": 0.714841, "alpha": 0.147308}),
        ("shrout_fleiss", FOUR, {"icc1k": 0.442797, "icc2k": 0.620051, "icc3k": 0.909316}),
        ("shrout_fleiss", 'agree rater1 rater2 scale "grades"', {"weighted_kappa": 0.106952}),
        ("diagnoses", SIX, {"fleiss": 0.430245, "ac1": 0.447885, "alpha": 0.433410}),
        ("diagnoses", TWO, {"kappa": 0.651163}),
        ("diagnoses_missing", SIX, {"fleiss": 0.422678, "ac1": 0.441087, "alpha": 0.412401}),
        ("diagnoses_missing", TWO, {"kappa": 0.781818}),
    ],
)
def test_published_tables(real_file, file, question, expected):
    path = real_file(f"data/agree_{file}.csv")
    found = estimates(Script().run(f'load "{path}"; {question}'))
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_their_errors_intervals_and_noise(real_file):
    script = Script(real_file("data"))
    errors = estimates(script.run(f'load "agree_diagnoses.csv"; {SIX}'), "se")
    assert [errors["fleiss"], errors["ac1"]] == pytest.approx([0.0542, 0.0557], abs=5e-5)  # irrCAC
    result = script.run(f'load "agree_shrout_fleiss.csv"; {FOUR}')
    # psych::ICC.
    assert with_limits(result)[1:, [0, 2]] == pytest.approx(np.array([[-0.1329, 0.3425], [0.7226, 0.9459]]), abs=1e-4)
    assert result.extra["noise"]["variance"] == pytest.approx([5.24444, 1.01944], abs=1e-5)
    assert result.extra["needed"]["reliability"][[0, 3]] == pytest.approx([0.289764, 0.620051], abs=1e-6)


# lmer(rating ~ (1 | case) + (1 | judge)), with (1 | case:judge) for replicates; then with (1 | case) alone.
@pytest.mark.parametrize(
    ("seed", "shape", "cases", "noise", "one_way"),
    [
        (0, {"kept": 0.6}, 3.0171393, [0.1308535, 2.1508399], (2.891512, 2.310810)),
        (1, {"judges": 40, "cases": 12, "kept": 0.3}, 2.736245, [1.001457, 2.448529], (2.660651, 3.456960)),
        (2, {"kept": 0.7, "replicates": 2}, 2.6851296, [0.1897014, 2.4646558, 0.8772991], None),
    ],
)
def test_with_gaps_the_variances_are_those_of_lme4(ask, seed, shape, cases, noise, one_way):
    frame = random_panel(seed, **shape)
    result = ask(frame if one_way else frame[np.arange(len(frame)) % 5 > 0], f"{PANEL}agree")
    found = estimates(result)
    assert result.extra["noise"]["variance"] == pytest.approx(noise, rel=1e-4)
    assert [found["icc2"], found["icc3"]] == pytest.approx(cases / (cases + np.cumsum(noise[::-1])[:-3:-1]), rel=1e-4)
    if one_way:
        judges = stats.hmean(frame.groupby("case").size())
        assert found["icc1"] == pytest.approx(one_way[0] / sum(one_way), rel=1e-4)
        assert found["icc2k"] == pytest.approx(cases / (cases + sum(noise) / judges), rel=1e-4)


@pytest.mark.parametrize("df", [(1, 1), (5, 15), (101, 250_000), (2.5, 1e9)])
def test_the_quantiles_of_f(df):
    assert [f_quantile(p, *df) for p in (0.025, 0.9995)] == pytest.approx(stats.f.ppf([0.025, 0.9995], *df), rel=1e-4)


@pytest.mark.parametrize("scale", ["categories", "grades", "numbers"])
def test_alpha_with_gaps_is_that_of_the_coincidence_matrix(ask, scale):
    frame, pairs = coded(1).mask(np.random.default_rng(2).random((60, 3)) < 0.3), np.zeros((4, 4))
    for given in (row.dropna().astype(int) for _, row in frame.iterrows()):
        for pair in permutations(given, 2):
            pairs[pair] += 1 / (len(given) - 1)
    totals = pairs.sum(0)
    places = totals.cumsum() - totals / 2 if scale == "grades" else np.arange(4)
    distance = 1 - np.eye(4) if scale == "categories" else (places[:, None] - places) ** 2
    expected = 1 - (totals.sum() - 1) * (pairs * distance).sum() / (totals @ distance @ totals)
    assert estimates(ask(frame, f'agree a b c scale "{scale}"'))["alpha"] == pytest.approx(expected)


def test_two_tests_from_a_table_of_counts(ask):
    frame = pd.DataFrame({"a": [1, 1, 0, 0], "b": ["pos", "neg", "pos", "neg"], "n": [4, 6, 2, 188]})
    result = ask(frame, "test a b; agree", "weights n")
    chance = (10 * 6 + 190 * 194) / 200**2
    expected = {"kappa": (0.96 - chance) / (1 - chance), "positive_agreement": 8 / 16, "negative_agreement": 376 / 384}
    assert {name: estimates(result)[name] for name in expected} == pytest.approx(expected)
    assert "rare_category" in noted(result)


@pytest.mark.parametrize("scale", ["categories", "grades", "numbers"])
def test_counts_order_groups_and_copies(ask, scale):
    frame = coded(3).assign(n=np.arange(60) % 3, site=np.arange(60) % 2, person=np.arange(60))
    frame.loc[::7, "b"], question = np.nan, f'agree a b c scale "{scale}"'
    plain = with_limits(ask(frame, question))
    repeated = with_limits(ask(frame.loc[frame.index.repeat(frame.n)], question, "cluster none"))
    assert with_limits(ask(frame.drop(columns="person"), question, "weights n")) == pytest.approx(repeated, abs=1e-5)
    assert with_limits(ask(frame[::-1], question)) == pytest.approx(plain, abs=1e-5)
    one = with_limits(ask(frame, f"{question} where (site == 1)"))
    assert with_limits(ask(frame, f"{question} by site"))[:, one.shape[1] :] == pytest.approx(one)
    copied = with_limits(ask(pd.concat([frame] * 3), question, "cluster person"))
    assert (copied[2] - copied[1] > 0.97 * (plain[2] - plain[1])).all()


def test_sampling_weights_move_the_estimate_as_counts_do(ask):
    frame = coded(4, grades=2).assign(w=lambda frame: 1 + 4 * frame.a)
    sampled, counted = (ask(frame, "agree a b", f"{kind} w") for kind in ("sampling", "weights"))
    assert estimates(sampled)["kappa"] == pytest.approx(estimates(counted)["kappa"])
    assert estimates(sampled, "se")["kappa"] > estimates(counted, "se")["kappa"]
    with pytest.raises(DecideError, match="sampling"):
        ask(frame, 'agree a b scale "numbers"', "sampling w")


def test_a_point_of_a_sweep_is_the_plain_run(ask):
    swept = ask(coded(5), "sweep s in 1:3; test x = a >= s; test y = b >= 2; agree x y")
    plain = ask(coded(5), "test x = a >= 2; test y = b >= 2; agree x y")
    assert with_limits(swept)[:, swept.table["s"] == 2] == pytest.approx(with_limits(plain))


@pytest.mark.parametrize("words", [["-", "+", "++", "+++", "++++"], ["1:10", "1:20", "1:40", "1:80", "1:160"]])
def test_a_grade_that_nobody_used_keeps_its_step(ask, words):
    frame = coded(6, raters="ab").replace(3, 4)
    worded = ask(frame.map(words.__getitem__), "agree a b")
    assert estimates(worded) == pytest.approx(estimates(ask(frame, 'agree a b scale "grades"')))


def test_a_panel_in_words_is_its_columns_and_a_repeat_adds_nothing(ask):
    frame = coded(7).map(["flu", "cold", "Covid", "other"].__getitem__)
    long = frame.reset_index(names="case").melt("case", var_name="judge", value_name="rating")
    wide = with_limits(ask(frame, "agree a b c"))
    shouted = long[long.judge == "a"].assign(rating=long.rating.str.upper())
    assert with_limits(ask(pd.concat([long, shouted]), f"{PANEL}agree")) == pytest.approx(wide)
    assert with_limits(ask(long, f"{PANEL}agree a c")) == pytest.approx(with_limits(ask(frame, "agree a c")))


def test_perfect_agreement_in_a_small_study_is_still_in_doubt(ask):
    frame = coded(8, 20, grades=2).assign(b=lambda frame: frame.a)
    assert 0.6 < estimates(ask(frame, "agree a b"), "estimate_low")["kappa"] < 0.9
    assert estimates(ask(frame.assign(c=frame.a.cumsum(), b=frame.a.cumsum()), "agree b c"))["icc2"] == 1


def test_with_gaps_ratings_that_have_no_noise_of_some_kind_keep_the_other_variances(ask):
    frame = random_panel(1, kept=0.7)
    once, twice = (estimates(ask(pd.concat([frame] * copies), f"{PANEL}agree")) for copies in (1, 2))
    assert twice == pytest.approx(once, abs=1e-3)
    levels = ask(frame.assign(rating=frame.a + frame.judge), f"{PANEL}agree").extra["noise"]["variance"]
    assert levels == pytest.approx([np.var([1, 2, 3, 4, 5], ddof=1), 0], rel=0.01)


def test_odd_panels_get_an_answer_or_a_message(ask):
    frame = random_panel(9)
    for rated, problem in (
        (frame[frame.judge == 1], "two judges or more"),
        (frame[frame.judge == frame.case % 5 + 1], "No case was rated by two"),
        (frame.assign(rating=3), "do not vary"),
    ):
        with pytest.raises(DecideError, match=problem):
            ask(rated, f"{PANEL}agree")
    changed = frame.assign(rating=frame.rating.where(frame.judge != 2, 0) * np.where(frame.judge == 3, -1, 1))
    assert {"constant_judge", "backwards"} <= set(noted(ask(changed, f"{PANEL}agree")))
    for word in ("mild", "no"):
        alike = estimates(ask(frame.assign(rating=word), f"{PANEL}agree"))
        assert (alike["agreement"], alike["fleiss"]) == (1, None)
    nested = estimates(ask(frame.assign(judge=np.arange(200)), f"{PANEL}agree"))
    assert (nested["icc1"], nested["icc2"]) == (pytest.approx(estimates(ask(frame, f"{PANEL}agree"))["icc1"]), None)


def test_ratings_coded_one_and_two_get_kappa(saved):
    """By hand: they match in 70 of 100, and would in 50 by chance."""
    table = saved(a=[1, 1, 2, 2], b=[1, 2, 1, 2], n=[40, 10, 20, 30])
    found = rows(Script().run(f"load {table} weights n; agree a b"), "measure")
    assert found["kappa"]["estimate"] == pytest.approx(0.4)


def test_a_variance_at_zero_leaves_the_one_way_analysis(tmp_path):
    # Each case has two of many judges, who have no levels. Every pair is there both ways round, so that none shows one.
    rng = np.random.default_rng(0)
    pairs, ratings = np.arange(120).reshape(60, 2) % 15, rng.normal(size=(60, 1)) + rng.normal(size=(60, 2))
    ratings = np.vstack([ratings, ratings[:, ::-1]])
    frame = pd.DataFrame({"judge": np.tile(pairs.ravel(), 2), "case": np.arange(240) // 2, "rating": ratings.ravel()})
    frame.to_csv(tmp_path / "pairs.csv", index=False)
    result = Script(tmp_path).run('load "pairs.csv"; judges rating by judge of case; agree')
    between, within = 2 * ratings.mean(1).var(ddof=1), ratings.var(1, ddof=1).mean()
    assert result.extra["noise"]["sd"] == pytest.approx([0, within**0.5], abs=1e-5)
    assert result.table["estimate"][1] == pytest.approx((between - within) / (between + within), abs=1e-5)
