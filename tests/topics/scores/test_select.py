from itertools import product

import numpy as np
import pytest
from scipy import stats

from tests.support import error_of, noted, rows, run

MATRIX = np.array([[1, 0.4, 0.1, 0.5], [0.4, 1, 0.2, 0.35], [0.1, 0.2, 1, 0.2], [0.5, 0.35, 0.2, 1]])
GAPS, COSTS = np.array([0.9, 0.3, 0.1]), np.array([5, 20, 100])
THREE = """base_rate .4
test a validity .5 gap .9 cost 5; test b validity .35 gap .3 cost 20; test c validity .2 gap .1 cost 100
correlate a b scores .4; correlate a c scores .1; correlate b c overall .2
"""


def rankings(scores):
    slopes, ordered = np.linalg.solve(MATRIX[:3, :3], MATRIX[3, :3]), np.sort(scores)
    ways = {"equal": scores.sum(1), "regression": scores @ slopes, "hurdles": ordered[:, 0], "vote": ordered[:, 1]}
    return dict(zip("abc", scores.T)) | ways


def test_taylor_and_russell():
    # From scipy's bivariate normal; their table has .78.
    assert run("base_rate .5; test A validity .5; select 20%").table["ppv"] == pytest.approx([0.7821], abs=5e-5)


def test_four_predictors_of_performance(real_file):
    # From scipy, and the last two by 20 million draws.
    tests = zip(("ability", "interview", "conscientiousness", "biodata"), (0.3, 0.3, 0.18, 0.28), (1, 0.23, 0.09, 0.33))
    declared = "; ".join(f"test {name} validity {validity} gap {gap}" for name, validity, gap in tests)
    found = rows(
        run(f'base_rate .5; {declared}; correlate "{real_file("data/scores_selection.csv")}"; select 20% minority 20%')
    )
    expected = {
        "ability": (0.6682, 0.4199, 0.183),
        "equal": (0.7351, 0.5847, 0.358),
        "regression": (0.7446, 0.608, 0.296),
    }
    for rule, figures in (expected | {"hurdles": (0.704, 0.505), "vote": (0.714, 0.532)}).items():
        assert [found[rule][name] for name in ("ppv", "mean_z", "impact_ratio")[: len(figures)]] == pytest.approx(
            figures, abs=5e-4
        )


def test_every_row_agrees_with_plain_simulation():
    found = rows(run(THREE + "select 30% worth 1000 minority 25%"))
    people = np.random.default_rng(1).multivariate_normal(np.zeros(4), MATRIX, 1_000_000)
    scores, performance, minority = people[:, :3], people[:, 3], np.arange(len(people)) % 4 == 0
    mixed, success = rankings(scores - np.outer(minority, GAPS)), performance > stats.norm.isf(0.4)
    for rule, score in rankings(scores).items():
        taken, hired = score > (cut := np.quantile(score, 0.7)), mixed[rule] > np.quantile(mixed[rule], 0.7)
        figures = success[taken].mean(), taken[success].mean(), 1 - taken[~success].mean(), performance[taken].mean()
        assert [found[rule][name] for name in ("ppv", "sens", "spec", "mean_z")] == pytest.approx(figures, abs=0.004)
        assert found[rule]["impact_ratio"] == pytest.approx(hired[minority].mean() / hired[~minority].mean(), abs=0.008)
        if rule == "hurdles":
            cost = COSTS[0] + np.cumprod(scores[:, :2] > cut, axis=1).mean(0) @ COSTS[1:]
            assert found[rule]["cost"] == pytest.approx(cost, rel=0.003)
            assert found[rule]["utility"] == pytest.approx(1000 * figures[3] - cost / 0.3, abs=4)
    assert rows(run(THREE + "select 30% c b a"))["hurdles"]["cost"] > 100


def test_the_frontier_is_that_of_a_search_over_weights():
    weights = np.array([w for w in product(range(201), repeat=2) if sum(w) <= 200]) / 200
    weights = np.column_stack([weights, 1 - weights.sum(1)])
    weights /= np.sqrt((weights @ MATRIX[:3, :3] * weights).sum(1))[:, None]
    frontier = run(THREE + "select 30% minority 25%").extra["frontier"]
    assert 0.8 in frontier["impact_ratio"]
    for row in frontier.rows():
        others = 0.3 / (0.75 + 0.25 * row["impact_ratio"])
        gap = stats.norm.ppf(others) - stats.norm.ppf(others * row["impact_ratio"])
        assert row["validity"] == pytest.approx(
            (weights @ MATRIX[3, :3])[weights @ GAPS <= gap + 1e-6].max(), abs=0.003
        )


def test_a_negative_validity_is_turned_round():
    turned = THREE + "test c validity (-.2) gap (-.1); correlate a c scores (-.1); correlate b c scores (-.2)\n"
    result, plain = (run(script + "select 30% minority 25%") for script in (turned, THREE))
    for name in ("ppv", "impact_ratio"):
        assert result.table[name] == pytest.approx(plain.table[name])
    assert "turned" in noted(result)


def test_a_sweep_gives_each_points_answer():
    table = run(
        "sweep r in c(-.9, .3); sweep s in c(.1, .5); test A B validity .4; correlate A B scores r; select s"
    ).table
    equal = table.take(table["rule"] == "equal")
    assert equal["mean_z"] == pytest.approx(0.8 / 2.6**0.5 * stats.norm.pdf(stats.norm.ppf([0.1, 0.5])) / [0.1, 0.5])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("test A validity .3; select 20% minority 20%", "`gap` of `A`"),
        ("test A sens .8 spec .8; select 20%", "validity of `A`"),
        ("test A validity .3; select 20", "cannot be 20"),
        ("test A validity .3; select A", "share of applicants"),
        ("test A B validity .8; correlate A B scores 0; select 20%", "A, B and the outcome"),
    ],
)
def test_what_cannot_be_answered_is_refused(script, cause):
    assert cause in error_of(script).message


def test_on_a_second_file_the_best_share_is_counted(saved):
    first, second = np.random.default_rng(2).multivariate_normal(np.zeros(4), MATRIX, (2, 500))
    files = [saved(**dict(zip("abcy", (people * [1, 10, -3, 5]).T))) for people in (first, second)]
    found = rows(run(f"load {files[0]}; criterion y; validate {files[1]}; base_rate .4; select 30% a b c"))
    standard, y = (second[:, :3] - first[:, :3].mean(0)) / first[:, :3].std(0), stats.zscore(second[:, 3])
    slopes = np.linalg.lstsq(np.column_stack([first[:, :3], np.ones(500)]), first[:, 3])[0][:3]
    for rule, score in (rankings(standard) | {"regression": second[:, :3] @ slopes}).items():
        taken = np.argsort(-score)[:150]
        assert found[rule]["mean_z"] == pytest.approx(y[taken].mean())
        assert found[rule]["ppv"] == pytest.approx((y[taken] > np.quantile(y, 0.6)).mean())


def test_on_data_noise_gains_nothing(saved):
    rng = np.random.default_rng(4)
    noise = {f"x{n}": rng.normal(size=120) for n in range(20)}
    result = run(f"load {saved(y=rng.random(120) < 0.5, **noise)}; outcome y; select 25% x0 to x19")
    assert not result.claims["clear"].any()
    assert rows(result)["regression"]["ppv"] < 0.65


def test_on_data_ties_are_divided_at_a_stated_base_rate(saved):
    file = saved(y=[1, 1, 0, 0], x=[1, 0, 1, 0], n=[80, 20, 30, 70])
    row = rows(run(f"load {file} weights n; outcome y; base_rate .2; select 10% x"))["x"]
    assert row["ppv"] == pytest.approx(0.16 / (0.16 + 0.24))


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_on_data_twenty_of_twenty_have_wilsons_interval(saved, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=100)
    row = rows(run(f"load {saved(x=x, y=x + 0.6 * rng.normal(size=100) > 0)}; outcome y; select 20% x"))["x"]
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert [row["ppv"], row["ppv_low"], row["ppv_high"]] == pytest.approx([1, wilson.low, 1])


def test_on_data_a_swept_cost_of_errors_moves_nothing(saved):
    file = saved(y=[1, 1, 0, 0], x=[1, 0, 1, 0], n=[80, 20, 30, 70])
    result = run(f"load {file} weights n; outcome y; sweep k in c(1, 3); costs miss k; select 10% x")
    assert result.table["ppv"] == pytest.approx([80 / (80 + 30)])
    assert "unused_axis" in noted(result)


def test_the_verdict_gives_the_frontier_at_four_fifths():
    result = run(THREE + "select 30% minority 20%")
    assert f"{rows(result.extra['frontier'], 'impact_ratio')[0.8]['ppv']:.1%}" in result.verdict[-1]


def test_a_negative_weight_is_told():
    result = run("test a validity .5; test b validity .1; correlate a b scores .6; select 20%")
    assert result.extra["weights"]["weight"][1] == pytest.approx((0.1 - 0.6 * 0.5) / (1 - 0.6**2))
    assert "negative_weight" in noted(result)


def test_on_data_a_sweep_is_limited_by_the_cases_to_rank(saved):
    file = saved(**dict(zip("abcy", np.random.default_rng(1).normal(size=(4, 5000)))))
    assert "limit" in error_of(f"load {file}; criterion y; sweep s in seq(.1, .9, .001); select s a b c").message


def test_on_data_a_limit_is_for_all_the_groups_together(saved):
    a, b, y = np.random.default_rng(1).normal(size=(3, 1000))
    load = f"load {saved(a=a, b=b, y=y, site=np.arange(1000) % 20)}; criterion y; "
    assert (
        "100 sweep points"
        in error_of(load + "set repeats 20; sweep s in seq(.201, .3, .001); select s a b by site").message
    )
    swept = load + "outcome (y > 0); sweep s in seq(.2, .3, .001); "
    assert "past the limit of 100" in error_of(swept + "test t = a > s; roc t by site").message


def test_on_data_a_long_sweep_of_the_share_taken_is_shown_in_part(saved):
    a, y = np.random.default_rng(1).normal(size=(2, 100))
    result = run(f"load {saved(a=a, y=y)}; criterion y; set repeats 1; sweep s in seq(.2, .5, .01); select s a")
    assert len(result.table) == 31 and [len(view.table) for view in result.shown] == [9]
