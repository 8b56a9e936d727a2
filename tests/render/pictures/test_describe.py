"""Pictures as plain data must hold the right figures."""

import numpy as np
import pytest

from decidelang.render.pictures import picture_of
from tests.render.pictures.cases import CASES, CLINIC, JUDGES, PLANE, PRICED, SWEPT, THREE, WORLDS, choosing
from tests.support import THREE_TESTS, rows, run


def panels(result, name=None):
    return picture_of(choosing(result, name) if name else result).panels


def caption(script):
    return " ".join(picture_of(run(script)).caption)


def leaves(box):
    return [leaf for child in box.children for leaf in leaves(child)] or [box]


def test_roc_space_has_false_alarms_across_and_names_equal_tests_once():
    ((rule, tests),) = [chart.series for chart in panels(run("base_rate .1; test A B C sens .7 spec .9; combine vote"))]
    # Two or three of three: 3 p^2 (1 - p) + p^3, for p = .1 and .7.
    assert (rule.x[0], rule.y[0]) == pytest.approx((0.028, 0.784))
    assert (list(rule.labels), list(tests.labels)) == (["vote"], ["A, B, C"])


def test_roc_space_turns_the_interval_of_specificity_round():
    (chart,) = panels(run("test D tp 670 fp 202 fn 74 tn 640; combine any"))
    # epiR 2.0.57, Wilson.
    assert np.ravel(chart.series[0].x_interval) == pytest.approx([1 - 0.787716, 1 - 0.730112], abs=1e-6)
    assert np.ravel(chart.series[0].y_interval) == pytest.approx([0.876932, 0.920028], abs=1e-6)


def test_a_picture_keeps_the_level_that_its_result_was_made_at():
    result = run("set level .9; test D tp 6 fp 2 fn 7 tn 6; r <- combine any; set level .99; plot r")
    assert "90%" in picture_of(result).legend


@pytest.mark.parametrize(
    ("script", "name", "words"),
    [
        (JUDGES + "agree", "needed", "Vertical lines show 95%"),
        (CLINIC + "positives rapid scan", "posterior", "Bands show 95%"),
    ],
)
def test_a_legend_names_intervals_as_they_are_drawn(script, name, words):
    assert words in picture_of(choosing(run(script), name)).legend


def test_the_frequency_tree_counts_people():
    (tree,) = panels(run("base_rate .1; test A B sens .9 spec .8; combine all"), "tree")
    # .81 of 100, and .04 of 900.
    assert [box.text.split("\n") for box in leaves(tree.root)] == [
        ["81", "true positives"],
        ["19", "missed"],
        ["36", "false alarms"],
        ["864", "true negatives"],
    ]


def test_the_frequency_tree_keeps_the_undecided_apart():
    (tree,) = panels(run(CASES["abstaining"]), "tree")
    # Of 100: .9 * .7, .1 and .9 * .3. Of 900: .2 * .25, .8 and .2 * .75.
    assert [box.text.split("\n")[0] for box in leaves(tree.root)] == ["63", "10", "27", "45", "720", "135"]


def test_the_posterior_starts_from_the_base_rate():
    (chart,) = panels(run(THREE_TESTS + "posterior A+ B- C+"))
    assert list(chart.x.ticks) == ["Base rate", "A+", "B-", "C+"]
    assert chart.series[0].y == pytest.approx([0.1, 0.21, 0.10, 0.21], abs=0.005)  # McGrath, Figure 2.


def test_a_sweep_marks_where_the_winner_changes():
    (chart,) = panels(run(SWEPT + "compare ttb vote"))
    # The vote's accuracy is .49 + .42 s, which equals s at .49 / .58.
    assert [guide.at for guide in chart.guides] == pytest.approx([0.49 / 0.58])


def test_curves_run_in_order_and_break_at_impossible_points():
    (chart,) = panels(run(CASES["impossible points"]))
    assert chart.series[0].x.tolist() == [0.5, 0.9, 1.1, 1.2]
    assert np.isnan(chart.series[0].y).tolist() == [False, False, True, True]


def test_a_heat_map_puts_each_figure_at_its_point():
    grid = panels(run(PLANE + "combine vote"), "accuracy")[-1]
    sens, spec = np.meshgrid(0.49 + 0.42 * grid.xs, 0.49 + 0.42 * grid.ys)
    assert (grid.title, grid.x_label, grid.y_label) == ("vote", "s", "t")
    assert grid.values == pytest.approx(0.1 * sens + 0.9 * spec)


def test_the_map_of_winners():
    (grid,) = panels(run(PLANE + "combine vote; compare A"))
    own = 0.1 * grid.xs + 0.9 * grid.ys[:, None]
    assert (np.array(grid.scale.ticks)[grid.values.astype(int)] == np.where(own > 0.49 + 0.42 * own, "A", "vote")).all()


def test_the_map_names_no_winner_that_the_intervals_do_not_support():
    script = "sweep m in 1:2; sweep f in 1:2; costs miss m false_alarm f\n"
    (grid,) = panels(run(script + "joint A B present c(9, 2, 1, 3) absent c(2, 1, 2, 9); compare A B"))
    assert list(grid.scale.ticks) == ["no clear winner"]


def test_bounds_are_drawn_from_end_to_end():
    figures, lead = panels(run(THREE_TESTS + "combine vote; bounds"))
    # By enumeration.
    assert [end[0] for end in figures.marks[0].interval] == pytest.approx([0.55, 1])
    assert np.ravel(lead.marks[0].interval) == pytest.approx([-0.15, 0.3])


def test_the_area_under_a_drawn_curve_is_the_auc():
    result = run(CLINIC + "roc marker score")
    areas = [abs(np.trapezoid(curve.y, curve.x)) for curve in panels(result)[0].series]
    assert areas == pytest.approx(result.table["auc"], abs=1e-3)


def test_worlds_agree_between_the_summary_and_the_spread():
    result = run(WORLDS + "compare ttb")
    gains, bars = panels(result, "sens")[0].clouds[0], panels(result)[0]
    counted = [(gains < -1e-9).mean(), (abs(gains) <= 1e-9).mean(), (gains > 1e-9).mean()]
    assert bars.values[bars.rows.index("Sensitivity")] == pytest.approx(counted)


def test_a_flowchart_follows_the_design():
    (tree,) = panels(run(PRICED + "design"))
    # A is negative for .1 * .1 + .9 * .7 of people, of whom .01 have the target.
    assert [box.branch for box in tree.root.children] == ["+", "-"]
    assert tree.root.children[1].text == "NEGATIVE\n64% of people\n1.6% have it"


def test_a_deep_design_is_folded_and_says_so():
    assert panels(run(CASES["deep design"]))[0].root.leaves <= 16
    assert "folded" in caption(CASES["deep design"])


def test_judges_are_kept_apart_from_their_average_and_the_composite():
    result = run(JUDGES + "policy")
    (panel,), weights = panels(result), rows(result.table.take(result.table["cue"] == "X2"), "judge")
    average, composite = weights.pop("average")["weight"], weights.pop("composite")["weight"]
    assert panel.clouds[1].tolist() == [row["weight"] for row in weights.values()]
    assert [mark.values[1] for mark in panel.marks] == [average, composite]


def test_each_group_has_a_panel():
    assert [panel.title for panel in panels(run(CASES["groups"]))] == ["sex = female", "sex = male"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (THREE + "combine vote", "assumed to be independent"),
        (JUDGES + "variance", "The data are simulated."),
        (CASES["abstaining"], "inconclusive: r 16.2%"),  # .1 * .9 * .3 + .9 * .2 * .75
        (CLINIC + 'roc marker where (sex == "male")', 'Only where (sex == "male").'),
        (CASES["many patterns"], "Only the 40 commonest of 128"),
        (THREE + "rule r = if (A) inconclusive else inconclusive; combine r", "Not drawn, for lack of a figure: r."),
    ],
)
def test_the_caption_says_what_the_picture_rests_on_or_leaves_out(script, words):
    assert words in caption(script)


def test_independence_is_not_claimed_for_data():
    assert "independent" not in caption(CASES["data"])
