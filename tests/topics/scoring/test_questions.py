import pytest

from tests.support import THREE_TESTS, Script, error_of, rows, run, said, values

ONE_LINER = "base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb"


def test_the_one_line_example():
    script = Script()
    script.run(ONE_LINER)
    combined, compared = script.results
    assert list(combined.table["rule"]) == ["A", "B", "C", "vote"]
    assert "of 1,000 people, 273 test positive and 78 of those have it" in combined.verdict[0]
    assert "same figures as A" in said(combined)
    assert "independent" in said(combined)
    assert "vote wins" in compared.verdict[0]
    assert rows(compared)["vote"]["accuracy_diff"] == pytest.approx(0.084)
    assert [(row["pattern"], row["present"]) for row in compared.extra["disagree"].rows()] == [
        ("+--", pytest.approx(0.7 * 0.3 * 0.3)),
        ("-++", pytest.approx(0.3 * 0.7 * 0.7)),
    ]


def test_the_columns_come_in_the_documented_order():
    assert " ".join(run(THREE_TESTS + "combine vote").table.columns) == (
        "rule sens spec ppv npv accuracy lr_pos lr_neg youden phi loss inconclusive inconclusive_present "
        "inconclusive_absent tests_used cost scored"
    )


def test_a_strong_test_beats_the_vote():
    result = run(THREE_TESTS + "test A sens .9 spec .9; combine vote; compare ttb")
    assert rows(result)["vote"]["accuracy"] == pytest.approx(0.868)  # .9 * .91 + .1 * .49
    assert "ttb wins" in result.verdict[0]


def test_the_verdict_rests_on_loss_and_names_the_trade():
    script = THREE_TESTS + "combine any; combine all\n"
    assert "all wins" in run(script + "compare ttb").verdict[0]
    verdict = run(script + "costs miss 100 false_alarm 1; compare ttb").verdict[0]
    assert "any wins" in verdict
    assert "any is more sensitive (97.3% against 70%) and ttb more specific (70% against 34.3%)" in verdict


def test_equal_rules_tie():
    assert "tie" in run(THREE_TESTS + "compare vote tiebreak").verdict[0]


@pytest.mark.parametrize(("given", "expected"), [("A+ B+ C+", [0.21, 0.38, 0.59]), ("A+ B- C+", [0.21, 0.10, 0.21])])
def test_mcgrath_figure_2(given, expected):
    table = run(THREE_TESTS + f"posterior {given}").table
    assert list(table["posterior"].round(2)) == list(table["naive"].round(2)) == expected


def test_perfectly_correlated_tests_add_nothing():
    # McGrath, Figure 2: the posterior stays at .21.
    script = "base_rate .1; joint A B present c(.7, 0, 0, .3) absent c(.3, 0, 0, .7)\n"
    table = run(script + "posterior A+ B+").table
    assert (list(table["posterior"].round(2)), list(table["naive"].round(2))) == ([0.21, 0.21], [0.21, 0.38])
    assert rows(run(script + "patterns"), "pattern")["+-"]["posterior"] is None


def test_patterns_show_each_combinations_decision():
    found = rows(run(THREE_TESTS + "combine vote; combine all A B as both; patterns"), "pattern")
    assert list(found) == ["+++", "++-", "+-+", "+--", "-++", "-+-", "--+", "---"]
    assert (found["+-+"]["vote"], found["+-+"]["both"]) == ("positive", "negative")
    assert (found["+-+"]["present"], found["+-+"]["absent"]) == pytest.approx((0.147, 0.063))


def test_the_same_rule_on_other_tests_is_kept_beside_it():
    script = THREE_TESTS + "combine vote; combine vote A B; combine vote A B C; compare ttb\n"
    assert set(run(script).table["rule"]) == {"ttb", "vote", "vote(A,B)"}
    assert run(script + "compare vote(A, B)").table["rule"][0] == "vote(A,B)"


def test_compare_uses_only_the_tests_that_were_combined():
    assert rows(run(THREE_TESTS + "test D sens .99 spec .99; combine vote A B C; compare ttb"))["ttb"]["sens"] == 0.7


def test_bare_compare_leaves_out_rules_that_do_not_apply():
    assert {"tiebreak", "at_least"}.isdisjoint(run("base_rate .1; test A B sens .7 spec .7; compare").table["rule"])


def test_an_own_rule_stops_early_and_can_be_inconclusive():
    script = "base_rate .1; test A B C sens .9 spec .8 cost 10; costs miss 5 false_alarm 2\n"
    row = rows(run(script + "rule who = if (!A) negative else if (B & C) positive else inconclusive; combine who"))[
        "who"
    ]
    open_present, open_absent = 0.9 - 0.9**3, 0.2 - 0.2**3
    used = 1 + (0.1 * 0.9 + 0.9 * 0.2) + (0.1 * 0.9**2 + 0.9 * 0.2**2)
    loss = 0.1 * 0.1 * 5 + 0.9 * 0.2**3 * 2 + (0.1 * open_present + 0.9 * open_absent) * 2
    assert [
        row[name] for name in ("sens", "inconclusive_present", "inconclusive_absent", "tests_used", "cost", "loss")
    ] == (pytest.approx([0.9**3 / (0.9**3 + 0.1), open_present, open_absent, used, used * 10, loss]))


@pytest.mark.parametrize(
    "definition", ["A + B + C >= 2", "A & (B | C) | !A & B & C", "if (A == B) A else C", "both | C & (A | B)"]
)
def test_other_ways_to_write_the_vote(definition):
    found = rows(run(THREE_TESTS + f"rule both = A & B; rule r = {definition}; compare vote r"))
    assert (found["r"]["sens_diff"], found["r"]["spec_diff"]) == (0, 0)


def test_reading_a_test_twice_on_one_path_gets_a_note():
    script = Script()
    script.run(THREE_TESTS + "rule fine = if (A) B else B & C")
    assert "twice" not in script.remarks
    script.run("rule again = A & B & A")
    assert "A twice" in script.remarks


def test_redeclaring_replaces_and_combinations_follow():
    script = THREE_TESTS + "rule r = A; combine r; rule r = A & B; test B sens .5 spec .5; compare A"
    assert rows(run(script))["r"]["sens"] == pytest.approx(0.35)


def test_a_kept_result_is_quiet():
    script = Script()
    script.run(THREE_TESTS + "r <- combine vote")
    assert script.shown == []
    assert values(THREE_TESTS + "r <- combine vote; r$ppv[4]") == [pytest.approx(0.287390, abs=1e-6)]


@pytest.mark.parametrize(
    "failing", ["combine at_least(9) A B C", "combine vote A B Cc", "test B C sens .5 spec 70", "x <- y"]
)
def test_a_failed_statement_changes_nothing(failing):
    script = Script()
    script.run("base_rate .1; test A sens .7 spec .7")
    before = script.session.state
    with pytest.raises(Exception, match=r"\w"):
        script.run(failing)
    assert script.session.state is before


def test_source_is_relative_to_its_script_and_undone_on_failure(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/outer.dcs").write_text('source "inner.dcs"')
    (tmp_path / "sub/inner.dcs").write_text("x <- 5")
    (tmp_path / "bad.dcs").write_text("x <- 6\nnope + 1")
    (tmp_path / "loop.dcs").write_text('source "loop.dcs"')
    script = Script(tmp_path)
    script.run('source "sub/outer.dcs"')
    with pytest.raises(Exception, match=r"bad\.dcs:2:1"):
        script.run('source "bad.dcs"')
    assert script.run("x").table["value"][0] == 5
    assert "itself" in error_of('source "loop.dcs"', folder=tmp_path).message


def test_sources_nest_to_the_limit_and_no_deeper(tmp_path):
    for depth in range(101):
        (tmp_path / f"{depth}.dcs").write_text(f'source "{depth + 1}.dcs"' if depth < 100 else "7")
    assert values('source "1.dcs"', folder=tmp_path) == [7]
    assert "limit of 100" in error_of('source "0.dcs"', folder=tmp_path).message


def test_reset_forgets_everything():
    assert "No tests" in error_of(THREE_TESTS + "reset; combine vote").message
