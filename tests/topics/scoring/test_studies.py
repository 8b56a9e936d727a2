"""Rules on data, and each fault that users of other packages report."""

import numpy as np
import pytest
from scipy import stats

from tests.support import error_of, rows, run, said, unadjusted


def noisy(rng, truth, right):
    return np.where(rng.random(len(truth)) < right, truth, 1 - truth)


@pytest.mark.parametrize(
    ("yes", "no"), [(1, 0), ("TRUE", "false"), ("Yes", " no "), ("y", "N"), ("POS", "neg"), ("+", "-")]
)
def test_zero_is_never_the_positive_level(saved, yes, no):
    file = saved(y=[no] * 6 + [yes] * 4, A=[no] * 3 + [yes] * 3 + [yes] * 3 + [no])
    result = run(f"load {file}; outcome y; test A; combine any")
    assert (rows(result)["A"]["sens"], rows(result)["A"]["spec"]) == (0.75, 0.5)
    assert "Positive:" in said(result)


@pytest.mark.parametrize("coding", [(1, 2), ("ill", "well"), (-1, 1)])
def test_any_other_coding_is_an_error_that_shows_how_to_choose(saved, coding):
    error = error_of(f"load {saved(y=coding * 3)}; outcome y")
    assert all(str(value) in error.message for value in coding)
    assert "outcome y ==" in error.remedy


def test_names_and_values_match_whatever_their_case(saved):
    file = saved(**{"Group ": ["Needed", "not", "NEEDED ", "not"], "Xray": [1, 0, 0, 0]})
    assert rows(run(f'load {file}; outcome group == "needed"; test xray; combine any'))["xray"]["sens"] == 0.5
    assert '"not"' in error_of(f'load {file}; outcome group == "neded"').remedy


def test_noise_scores_at_chance(saved):
    rng, names = np.random.default_rng(0), [f"m{n}" for n in range(12)]
    youden, lows, areas = [], [], []
    for _ in range(6):
        script = f"load {saved(y=[0, 1] * 40, **{name: rng.normal(size=80) for name in names})}; outcome y\n"
        script += f"test {' '.join(names)} cut best; set repeats 2\n"
        table = run(script + "combine ttb").table
        youden, lows = [*youden, *table["youden"]], [*lows, *table["youden_low"]]
        areas += list(run(script + "roc").table["auc"])
    # Scored on the cases it was chosen on, the mean Youden index would be about .19 and the mean area .55.
    assert abs(np.mean(youden)) < 0.05
    assert np.mean(np.array(lows) > 0) < 0.04
    assert abs(np.mean(areas) - 0.5) < 0.025


@pytest.mark.parametrize(("sign", "written"), [(1, "score >= 10"), (-1, "score <= -10")])
def test_a_cut_off_on_whole_numbers_says_which_side_it_is_on(saved, sign, written):
    script = f"load {saved(y=[0] * 20 + [1] * 20, score=sign * np.repeat([8, 9, 10, 11], 10))}; outcome y\n"
    assert written in said(run(script + "test score cut best; combine any"))
    assert rows(run(script + f"test t = {written}; combine any"))["t"]["accuracy"] == 1


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("costs", ["", "costs miss 4 false_alarm 1"])
def test_the_printed_cut_off_is_as_good_as_any(saved, seed, costs):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, 60)
    x = (rng.normal(size=60) + y * (-1) ** seed).round(seed % 3)
    script = f"load {saved(y=y, x=x)}; outcome y; {costs}\n"
    learned = run(script + "test x cut best; combine any")
    printed = learned.extra["cutoffs"]["positive_when"][0]
    row = rows(run(script + f"test t = {printed}; combine any"))["t"]
    calls = [side for cut in [*x, np.inf] for side in (x >= cut, x < cut)]
    if costs:
        loss = {call.tobytes(): np.mean(4 * (y & ~call) + (call & (y == 0))) for call in calls}
        dividing = min(loss[call.tobytes()] for call in calls if 0 < call.sum() < 60 and np.cov(call, y)[0, 1] > 0)
        assert row["loss"] == pytest.approx(dividing)
        assert ("calling everyone the same" in said(learned)) == (dividing > min(loss.values()) + 1e-9)
    else:
        assert row["youden"] == pytest.approx(max(call[y == 1].mean() - call[y == 0].mean() for call in calls))


@pytest.mark.parametrize("costs", ["miss 100 false_alarm 1", "miss 1 false_alarm 100"])
def test_a_learned_cut_off_divides_the_cases_even_when_calling_everyone_the_same_is_cheaper(saved, costs):
    y, grade = [0] * 60 + [1] * 60, np.repeat([0, 1, 2, 0, 1, 2], [40, 15, 5, 5, 15, 40])
    file = saved(y=y, grade=grade, falling=-grade, word=np.array(["low", "mid", "high"])[grade])
    result = run(f"load {file}; outcome y; costs {costs}; test grade falling word cut best; combine any")
    wide, narrow = (
        ["grade >= 1", "falling <= -1", 'word %in% c("high", "mid")'],
        ["grade >= 2", "falling <= -2", 'word == "high"'],
    )
    assert list(result.extra["cutoffs"]["positive_when"]) == (wide if costs.startswith("miss 100") else narrow)


def test_letter_case_changes_no_cross_validated_figure(saved):
    rng = np.random.default_rng(0)
    y, kind = rng.integers(0, 2, 80), rng.integers(0, 3, 80)
    files = (saved(y=y, kind=np.array(words)[kind]) for words in (["fd", "ok", "rd"], ["fd", "ok", "RD"]))
    first, second = (run(f"load {file}; outcome y; test kind cut best; combine any").table for file in files)
    assert first.rows() == second.rows()


def test_equally_good_cut_offs_and_constant_markers_crash_nothing(saved):
    file = saved(y=[0, 1] * 10, x=range(20), same=[5] * 20)
    found = rows(run(f"load {file}; outcome y; test x same cut best; combine vote"))
    assert found["x"]["n"] == 20
    assert found["same"]["youden"] == 0


def test_cut_best_on_text_picks_a_set_of_values(saved):
    file = saved(y=[1] * 12 + [0] * 12, kind=["a", "c"] * 6 + ["b", "d"] * 6)
    result = run(f"load {file}; outcome y; test kind cut best; combine any")
    assert 'kind %in% c("a", "c")' in said(result)
    assert rows(result)["kind"]["accuracy"] == 1


def test_leave_one_out_equals_refitting_by_hand(saved):
    rng = np.random.default_rng(3)
    y = rng.integers(0, 2, 40)
    tests = np.column_stack([noisy(rng, y, 0.72) for _ in range(3)])
    calls = []
    for case in range(40):
        rest = np.arange(40) != case
        phis = np.array([np.corrcoef(column[rest], y[rest])[0, 1] for column in tests.T])
        calls.append(tests[case, np.argmax(phis >= phis.max() - 1e-9)])
    file = saved(y=y, **dict(zip("ABC", tests.T)))
    row = rows(run(f"load {file}; outcome y; test A B C; set folds 40; combine ttb"))["ttb"]
    assert (row["tp"], row["fp"]) == (np.sum(calls & y), np.sum(calls & (1 - y)))


def test_intervals_survive_empty_cells(saved):
    row = rows(run(f"load {saved(y=[1] * 10 + [0] * 20, A=[1] * 10 + [0] * 20)}; outcome y; test A; combine any"))["A"]
    z2 = 1.959963984540054**2
    assert (row["sens_low"], row["sens_high"]) == (pytest.approx(10 / (10 + z2)), 1)
    assert row["lr_pos"] == row["lr_pos_high"] == np.inf
    assert 1 < row["lr_pos_low"] < 20
    assert row["lr_neg"] == row["lr_neg_low"] == 0 < row["lr_neg_high"] < 1


def test_a_perfect_marker_still_has_an_interval(saved):
    (row,) = run(f"load {saved(y=[0] * 5 + [1] * 5, x=range(10))}; outcome y; roc x").table.rows()
    assert row["auc"] == row["auc_high"] == 1
    assert 0.5 < row["auc_low"] < 0.9


def test_three_positive_cases_run_every_rule(saved):
    rng = np.random.default_rng(1)
    y = np.array([1] * 3 + [0] * 57)
    file = saved(y=y, A=noisy(rng, y, 0.8), B=noisy(rng, y, 0.8), x=rng.normal(size=60) + y)
    table = run(f"load {file}; outcome y; test A B; test x cut best; compare").table
    assert list(table["tp"] + table["fn"]) == pytest.approx([3] * 11)
    assert (table["sens_high"] - table["sens_low"] > 0.5).all()


def test_a_mostly_missing_test_does_not_look_best(saved):
    rng = np.random.default_rng(2)
    y = rng.integers(0, 2, 400)
    file = saved(y=y, rare=np.where(np.arange(400) % 10, np.nan, y), usual=noisy(rng, y, 0.8))
    script = f"load {file}; outcome y; test rare usual\n"
    combined = run(script + "combine ttb")
    assert (rows(combined)["rare"]["inconclusive"], rows(combined)["rare"]["loss"]) == pytest.approx((0.9, 0.9))
    assert "follow usual" in said(combined)
    assert run(script + "costs inconclusive 1; compare rare usual").verdict[0].startswith("usual wins")


@pytest.mark.parametrize("definition", ["A", 'A = A == "pos"', 'A = A != "neg"', 'A = A %in% c("pos")', "A cut best"])
def test_an_indeterminate_result_is_never_a_negative(saved, definition):
    file = saved(y=[1, 1, 1, 1, 0, 0] * 4, A=["pos", "pos", "Indeterminate", "", "neg", "equivocal"] * 4)
    row = rows(run(f"load {file}; outcome y; test {definition}; combine any"))["A"]
    assert (row["fn"], row["fp"], row["tn"], row["inconclusive"]) == (0, 0, 4, 0.5)


def test_what_each_rule_does_with_a_gap(saved):
    patterns = ["+++"] * 30 + ["+-+", "++-"] * 4 + ["---"] * 30 + ["-+-", "--+"] * 4 + ["?++", "?+-", "?--", "???"]
    y = [1] * 38 + [0] * 38 + [1, 1, 0, 0]
    columns = {name: [p[n].replace("?", "") for p in patterns] for n, name in enumerate("ABC")}
    rules = ("vote", "any", "all", "tiebreak", "ttb", "bayes", "own")
    script = f"load {saved(y=y, **columns)}; outcome y; test A B C; rule own = if (A) B else B\n"
    found = rows(run(script + "".join(f"combine {rule}; " for rule in rules) + "patterns"), "pattern")
    letters = {p: "".join(found[p][rule][0] for rule in rules) for p in ("?++", "?+-", "?--", "???")}
    assert letters["?++"] == "ppipppp"
    assert letters["?+-"][:4] == "ipni"
    assert letters["?--"] == "ninnnnn"
    assert letters["???"] == "iiiiiii"


def test_a_stated_base_rate_corrects_a_case_control_sample(saved):
    file = saved(y=[1] * 50 + [0] * 50, A=[1] * 45 + [0] * 5 + [1] * 10 + [0] * 40)
    script = f"load {file}; outcome y; test A; base_rate .01\n"
    row = rows(run(script + "combine any"))["A"]
    assert row["ppv"] == pytest.approx(0.009 / (0.009 + 0.198))
    assert row["ppv_high"] == pytest.approx(1 / (1 + 99 / row["lr_pos_high"]))
    assert rows(run(script + "combine bayes"))["bayes"]["sens"] == 0
    assert run(script + "posterior A+").table["posterior"][0] == pytest.approx(row["ppv"])


def test_rows_with_no_outcome_are_left_out_and_counted(saved):
    result = run(f"load {saved(y=[1, 0, None, 1, 0, None], A=[1, 0, 1, 0, 1, 0])}; outcome y; test A; combine any")
    assert rows(result)["A"]["n"] == 4
    assert "2 rows with no outcome" in said(result)


def test_counts_equal_the_rows_they_stand_for(saved):
    table = {"y": [1, 1, 1, 1, 0, 0, 0, 0], "A": [1, 1, 0, 0] * 2, "B": [1, 0] * 4}
    n = [40, 9, 12, 5, 3, 10, 8, 50]
    query = "; outcome y; test A B; compare"
    from_rows = run(f"load {saved(**{name: np.repeat(cells, n) for name, cells in table.items()})}" + query)
    assert run(f"load {saved(**table, n=n)} weights n" + query).table.rows() == from_rows.table.rows()
    assert (
        run(f"joint A B present c{tuple(n[:4])} absent c{tuple(n[4:])}; compare").table.rows() == from_rows.table.rows()
    )


@pytest.fixture
def partly_checked(saved):
    """All 100 positives are checked (80 are ill), but only 90 of the 900 negatives (2 are ill)."""
    return saved(A=[1, 1, 0, 0, 0], y=[1, 0, 1, 0, None], n=[80, 20, 2, 88, 810], w=[1, 1, 10, 10, None])


def test_checking_mainly_positives_makes_the_biased_figures_missing(partly_checked):
    result = run(f"load {partly_checked} weights n; outcome y; test A; combine any")
    row = rows(result)["A"]
    assert [row[name] for name in ("sens", "spec", "accuracy", "lr_pos", "loss")] == [None] * 5
    assert (row["ppv"], row["npv"]) == pytest.approx((0.8, 88 / 90))
    assert "sampling" in said(result)


def test_sampling_weights_restore_them_with_wider_intervals(partly_checked):
    row = rows(run(f"load {partly_checked} weights n sampling w; outcome y; test A; combine any"))["A"]
    assert (row["sens"], row["spec"]) == pytest.approx((80 / 100, 880 / 900))
    assert row["sens_low"] < 0.6  # the 20 missed cases rest on 2 that were seen


def test_a_test_run_only_after_a_positive(saved):
    file = saved(A=[1, 1, 1, 1, 0, 0], B=[1, 0, 1, 0, None, None], y=[1, 1, 0, 0, 1, 0], n=[45, 5, 4, 36, 10, 200])
    script = f"load {file} weights n; outcome y; test A B\n"
    found = rows(run(script + "combine all"))
    assert [found["B among A+"][name] for name in ("sens", "spec", "n", "inconclusive")] == pytest.approx(
        [0.9, 0.9, 90, 0]
    )
    assert (found["all"]["sens"], found["all"]["inconclusive"]) == (0.75, 0)
    assert "only after A+" in error_of(script + "combine logistic").message


def test_a_small_difference_is_not_called():
    result = run("joint A B present c(40, 6, 3, 10) absent c(5, 4, 6, 45); compare B A")
    assert rows(result)["A"]["loss_diff"] < 0
    assert "no clear difference" in result.verdict[0]


def test_the_verdict_allows_for_many_comparisons():
    script = "joint A B present c(40, 9, 2, 10) absent c(5, 3, 7, 45); rule copy = B\n"
    assert run(script + "compare B A").verdict[0].startswith("A wins")  # 16 against 5: p = .027
    assert "allowing for 3 comparisons" in run(script + "compare B A copy any all").verdict[0]


def test_separately_published_tests_get_intervals_but_no_p_value():
    script = "base_rate .1; test A tp 90 fp 20 fn 10 tn 80; test B tp 40 fp 5 fn 10 tn 45; compare ttb all"
    table = run(script).table
    row = rows(table)["all"]
    half = 1.96 * 0.72 * np.sqrt(0.1 / 90 + 0.2 / 40)  # delta method for .9 * .8
    assert (row["sens_low"], row["sens_high"]) == pytest.approx((0.72 - half, 0.72 + half), abs=0.025)
    assert "p_value" not in table


def test_by_equals_where_for_each_group():
    script = 'load "data/clinic.csv"; outcome ill; test rapid scan; test marker cut best; compare ttb vote '
    grouped = unadjusted(run(script + "by sex"))
    assert grouped == [
        {"sex": sex, **row} for sex in ("female", "male") for row in unadjusted(run(script + f'where (sex == "{sex}")'))
    ]


def test_a_group_that_cannot_be_scored_is_reported_and_the_rest_stand(saved):
    result = run(
        f"load {saved(y=[1, 0, None, None], A=[1, 0, 1, 0], site=list('aabb'))}; outcome y; test A; combine any by site"
    )
    assert set(result.table["site"]) == {"a"}
    assert "No answer for site = b" in said(result)


@pytest.mark.parametrize("validate_first", [True, False])
def test_validation_takes_cut_offs_and_summaries_from_the_first_file(saved, validate_first):
    first, second = saved(y=[0, 0, 1, 1], x=[1, 2, 3, 4]), saved(Y=[0, 0, 1, 1], X=[3, 4, 5, 6])
    declared = "outcome y; derive centred = x - mean(x); test a = centred > 0; test b = x > median(x); test x cut best"
    steps = [f"validate {second}", declared][:: 1 if validate_first else -1]
    found = rows(run(f"load {first}; {'; '.join(steps)}; combine vote"))
    assert [(row["sens"], row["spec"], row["scored"]) for row in found.values()] == [(1, 0, "validation")] * 4


def test_new_data_drop_the_tests_of_the_old(saved):
    file = saved(y=[0, 1], A=[0, 1])
    assert "No tests" in error_of(f"load {file}; outcome y; test A; combine any; load {file}; compare").message


def test_an_unstable_rule_has_a_wider_interval_than_its_cases_alone_would_give():
    # Two tests that tie: each fold picks the one that does worse on the held-out cases, so the estimate is too low.
    row = rows(run("joint A B present c(50, 25, 25, 0) absent c(0, 25, 25, 50); combine ttb"))["ttb"]
    plain = stats.binomtest(round(row["tp"] + row["tn"]), 200).proportion_ci(method="wilson")
    assert row["accuracy_low"] <= plain.low
    assert row["accuracy"] < 0.72 and row["accuracy_high"] > max(0.75, plain.high + 0.02)
