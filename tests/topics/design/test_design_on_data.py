"""Designs from cases: their cut-offs, missing results, and what is claimed for unseen cases."""

import numpy as np
import pytest

from decidelang.accuracy.design import listing
from tests.support import Script, error_of, noted, rows, run, said


def markers(seed, cases=400):
    """Simulated: three equally good markers, which do better together at moderate cut-offs than at extreme ones."""
    rng = np.random.default_rng(seed)
    ill = rng.random(cases) < 0.4
    return {"ill": ill, **{name: rng.normal(1.2 * ill).round(1) for name in "xyz"}}


def others_like(cases, sign=1):
    """Other people, whose markers lie on the same side of every cut-off that these could be given."""
    rng = np.random.default_rng(0)
    return {name: own if name == "ill" else own + sign * rng.uniform(0, 0.01, len(own)) for name, own in cases.items()}


def with_gaps(present, absent):
    """A test that is right in 95 of 100 cases a group, and has no result in some further ones."""
    results = ["1"] * 95 + ["0"] * 5 + [""] * present + ["0"] * 95 + ["1"] * 5 + [""] * absent
    return {"ill": [1] * (100 + present) + [0] * (100 + absent), "A": results}


@pytest.mark.parametrize("asked", ["costs miss 12 false_alarm 1; design", "design sens .97 spec .25"])
def test_a_design_with_its_own_cut_offs_pastes_back_and_agrees_with_a_count(saved, asked):
    unseen, session = markers(2), Script()
    designed = session.run(
        f"load {saved(**markers(1))}; outcome ill; test x y z cut best cost .001; validate {saved(**unseen)}; {asked}"
    )
    assert designed.blocks[-1].startswith("test ")
    cuts, called = rows(designed.extra["cutoffs"], "test"), np.zeros(400, dtype=bool)
    for exit in designed.extra["exits"].rows():
        steps = [(unseen[step[0]] >= cuts[step[0]]["cutoff"]) == (step[1] == "+") for step in exit["path"].split()]
        called |= np.all(steps, axis=0) & (exit["decision"] == "positive")
    assert designed.table["sens"][0] == pytest.approx(called[unseen["ill"]].mean())
    assert designed.table["spec"][0] == pytest.approx(1 - called[~unseen["ill"]].mean())

    compared = session.run("compare ttb")
    assert rows(compared)["design"]["loss"] == designed.table["loss"][0]
    assert "design has cut-offs of its own: x >=" in said(compared)
    assert not len(compared.extra["disagree"])
    assert "design" not in session.run("patterns").table

    pasted = rows(session.run(f"{designed.blocks[-1]}\ncombine design_rule"))["design_rule"]
    for name in ("sens", "spec", "cost"):
        assert pasted[name] == pytest.approx(designed.table[name][0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("demanding", [0, 1])
def test_whatever_one_cut_off_can_reach_is_reached(saved, seed, sign, demanding):
    ill, x, *_ = markers(seed).values()
    reach = np.array([[(x >= cut)[ill].mean(), (x < cut)[~ill].mean()] for cut in np.unique(x)])
    targets = np.full(2, 0.95)
    targets[1 - demanding] = reach[reach[:, demanding] >= 0.95, 1 - demanding].max()
    cases = {"ill": ill, "x": sign * x}
    script = f"load {saved(**cases)}; outcome ill; test x cut best; validate {saved(**others_like(cases, sign))}"
    row = run(f"{script}; design sens {targets[0]} spec {targets[1]}").table.rows()[0]
    assert row["meets_targets"] is True
    assert (np.array([row["sens"], row["spec"]]) >= targets - 1e-9).all()


def test_under_a_sweep_other_cut_offs_make_another_design_and_all_can_be_pasted(saved):
    cases, session = markers(5), Script()
    swept = session.run(
        f"set repeats 1; load {saved(**cases)}; outcome ill; test x cut best\n"
        "sweep s in c(.9, .96); design sens s spec .1"
    )
    assert list(swept.extra["designs"]["number"]) == [1, 2]
    lines = [note.text for note in swept.notes if note.key == "design_rule"]
    pasted = rows(session.run("\n".join([*lines, "compare design_1 design_2"])))
    assert 0.9 <= pasted["design_1"]["sens"] < 0.96 <= pasted["design_2"]["sens"]


@pytest.mark.parametrize("asked", ["costs miss 12 false_alarm 1; design", "design sens .95 spec .3"])
def test_worth_is_what_the_design_without_that_test_loses(saved, asked):
    script = f"set repeats 1 folds 4; load {saved(**markers(6))}; outcome ill; test x y z cut best cost .001; {asked}"
    whole = run(script)
    for test, row in rows(whole.extra["worth"], "test").items():
        without = run(script.replace("; design", f"; design {' '.join(sorted({*'xyz'} - {test}))}")).table.rows()[0]
        assert row.get("meets_targets") == without.get("meets_targets")
        if "costs" in asked:
            assert row["loss"] == pytest.approx(without["loss"])
    if "costs" in asked:
        assert whole.extra["frontier"]["loss"][-1] == pytest.approx(whole.table["loss"][0])


@pytest.mark.parametrize("asked", ["costs miss 12 false_alarm 1; design", "design sens .97 spec .25"])
def test_each_rule_on_the_frontier_is_scored_at_the_cut_offs_of_the_design(saved, asked):
    unseen = markers(2)
    script = f"load {saved(**markers(1))}; outcome ill; test x y z cut best cost .001; validate {saved(**unseen)}"
    designed = run(f"{script}; {asked}")
    cuts = {test: row["cutoff"] for test, row in rows(designed.extra["cutoffs"], "test").items()}
    tests = "; ".join(f"test {test} = {test} >= {cut}" for test, cut in cuts.items())
    assert len(designed.extra["frontier"]) > 1
    for row in designed.extra["frontier"].rows()[1:]:
        pasted = rows(run(f"{script}; {tests}; rule pasted = {row['design']}; combine pasted"))["pasted"]
        assert [row["sens"], row["spec"]] == pytest.approx([pasted["sens"], pasted["spec"]])


@pytest.mark.parametrize(
    ("asked", "way_out"),
    [("inconclusive .6", "`depth 2`"), ("inconclusive .1 depth 4", "`depth 3`"), ("depth 5", "`depth 3`")],
)
def test_targets_that_would_take_minutes_at_every_cut_off_are_refused(saved, asked, way_out):
    rng = np.random.default_rng(0)
    ill = rng.random(5000) < 0.4
    file = saved(ill=ill, **{name: rng.normal(0.8 * ill).round(1) for name in "uvwxyz"})
    script = f"load {file}; outcome ill; test u v w x y z cut best cost 1; design sens .9 spec .9 {asked}"
    assert way_out in error_of(script).remedy


def test_offering_dear_tests_does_not_make_the_cheapest_design_dearer(saved):
    file, second = saved(**markers(7)), saved(**others_like(markers(7)))
    script = f"load {file}; outcome ill; test x cut best cost 1; test y z cut best cost 100; validate {second}\n"
    assert run(script + "design x sens .9 spec .35").table.rows()[0]["meets_targets"] is True
    assert run(script + "design sens .9 spec .35").table["cost"][0] == 1


def test_the_cut_off_of_an_expression_can_be_pasted(saved):
    session = Script()
    learned = session.run(
        f"load {saved(**markers(8))}; outcome ill; test q = if (z > 0) x else y cut best; combine any"
    )
    assert session.run(f"test q = {learned.extra['cutoffs']['positive_when'][0]}; combine any").table["youden"][0] > 0.3


def test_a_learned_set_of_values_matches_a_second_file_in_any_letter_case(saved):
    first, second = saved(ill=[0, 1] * 10, kind=["ok", "rd"] * 10), saved(ill=[1, 0] * 8, kind=["RD", "Ok"] * 8)
    result = run(f"load {first}; outcome ill; test kind cut best; validate {second}; combine any")
    assert (result.table["accuracy"][0], result.table["inconclusive"][0]) == (1, 0)


def test_the_choice_of_cut_offs_does_not_let_noise_beat_chance(saved):
    rng, gains = np.random.default_rng(4), []
    for _ in range(12):
        file = saved(ill=np.arange(120) % 2, x=rng.normal(size=120), y=rng.normal(size=120))
        script = f"set repeats 1 folds 5; load {file}; outcome ill; test x y cut best; design sens .7 spec .5"
        gains.append(run(script).table["youden"][0])
    assert abs(np.mean(gains)) < 0.06


@pytest.mark.parametrize("listed", [True, False])
def test_with_targets_a_missing_result_counts_as_an_error_unless_it_is_excused(saved, monkeypatch, listed):
    if not listed:
        monkeypatch.setattr(listing, "MOST_DESIGNS", 0)

    def meets(present, absent, asked=""):
        cases = with_gaps(present + listed, absent)
        file, twice_as_many = saved(**cases), saved(**{name: own[::-1] * 2 for name, own in cases.items()})
        script = f"load {file}; outcome ill; test A; validate {twice_as_many}; design sens .9 spec .9 {asked}"
        return run(script).table.rows()[0]["meets_targets"]

    assert meets(4, 5)  # 95 of 105
    assert not meets(6, 0)
    assert not meets(0, 6)
    assert meets(30, 30, "inconclusive 25%")
    assert not meets(1, 0, "inconclusive 0")


def test_too_many_inconclusive_on_unseen_cases_is_falling_short(saved):
    script = f"load {saved(**with_gaps(0, 0))}; outcome ill; test A; validate {saved(**with_gaps(25, 25))}\n"
    result = run(script + "design sens .9 spec .9 inconclusive 1%")
    assert "(20% are inconclusive)" in said(result)
    assert result.table.rows()[0]["meets_targets"] is False


def test_under_a_sweep_targets_that_fail_on_unseen_cases_are_pointed_out(saved):
    worse = saved(ill=[1] * 10 + [0] * 10, A=[1] * 8 + [0] * 12)
    script = f"load {saved(**with_gaps(0, 0))}; outcome ill; test A; validate {worse}; sweep s in c(.7, .9)\n"
    result = run(script + "design sens s spec .9")
    assert "not shown to meet the targets at 1 point" in said(result)
    assert result.table.columns["meets_targets"].cells() == [True, False]  # sens is 8 of 10 there


def rare(saved, positives):
    file = saved(ill=[1, 1, 0, 0], A=[1, 1, 0, 0], B=[1, 0, 1, 0], n=[positives - 3, 3, 40, 160])
    return f"load {file} weights n; outcome ill; test A B; costs miss 100 false_alarm 10; design"


def test_folds_that_choose_other_designs_are_pointed_out(saved):
    result = run(rare(saved, 10))
    assert noted(result)["design_rule"] == "rule design_rule = A"
    assert "calls 20% of the rest otherwise" in said(result)  # A and B differ in 43 of 210 cases
    assert "unsettled" not in noted(run(rare(saved, 30)))


def test_a_test_that_min_cases_rules_out_is_named(saved):
    assert "for an exit to rest on A" in said(run(rare(saved, 9)))


def test_the_worth_of_a_test_that_only_the_folds_give_is_computed(saved):
    script = rare(saved, 10)
    whole, without = run(script), run(script + " A")
    worth = rows(whole.extra["worth"], "test")["B"]
    assert worth["given"] == 0
    assert worth["worth"] == pytest.approx(without.table["loss"][0] - whole.table["loss"][0])
    assert worth["worth"] != 0


def test_each_group_gets_a_rule_of_its_own_name(saved):
    file = saved(**with_gaps(0, 0), site=["north", "south"] * 100)
    notes = run(f"set repeats 1; load {file}; outcome ill; test A; design by site").notes
    assert [note.text for note in notes if note.code] == ["rule design_north = A", "rule design_south = A"]


def test_a_flowchart_promises_nothing_that_fails_on_new_cases(saved):
    useless = saved(ill=[1, 1, 0, 0] * 25, A=[1, 0] * 50)
    exits = run(f"load {saved(**with_gaps(0, 0))}; outcome ill; test A; validate {useless}; design").extra["exits"]
    assert exits["posterior_fitted"] == pytest.approx([0.95, 0.05])
    assert exits["posterior"] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("asked", ["design sens .9 spec .9", "sweep m in 1:2; costs miss m false_alarm 1; design"])
def test_the_alternatives_are_scored_on_new_cases_with_targets_and_along_a_sweep(saved, asked):
    second = saved(ill=[1] * 10 + [0] * 10, A=[1] * 7 + [0] * 13)
    frontier = run(f"load {saved(**with_gaps(0, 0))}; outcome ill; test A; validate {second}; {asked}").extra[
        "frontier"
    ]
    assert frontier["sens"][frontier["design"] == "A"] == pytest.approx(0.7)
    assert set(frontier["scored"]) == {"validation"}


def test_each_point_of_a_sweep_has_the_worth_that_it_has_alone(saved):
    script = f"set repeats 1 folds 4; load {saved(**markers(6))}; outcome ill; test x y cut best cost .001\n"
    swept = run(script + "sweep m in c(1, 12); costs miss m false_alarm 1; design").extra["worth"]
    alone = run(script + "costs miss 12 false_alarm 1; design").extra["worth"]
    assert swept["worth"][swept["m"] == 12] == pytest.approx(alone["worth"])


@pytest.mark.parametrize("copies", [1, 3])
def test_copies_of_a_person_do_not_make_enough_cases_for_an_exit(saved, copies):
    ill, results = [1] * 30 + [0] * 30, [1] * 8 + [0] * 52
    file = saved(who=[*range(60)] * copies, ill=ill * copies, A=results * copies)
    script = f"set repeats 1; load {file} cluster who; outcome ill; test A; design"
    assert noted(run(script))["design_rule"] == "rule design_rule = negative"
    assert noted(run(script + " min_cases 7"))["design_rule"] == "rule design_rule = A"


def test_folds_whose_short_designs_are_too_many_to_list_are_refused(saved):
    rng = np.random.default_rng(0)
    ill = rng.random(5000) < 0.5
    results = np.where(rng.random((6, 5000)) < 0.1, np.nan, rng.normal(ill * np.linspace(0.8, 1.6, 6)[:, None]) > 0.6)
    costs = "".join(f"test {name} cost {1.3**n}; " for n, name in enumerate("abcdef"))
    script = f"load {saved(ill=ill, **dict(zip('abcdef', results)))}; outcome ill; {costs}"
    assert "too many designs" in error_of(script + "design sens .9 spec .9 inconclusive .9").message
