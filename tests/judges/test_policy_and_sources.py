import numpy as np
import pytest
from scipy import linalg, stats

from tests.judges import loops
from tests.judges.loops import CUES, ask, random_panel
from tests.support import rows, said


def standard(values):
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0, ddof=1))


@pytest.mark.parametrize("kept", [1, 0.7])
def test_weights_and_importance_agree_with_their_definitions(tmp_path, kept):
    frame = random_panel(1, kept=kept)
    frame["c"] += frame.a / 5
    table = ask(tmp_path, frame, "policy").table
    for judge, own in {**loops.judges_of(frame), "composite": loops.composite_of(frame)}.items():
        cues, ratings, mine = standard(own[CUES]), standard(own.rating), table.take(table["judge"] == judge)
        # Johnson's relative weights: regress on the uncorrelated variables nearest to the cues.
        loadings = linalg.sqrtm(np.corrcoef(cues.T))
        explained = loadings**2 @ np.linalg.lstsq(cues @ np.linalg.inv(loadings), ratings)[0] ** 2
        assert mine["weight"] == pytest.approx(np.linalg.lstsq(cues, ratings)[0])
        assert mine["importance"] == pytest.approx(explained / explained.sum())
        assert mine["r2"][0] == pytest.approx(loops.cor(loops.predicted(cues, ratings), ratings) ** 2)
    assert table["weight"][-6:-3] == pytest.approx(table["weight"][:-6].reshape(-1, 3).mean(0))


@pytest.mark.parametrize("kept", [1, 0.7])
def test_raw_weights_and_their_tests_are_those_of_least_squares(tmp_path, kept):
    frame = random_panel(9, kept=kept)
    table = ask(tmp_path, frame, "policy").table
    for judge, own in {**loops.judges_of(frame), "composite": loops.composite_of(frame)}.items():
        design, mine, df = (
            np.column_stack([own[CUES], np.ones(len(own))]),
            table.take(table["judge"] == judge),
            len(own) - 4,
        )
        weights, squares = np.linalg.lstsq(design, own.rating)[:2]
        se = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / df)[:3]
        assert [*mine["raw_weight"], *mine["se"]] == pytest.approx([*weights[:3], *se])
        assert mine["p_value"] == pytest.approx(2 * stats.t.sf(np.abs(weights[:3]) / se, df))
        assert mine["raw_weight_high"] == pytest.approx(weights[:3] + stats.t.ppf(0.975, df) * se)


def test_a_copy_of_a_cue_has_no_weight_but_shares_its_importance(tmp_path):
    table = ask(tmp_path, random_panel(2), "derive twin = 2 * a; cues a b twin; policy").table
    assert np.isnan(table["weight"][2::3]).all()
    assert table["importance"][2::3] == pytest.approx(table["importance"][::3])


def test_the_importance_of_a_text_cue_does_not_depend_on_its_first_value(tmp_path):
    frame = random_panel(6, cases=80, kept=0.8)
    level = np.digitize(frame.a + frame.truth / 3, [-1, 0, 1])
    first, second = (ask(tmp_path, frame.assign(a=np.array([*names])[level]), "policy") for names in ("pqrs", "zqbs"))
    assert first.verdict == second.verdict
    for result in (first, second):
        assert np.nansum(result.table["importance"].reshape(-1, 5), 1) == pytest.approx(1)
    assert first.table["importance"][3::5] == pytest.approx(second.table["importance"][3::5])


def test_a_cue_that_varies_for_one_judge_alone_has_no_importance_for_the_others(tmp_path):
    frame = random_panel(7, cases=80)
    frame["c"] = frame.case > 60
    frame.loc[frame.c, "rating"] += 20
    result = ask(tmp_path, frame[(frame.judge == 1) | ~frame.c], "policy")
    importance = result.table["importance"].reshape(-1, 3)
    assert importance[-2] == pytest.approx(np.nan_to_num(importance[:-2]).mean(0))
    assert "is for c" not in said(result)


def robust_t(terms, values):
    """The last term's t, with MacKinnon and White's HC3 standard error."""
    design = np.column_stack([np.ones(len(values)), terms])
    inverse = np.linalg.pinv(design)
    left_out = (values - design @ inverse @ values) / (1 - np.diag(design @ inverse))
    return inverse[-1] @ values / np.sqrt(inverse[-1] ** 2 @ left_out**2)


def test_cases_with_one_judge_are_allowed_their_greater_noise(tmp_path):
    frame = random_panel(8, judges=12, cases=60)
    frame = frame[(frame.case > 10) | (frame.judge == frame.case)].copy()
    frame["rating"] += np.random.default_rng(8).normal(0, 10, len(frame))
    result, cases = ask(tmp_path, frame, "derive early = case <= 10; explain early"), loops.composite_of(frame)
    early, residual = 1.0 * (cases.case <= 10), cases.residual.to_numpy()
    beyond = 2 * stats.t.sf(abs(robust_t(np.column_stack([cases[CUES], early]), residual)), 55)
    assert [*result.table["p_value"], *result.extra["overall"]["p_beyond_cues"]] == pytest.approx([beyond] * 2)


@pytest.mark.parametrize("kept", [1, 0.7])
def test_explain_is_a_regression_with_a_row_a_case(tmp_path, kept):
    frame = random_panel(3, kept=kept)
    result = ask(tmp_path, frame, "explain truth scatter")
    cases = loops.composite_of(frame)
    residual = cases.residual.to_numpy()
    sources = np.column_stack([cases.truth, loops.terms_of("scatter", cases, slice(None))[:, -1]])
    raw, sources = sources, sources - loops.predicted(cases[CUES], sources)
    given, residual = residual, residual - loops.predicted(cases[CUES], residual)
    assert result.table["beta"] == pytest.approx(np.linalg.lstsq(standard(sources), standard(residual))[0])
    assert result.table["r2"][0] == pytest.approx(loops.cor(loops.predicted(sources, residual), residual) ** 2)
    truth, scatter = sources.T
    partial = loops.cor(truth - loops.predicted(scatter, truth), residual - loops.predicted(scatter, residual))
    df = len(cases) - 6
    assert rows(result, "source")["truth"]["partial_r"] == pytest.approx(partial)
    p_value = 2 * stats.t.sf(abs(partial) * np.sqrt(df / (1 - partial**2)), df)
    if kept < 1:
        p_value = max(p_value, 2 * stats.t.sf(abs(robust_t(np.hstack([cases[CUES], raw[:, ::-1]]), residual)), df))
    assert rows(result, "source")["truth"]["p_value"] == pytest.approx(p_value)
    assert result.extra["cases"]["residual"] == pytest.approx(given)


def test_a_model_stands_for_the_terms_that_it_adds(tmp_path):
    result = ask(tmp_path, random_panel(4), "explain quadratic interactions scatter(A, B)")
    assert list(result.table["source"]) == ["a^2", "b^2", "c^2", "a:b", "a:c", "b:c", "scatter(a, b)"]


def test_a_source_is_judged_without_its_linear_part(tmp_path):
    frame = random_panel(5)
    overall = ask(tmp_path, frame, "derive masked = truth + 50 * a; explain masked").extra["overall"].rows()[0]
    cases = loops.composite_of(frame)
    partial = loops.cor(cases.residual, cases.truth - loops.predicted(cases[CUES], cases.truth.to_numpy()))
    assert [overall["r2"], overall["r2_beyond_cues"]] == pytest.approx([partial**2] * 2)
    f = min(35 * partial**2 / (1 - partial**2), robust_t(cases[[*CUES, "truth"]], cases.residual.to_numpy()) ** 2)
    assert overall["p_beyond_cues"] == pytest.approx(stats.f.sf(f, 1, 35))
