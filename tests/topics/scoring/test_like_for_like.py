"""A difference in a share is between the same people, or there is none."""

import numpy as np
import pytest
from scipy import stats

from tests.support import THREE_TESTS, noted, rows, run

ABSTAINS = "rule agree = if (A == B) A else inconclusive\n"
SHARES = ("sens_diff", "spec_diff", "accuracy_diff")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """`gappy` is A, but missing for most of those whom A gets wrong."""
    rng, path = np.random.default_rng(2), tmp_path_factory.mktemp("alike") / "study.csv"
    ill = rng.random(400) < 0.4
    a, b = ((rng.random(400) < 0.75) == ill for _ in "AB")
    gappy = np.where((a != ill) & (rng.random(400) < 0.6), np.nan, a)
    lines = (",".join(f"{x:g}" for x in row).replace("nan", "") for row in np.column_stack([ill, a, b, gappy]))
    path.write_text("\n".join(["ill,A,B,gappy", *lines]))
    return f'load "{path}"; outcome ill\n', ill, b, gappy


@pytest.mark.parametrize("evidence", ["exact", "counts", "data"])
@pytest.mark.parametrize(("reference", "rival"), [("A", "agree"), ("agree", "A")])
def test_a_rule_that_abstains_has_no_difference_in_shares_of_the_decided(study, evidence, reference, rival):
    declared = {
        "exact": THREE_TESTS,
        "counts": "base_rate .1; test A B sens .7 spec .7 cases 100 controls 100\n",
        "data": study[0] + "test A B\n",
    }
    result = run(declared[evidence] + ABSTAINS + f"compare {reference} {rival}")
    found = rows(result)
    assert [found[rival][name] for name in SHARES] == [None] * 3
    assert found[rival]["loss_diff"] == pytest.approx(found[rival]["loss"] - found[reference]["loss"])
    assert found[rival]["ppv_diff"] == pytest.approx(found[rival]["ppv"] - found[reference]["ppv"])
    assert "different_people" in noted(result)


def test_with_gaps_they_are_among_those_whom_both_answer(study):
    loaded, ill, b, gappy = study
    both = ~np.isnan(gappy)
    gain = (gappy == ill).astype(int) - (b == ill)
    found = rows(run(loaded + "test B gappy; compare B gappy"))["gappy"]
    expected = [gain[both & ill].mean(), gain[both & ~ill].mean(), gain[both].mean()]
    assert [found[name] for name in SHARES] == pytest.approx(expected)
    discordant = gain[both & ill & (gain != 0)]
    assert found["sens_p_value"] == pytest.approx(stats.binomtest((discordant > 0).sum(), len(discordant)).pvalue)


def test_filling_the_gaps_does_not_make_a_rule_decide(study):
    result = run(study[0] + "test B gappy; rule agree = if (gappy == B) B else inconclusive; compare B agree")
    assert rows(result)["agree"]["sens_complete_diff"] is None


def test_a_rule_that_abstains_in_some_worlds_is_compared_in_none():
    result = run("simulate worlds draws 300; rule r = if (A & B) TRUE else if (!A) FALSE else NA; combine r")
    found = {row["statistic"]: row for row in result.table.rows() if row["rule"] == "r"}
    assert 0 < found["inconclusive"]["same"] < 1
    assert (found["sens"]["diff_mean"], found["sens"]["same"]) == (None, None)
    assert found["loss"]["diff_mean"] > 0


def test_one_undecided_case_does_not_make_a_winner_of_a_cut_off(saved):
    """Both markers have a Youden index of .58, and differ only in where it falls."""
    rng = np.random.default_rng(1)
    ill = rng.random(2000) < 0.1
    a, b = (10 * (rng.random(2000) < np.where(ill, *hits)) + rng.random(2000) for hits in ((0.6, 0.02), (0.98, 0.4)))
    load = f"load {saved(ill=ill, a=a.round(2), b=b.round(2), odd=np.arange(2000) == 5)}; outcome ill"
    result = run(f"{load}; test a b cut best; test odd; rule r = if (odd) NA else b; compare a r")
    assert not result.claims["clear"].any()
