import docx
import numpy as np
import pytest
from pytest import approx

from decidelang.render.pictures import picture_names, picture_of, picture_text
from tests.support import THREE_TESTS, Script, error_of, noted, rows, run

CLINIC = 'load "data/clinic.csv"; outcome ill; test rapid scan\n'
ENDS = ("", "_low", "_high")


@pytest.fixture
def study(saved):
    """Counts of 165 people, of whom 7 are children and 2 of unknown age."""
    cells = [("pos", "yes", 40), ("pos", "no", 10), ("pos", "", 3), ("neg", "yes", 8), ("neg", "no", 80)]
    cells += [("neg", "", 6), ("invalid", "yes", 5), ("invalid", "no", 4), ("pos", "yes", 7), ("neg", "no", 2)]
    rapid, ill, n = zip(*cells)
    return f"load {saved(rapid=rapid, ill=ill, n=n, age=[30] * 8 + [9, None])} weights n; outcome ill; test rapid\n"


def sites(saved, *found):
    """Each site has so many true positives among so many cases, and the same controls."""
    cells = [
        (s, *cell) for s, (tp, n) in enumerate(found) for cell in ((1, 1, tp), (0, 1, n - tp), (1, 0, 9), (0, 0, 41))
    ]
    site, rapid, ill, n = zip(*cells)
    return run(
        f"load {saved(site=site, rapid=rapid, ill=ill, n=n)} weights n; outcome ill; test rapid; evaluate by site"
    )


def test_the_odds_ratio_is_that_of_epir():
    row = rows(run("test D tp 670 fp 202 fn 74 tn 640; evaluate D"))["D"]
    assert [row[f"dor{end}"] for end in ENDS] == approx([28.686112, 21.518192, 38.241736])  # epiR::epi.tests


def test_an_empty_cell_leaves_the_odds_ratio_a_lower_limit():
    row = rows(run("test D tp 10 fp 3 fn 0 tn 50; evaluate"))["D"]
    assert 1 < row["dor_low"] < row["dor"] == row["dor_high"] == np.inf


@pytest.mark.parametrize("start", [THREE_TESTS, CLINIC + "test marker cut best\n"])
def test_rows_are_those_of_combine(start):
    script = Script()
    combined, evaluated = rows(script.run(start + "combine vote")), rows(script.run("evaluate"))
    assert list(evaluated) == list(combined)
    for name, row in combined.items():
        assert {column: evaluated[name][column] for column in row} == approx(row)


def test_designs_and_formulas_have_rows_and_cross_tables():
    result = run(CLINIC + "costs miss 5 false_alarm 1; design as plan; formula logistic marker as f; evaluate plan f")
    for name, row in rows(result).items():
        counts = result.extra["counts"].take(result.extra["counts"]["rule"] == name)
        assert [*counts["present"][:2], *counts["absent"][:2]] == approx([row[c] for c in ("tp", "fn", "fp", "tn")])
        assert counts["present"].sum() + counts["absent"].sum() == approx(400)


def test_everyone_is_accounted_for(study):
    result = run(study + "evaluate rapid where (age >= 18)")
    counts = result.extra["counts"].select(["present", "absent", "no_outcome"])
    assert [list(row.values()) for row in counts.rows()] == [[40, 10, 3], [8, 80, 6], [5, 4, 0]]
    flow = dict(zip(result.extra["flow"]["step"], result.extra["flow"]["n"]))
    assert list(flow.items())[:5] == [
        ("loaded", 165),
        ("left out: age < 18", 7),
        ("left out: unknown whether age >= 18", 2),
        ("tested", 156),
        ("positive", 53),
    ]
    assert flow["no result: present"] == 5
    assert all(words in picture_text(result) for words in ("n = 165", "age < 18 (7)", "No outcome: 6"))


def test_worst_and_best_cases(study):
    cases = rows(run(study + "evaluate rapid where (age >= 18)").extra["worst_case"], "called")
    assert [cases["wrongly"][f"sens{end}"] for end in ENDS] == approx([40 / 53, 0.62433442, 0.85067098])  # prop.test
    assert [cases["wrongly"]["spec"], cases["rightly"]["sens"], cases["rightly"]["spec"]] == approx(
        [80 / 94, 45 / 53, 84 / 94]
    )


def test_a_declared_rule_that_abstains_has_a_worst_case():
    rule = "rule both = if (A & B) positive else if (A | B) inconclusive else negative"
    cases = rows(run(f"base_rate .1; test A B sens .9 spec .8; {rule}; evaluate both").extra["worst_case"], "called")
    assert [cases["wrongly"]["sens"], cases["rightly"]["spec"]] == approx([0.9**2, 1 - 0.2**2])


def test_a_thousand_people_at_each_base_rate(study):
    result = run(study + "sweep p in c(.01, .2); base_rate p; evaluate rapid where (age >= 18)")
    crowd = result.extra["per_1000"]
    assert crowd["base_rate"].tolist() == [0.01, 0.2]
    assert crowd["tp"] == approx([10 * 40 / 53, 200 * 40 / 53])
    assert sum(crowd[name] for name in ("tp", "fp", "fn", "tn", "no_result")) == approx(1000)
    assert (crowd["fp_low"] < crowd["fp"]).all() and (crowd["fp"] < crowd["fp_high"]).all()


def test_intervals_in_a_thousand_are_those_of_sens_and_spec():
    result = run("base_rate .2; test D tp 670 fp 202 fn 74 tn 640; evaluate")
    (crowd,), row = result.extra["per_1000"].rows(), rows(result)["D"]
    assert [crowd["fn_low"], crowd["tn_high"]] == approx([200 * (1 - row["sens_high"]), 800 * row["spec_high"]])


def test_levels_of_a_graded_test(real_file):
    result = run(f'load "{real_file("data/graded_asah.csv")}"; outcome poor_outcome; test wfns cut each; evaluate')
    levels = result.extra["levels"]
    assert (levels["present"].tolist(), levels["absent"].tolist()) == ([2, 12, 1, 8, 18], [37, 20, 3, 8, 4])
    assert levels["lr"] == approx([0.094924, 1.05366, 0.585366, 1.7561, 7.90244], rel=1e-5)  # epiR
    assert levels["posterior"] == approx([2 / 39, 12 / 32, 1 / 4, 8 / 16, 18 / 22])


def test_levels_of_a_published_table():
    declared = 'base_rate .2; test w levels c("low", "mid", "high") present c(12, 55, 83) absent c(480, 310, 60)'
    high = rows(run(f"{declared}; evaluate").extra["levels"], "level")["high"]
    assert (high["present"], high["lr"]) == (83, approx(83 / 150 / (60 / 850)))
    assert high["lr_low"] < high["lr"] < high["lr_high"]


@pytest.mark.parametrize(
    ("found", "p_value"),
    [
        ([(56, 70), (48, 80)], approx(0.0080450814)),  # prop.test(correct = FALSE)
        ([(56, 70), (48, 80), (40, 50)], approx(0.0085493095)),
        ([(29, 30), (22, 28)], approx(0.048298276)),  # fisher.test
        ([(29, 30), (22, 28), (9, 10)], approx(0.078772876, abs=0.006)),
    ],
)
def test_groups_are_compared_as_in_r(saved, found, p_value):
    groups = rows(sites(saved, *found).extra["groups"], "figure")
    assert groups["sens"]["p_value"] == p_value
    assert groups["sens"]["p_adjusted"] > groups["sens"]["p_value"]
    assert groups["spec"]["p_value"] == approx(1)


def test_the_difference_has_newcombes_interval(saved):
    result = sites(saved, (48, 80), (56, 70))
    sens = rows(result.extra["groups"], "figure")["sens"]
    assert [sens[f"difference{end}"] for end in ENDS] == approx([0.2, 0.0524, 0.3339], abs=5e-5)  # Newcombe 1998 (a)
    assert picture_names(result)[:2] == ["forest", "flow"]
    assert len(picture_of(result).panels[0].rows) == 2


def test_groups_that_learn_their_own_rules_are_not_compared():
    result = run(CLINIC + "test rapid scan; evaluate ttb by sex")
    assert "learned_in_groups" in noted(result) and not result.verdict
    assert np.isnan(result.extra["groups"]["p_value"]).all()


def test_a_group_is_its_where():
    script = Script()
    grouped, alone = script.run(CLINIC + "evaluate scan by sex"), script.run('evaluate scan where (sex == "male")')
    for name in ("counts", "per_1000", "worst_case"):
        table = grouped.extra[name]
        assert table.take(table["sex"] == "male").select(alone.extra[name].columns).rows() == alone.extra[name].rows()


def test_copies_within_a_cluster_narrow_nothing(saved):
    rng = np.random.default_rng(3)
    ill, site = rng.random(120) < 0.4, np.arange(120) % 2
    columns = {
        "patient": np.arange(120),
        "ill": ill,
        "rapid": ill ^ (rng.random(120) < 0.2 + 0.15 * site),
        "site": site,
    }
    once, thrice = (
        run(
            f"load {saved(**{name: np.repeat(values, copies) for name, values in columns.items()})} cluster patient\n"
            "outcome ill; test rapid; evaluate by site"
        )
        for copies in (1, 3)
    )
    assert thrice.extra["groups"]["p_value"] == approx(once.extra["groups"]["p_value"])
    assert thrice.table["dor_low"] == approx(once.table["dor_low"], rel=0.02)


def test_a_test_in_its_own_reference_gets_no_verdict():
    result = run('load "data/clinic.csv"; outcome rapid == "pos" | score > 15; test rapid; evaluate rapid by sex')
    assert "incorporation" in noted(result) and not result.verdict


def test_names_that_are_unknown_or_repeated():
    assert "rapid" in error_of(CLINIC + "evaluate rapit").remedy
    assert "test marker" in error_of(CLINIC + "evaluate marker").remedy
    assert "twice" in error_of(CLINIC + "evaluate scan scan").message


def test_word_gets_the_accuracy_and_an_extra_table_by_its_name(tmp_path):
    script = "sweep p in c(.1, .2); base_rate p; test D tp 670 fp 202 fn 74 tn 640; r <- evaluate\n"
    run(script + 'write r "main.docx"; write r$per_1000 "crowd.docx"', folder=tmp_path)
    main, crowd = (docx.Document(tmp_path / name) for name in ("main.docx", "crowd.docx"))
    assert any(cell.text.startswith("90.1%") for row in main.tables[0].rows for cell in row.cells)
    assert "1,000" in crowd.paragraphs[0].text


def test_a_group_with_every_outcome_shows_none_missing(saved):
    path = saved(site=[1, 1, 1, 2, 2], ill=[1, 0, None, 1, 0], rapid=[1, 0, 1, 1, 0])
    (counts,) = (
        v.table for v in run(f"load {path}; outcome ill; test rapid; evaluate by site").shown if "result" in v.table
    )
    assert counts["no_outcome"].tolist() == [1, 0, 0, 0]


def test_people_whom_a_rule_decided_without_a_test_that_was_not_done_were_tested(saved):
    # Two eyes each. Persons 0 to 3 lack b: a decides for 0 and for 1, who has no outcome, and for one eye of 2.
    a = ["pos"] * 5 + ["neg"] * 3 + ["pos", "neg"] * 8
    ill = [1, 1, None, None] + [0, 0, 1, 1] * 5
    file = saved(person=np.arange(24) // 2, a=a, b=["not done"] * 8 + ["pos", "neg", "neg", "neg"] * 4, ill=ill)
    result = run(f"load {file} cluster person; outcome ill; test a b; combine any a b; evaluate any")
    tested = rows(result.extra["flow"], "step")["tested"]
    assert (tested["n"], tested["people"]) == (21, 11)
