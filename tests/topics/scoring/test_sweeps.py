import pytest

from tests.support import THREE_TESTS, error_of, noted, run, said, unadjusted

CLINIC = 'load "data/clinic.csv"; outcome ill; test rapid scan; test marker cut best\n'


@pytest.mark.parametrize(
    ("script", "points"),
    [
        (THREE_TESTS + "test A sens s spec (1.5 - s); compare", (0.6, 0.75, 0.9)),
        (THREE_TESTS + "u <- s^2; test A sens u spec max(s, .7); posterior A+ B-", (0.6, 0.9)),
        (THREE_TESTS + "costs miss s; test B cost s; combine bayes; patterns", (1, 20)),
        (THREE_TESTS + "combine at_least(s) as r", (1, 2, 3)),
        (THREE_TESTS + "x <- c(.6, .9); test A sens x[s] spec .8; combine vote", (1, 2)),
        (THREE_TESTS + "test D tp 30 fp 5 fn 10 tn 50; base_rate s; compare ttb all", (0.1, 0.4)),
        (CLINIC + "test high = score >= s; combine vote", (8, 11)),
        (CLINIC + "costs miss 3; base_rate s; compare ttb logistic", (0.05, 0.5)),
    ],
)
def test_a_sweep_equals_its_points_run_singly(script, points):
    swept = unadjusted(run(f"sweep s in c{points}\n{script}"))
    singly = [{"s": s, **row} for s in points for row in unadjusted(run(f"s <- {s}\n{script}"))]
    for row, alone in zip(swept, singly, strict=True):
        from_common_draws = [name for name in row if name.startswith("loss_complete_")]
        assert [row.pop(name) for name in from_common_draws] == pytest.approx(
            [alone.pop(name) for name in from_common_draws], abs=0.005
        )
        assert row == pytest.approx(alone, abs=1e-12)


def test_axes_cross():
    table = run("sweep s in c(.6, .9); base_rate c(.1, .2, .5); test A sens s spec s; posterior A+").table
    assert list(zip(table["s"], table["base_rate"])) == [(s, b) for s in (0.6, 0.9) for b in (0.1, 0.2, 0.5)]
    assert table["posterior"][-1] == pytest.approx(0.9)


def test_sweeping_again_moves_what_uses_the_axis():
    script = "base_rate .1; sweep s in c(.6, .7); test A sens s spec .9; sweep s in c(.8, .9, 1); combine any"
    assert list(run(script).table["sens"][::2]) == pytest.approx([0.8, 0.9, 1])


def test_an_axis_named_like_a_figure_keeps_both():
    table = run("base_rate .1; sweep cost in c(1, 2); test A B sens .7 spec .7 cost cost; combine vote").table
    assert (table["cost_value"][-1], table["cost"][-1]) == (2, 4)


@pytest.mark.parametrize(
    ("query", "column"), [("compare", "sens"), ("posterior A+", "posterior"), ("patterns", "present")]
)
def test_impossible_points_give_missing_rows_and_a_note(query, column):
    result = run(THREE_TESTS + f"sweep s in c(.9, 1.1, .8); test A sens s spec .7; {query}")
    assert {row["s"] for row in result.table.rows() if row[column] is None} == {1.1}
    assert "impossible at 1 of the 3 points" in said(result)


def test_compare_finds_where_the_winner_changes():
    # The vote's accuracy is .49 + .42 s, which equals s at .49 / .58.
    result = run(THREE_TESTS + "sweep s in seq(.7, .95, by = .01); test A sens s spec s; compare ttb vote")
    (change,) = result.extra["changes"].rows()
    assert (change["from"], change["to"], change["after"], change["before"]) == ("vote", "ttb", 0.84, 0.85)
    assert change["crossing"] == pytest.approx(0.49 / 0.58)
    assert "0.8448" in result.verdict[0]


def test_a_coarse_sweep_finds_the_same_crossing():
    script = "sweep s in c(.6, .9); test A sens s spec s; compare ttb vote"
    (change,) = run(THREE_TESTS + script).extra["changes"].rows()
    assert (change["after"], change["before"], change["crossing"]) == pytest.approx((0.6, 0.9, 0.49 / 0.58))


def test_a_rule_that_wins_only_between_the_points_is_found():
    # One more positive of three is worth asking for until the odds are 3 to 7, and one fewer from 7 to 3.
    changes = run(THREE_TESTS + "base_rate c(.1, .9); compare vote all any").extra["changes"]
    assert list(changes["to"]) == ["vote", "any"]
    assert changes["crossing"] == pytest.approx([0.3, 0.7])


def test_a_tie_that_begins_between_the_points_is_not_put_at_one():
    # `optimal` is `all` up to a base rate of .3, the vote up to .7, and `any` from there.
    changes = run(THREE_TESTS + "base_rate c(.1, .5, .9); compare optimal vote").extra["changes"]
    assert list(changes["to"]) == ["optimal & vote", "optimal"]
    assert changes["crossing"] == pytest.approx([0.3, 0.7], abs=1e-4)


def test_no_value_is_made_up_between_whole_numbers():
    result = run(THREE_TESTS + "sweep k in c(1, 3); compare vote at_least(k)")
    assert "somewhere between 1 and 3" in said(result)


def test_across_worlds_a_sweep_says_where_the_least_mean_loss_changes_hands():
    result = run("simulate worlds draws 500; sweep k in c(1, 20); costs miss k false_alarm 1; compare ttb any")
    loss = [row["mean"] for row in result.table.rows() if row["statistic"] == "loss" and row["rule"] in ("ttb", "any")]
    assert loss[0] < loss[1]
    assert loss[2] > loss[3]
    assert "ttb wins at the lowest k; any wins from somewhere between 1 and 20" in said(result)


def test_a_tie_on_a_grid_point_is_the_crossing():
    # `any` and `all` of equal tests mirror each other, so they tie at a base rate of one half.
    (change,) = run(THREE_TESTS + "base_rate c(.3, .5, .7); compare any all").extra["changes"].rows()
    assert (change["from"], change["to"], change["crossing"]) == ("all", "any", 0.5)


def test_a_sweep_past_the_limit_is_refused():
    names = " ".join(f"T{n}" for n in range(16))
    script = f"base_rate .1; sweep s in seq(.5, .9, length.out = 2000); test {names} sens s spec s; combine vote"
    assert "limit" in error_of(script).message


@pytest.mark.parametrize(("each", "limit"), [(7000, "limit of 1,000,000."), (1000, "limit of 4,000,000 rows")])
def test_a_table_too_long_to_hold_is_refused_before_it_is_made(each, limit):
    axes = "".join(f"sweep {axis} in seq(.5, .9, length.out = {each})\n" for axis in "ab")
    assert limit in error_of(f"{axes}{THREE_TESTS}test A sens a spec b; compare").message


def test_a_cut_off_on_data_can_be_swept_through_many_points():
    result = run(CLINIC + "sweep s in seq(5, 15, length.out = 60); test high = score >= s; posterior high+")
    assert len(result.table) == 60


def test_a_swept_cost_has_no_bearing_on_a_number():
    script = 'load "data/students.csv"; set repeats 1; criterion grade; {}; formula regression exam school'
    swept, plain = (run(script.format(costs)) for costs in ("sweep k in c(1, 3); costs miss k", "costs miss 2"))
    assert swept.table.rows() == plain.table.rows()


FAILS_WHEN_MISSES_ARE_DEAR = """
from decidelang import hookimpl, rule
@rule
def fussy(train, costs):
    assert costs.miss < 2
    return lambda patterns: patterns[:, 1]
@hookimpl
def decidelang_rules():
    return [fussy]
"""


def test_an_unasked_rule_that_fails_at_a_later_point_on_data_is_left_out(tmp_path):
    (plugin := tmp_path / "fussy.py").write_text(FAILS_WHEN_MISSES_ARE_DEAR)
    script = CLINIC + "set repeats 1; sweep k in c(1, 3); costs miss k; compare"
    result, without = run(script, plugins=[plugin]), run(script)
    assert "`fussy`" in noted(result)["rule_left_out"]
    assert result.table.rows() == without.table.rows()
    assert result.verdict == without.verdict
    assert "`fussy`" in error_of(f"{script} ttb fussy", plugins=[plugin]).message
