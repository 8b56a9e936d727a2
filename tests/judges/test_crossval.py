import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from decidelang import model
from decidelang.builtin import models
from decidelang.judges import crossval, panel
from decidelang.judges.crossval import Candidate, Splitting
from decidelang.judges.gain import JudgeMean
from decidelang.stats.tails import t_quantile, two_sided_p
from tests.judges import loops
from tests.judges.loops import ask, figures, panel_of, random_panel
from tests.support import noted, rows, run

EVERY_MODEL = "fit linear communal scatter scatter(x = c(a, b), y = c(b, c)) quadratic interactions"
NAMES = ["linear", "communal", "scatter", "scatter(x, y)", "quadratic", "interactions"]
DESIGNS = {"complete": {}, "incomplete": {"kept": 0.7}, "replicated": {"kept": 0.8, "replicates": 2}}


@pytest.mark.parametrize("split", ["odd-even", "leave-one-out"])
@pytest.mark.parametrize("design", DESIGNS)
def test_every_model_agrees_with_a_loop_over_judges(tmp_path, design, split):
    frame = random_panel(1, judges=3, cases=31, **DESIGNS[design])
    result = ask(tmp_path, frame, f'set split "{split}"; {EVERY_MODEL}')
    judges, composite = loops.judges_of(frame), loops.composite_of(frame)
    for name in NAMES:
        expected = {judge: loops.cross_validated(name, own, split) for judge, own in judges.items()}
        expected["average"] = np.mean(list(expected.values()))
        expected["composite"] = None if name == "communal" else loops.cross_validated(name, composite, split)
        assert figures(result, model=name) == pytest.approx(expected)
        own, ratings = judges["2"], judges["2"].rating.to_numpy()
        fitted = loops.predicted(loops.terms_of(name, own, slice(None)), ratings)
        assert figures(result, "r", model=name)["2"] == pytest.approx(loops.cor(fitted, ratings))
        assert figures(result, "n", model=name)["2"] == len(own)


@pytest.mark.parametrize("design", ["complete", "incomplete"])
def test_random_splits_are_shared_by_the_models_and_agree_with_a_loop(tmp_path, design):
    frame = random_panel(2, **DESIGNS[design])
    result = ask(tmp_path, frame, 'set split "random" repeats 3 seed 7; fit linear communal scatter')
    for judge, own in loops.judges_of(frame).items():
        orders = Splitting("random", 3, 7).orders(len(own))
        halves = [np.isin(np.arange(len(own)), order[: (len(own) + 1) // 2]) for order in orders]
        assert len({half.tobytes() for half in halves}) == 3
        for name in NAMES[:3]:
            expected = np.mean([loops.by_halves(name, own, half) for half in halves])
            assert figures(result, model=name)[judge] == pytest.approx(expected)


@pytest.mark.parametrize("split", ["random", "leave-one-out"])
def test_the_size_of_a_block_changes_nothing(tmp_path, monkeypatch, split):
    frame, script = random_panel(3, judges=12, cases=24), f'set split "{split}"; fit linear communal scatter'
    whole = ask(tmp_path, frame, script).table["cv_r"]
    monkeypatch.setattr(panel, "BLOCK_SIZE", 50)
    monkeypatch.setattr(crossval, "BLOCK_SIZE", 50)
    assert ask(tmp_path, frame, script).table["cv_r"] == pytest.approx(whole, nan_ok=True)


def test_faces_match_r(real_file):
    result = run(
        f'load "{real_file("data/faces_ratings.csv")}"; join "{real_file("data/faces_cases.csv")}" by case\n'
        'judges judgment by judge of case; cues age to face_length; set split "odd-even"; fit linear communal'
    )
    # A loop over lm in R 4.2.
    gain = rows(result.extra["gain"], "model")
    assert [gain[name]["mean_cv_r"] for name in gain] == pytest.approx([0.332632, 0.585550], abs=1e-6)
    assert [figures(result, model=name)["1"] for name in gain] == pytest.approx([0.239369, 0.580518], abs=1e-6)
    assert gain["communal"]["judges"] == 2493
    assert len(result.shown[0].table) < 10


def test_gain_is_a_paired_t_test(tmp_path):
    result = ask(tmp_path, random_panel(4, judges=9), 'set split "random"; fit linear communal')
    linear, communal = (np.array(list(figures(result, model=name).values())[:-2]) for name in NAMES[:2])
    peer = stats.ttest_rel(communal, linear)
    row = rows(result.extra["gain"], "model")["communal"]
    assert row["gain_high"] >= peer.confidence_interval().high - 0.01
    assert {name: row[name] for name in row.keys() - {"gain_low", "gain_high", "p_adjusted"}} == pytest.approx(
        {
            "model": "communal",
            "mean_cv_r": communal.mean(),
            "sd_cv_r": communal.std(ddof=1),
            "gain": (communal - linear).mean(),
            "improved": (communal > linear).sum(),
            "t": peer.statistic,
            "df": 8,
            "p_value": peer.pvalue,
            "judges": 9,
        }
    )


def test_the_gain_of_leave_one_out_agrees_with_a_loop(tmp_path):
    frame = random_panel(9, judges=4, cases=25, kept=0.9)
    gain = rows(ask(tmp_path, frame, EVERY_MODEL).extra["gain"], "model")
    fair = {
        name: np.array([loops.fairly_left_out(name, own) for own in loops.judges_of(frame).values()]) for name in NAMES
    }
    for name in NAMES[1:]:
        assert gain[name]["gain"] == pytest.approx(np.mean(fair[name] - fair["linear"]))
        assert gain[name]["p_value"] == pytest.approx(stats.ttest_rel(fair[name], fair["linear"]).pvalue)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_under_leave_one_out_useless_terms_are_not_called_better(seed):
    result = run(
        f"set seed {seed}; simulate judges judges 200 cases 40 cues 4 linear .03 communal 0 idiosyncratic 0"
        " residual_validity 0; fit linear quadratic interactions"
    )
    gain = result.extra["gain"]
    assert (gain["mean_cv_r"][1:] < gain["mean_cv_r"][0]).all()
    assert (gain["gain"][1:] < 0).all()
    assert not any("does better" in sentence for sentence in result.verdict)


@pytest.mark.parametrize("df", [1, 2, 3, 28, 2492, 10**6])
def test_the_t_tail_matches_scipy(df):
    for t in (0, 0.01, -1, 2.5, 9, 30):
        assert two_sided_p(t, df) == pytest.approx(2 * stats.t.sf(abs(t), df), rel=1e-7, abs=0)
    for level in (0.5, 0.95, 0.99999):
        for each in (df, df + 0.3):
            assert t_quantile(level, each) == pytest.approx(stats.t.ppf((1 + level) / 2, each), rel=1e-3)


@pytest.mark.parametrize(("cases", "method"), [(159, "leave_one_out"), (160, "halves")])
def test_auto_needs_twenty_training_cases_a_parameter_of_the_linear_model(tmp_path, cases, method):
    assert method in noted(ask(tmp_path, random_panel(5, cases=cases), "fit linear communal"))


def test_held_out_ratings_do_not_reach_the_judges_fit(monkeypatch):
    chosen = models.scatter
    rng = np.random.default_rng(6)
    cues, ratings, kept = rng.normal(size=(40, 3)), rng.normal(size=(40, 4)), rng.random((40, 4)) < 0.8
    kept[:, 0] = True
    regress = crossval._regress

    def predictions_for_even_cases(ratings):
        seen = []

        def watched(form, train, test, *terms):
            predictions = regress(form, train, test, *terms)
            if test.cases.tolist() == [list(range(1, 40, 2))]:
                seen.append(predictions.ravel())
            return predictions

        monkeypatch.setattr(crossval, "_regress", watched)
        judged = panel_of(cues, ratings, kept)
        Candidate(chosen.specification("m"), judged.cases).scores(judged, Splitting("odd-even"))
        (predictions,) = seen
        return predictions

    changed = ratings.copy()
    changed[1::2, 0] = -100 * cues[1::2, 0] + 50 * rng.normal(size=20)
    assert predictions_for_even_cases(changed) == pytest.approx(predictions_for_even_cases(ratings))


def test_a_model_that_is_not_batched_gets_the_same_figures():
    rng = np.random.default_rng(7)
    judged = panel_of(rng.normal(size=(30, 3)), rng.normal(size=(30, 4)), np.arange(120).reshape(30, 4) % 5 > 0)
    one, other = (
        Candidate(chosen.specification("m"), judged.cases).scores(judged, Splitting("random", 2)).cv_r
        for chosen in (models.scatter, model(models.scatter.function))
    )
    assert one == pytest.approx(other)


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(20, 40))
def test_in_a_complete_design_the_others_mean_rating_gives_the_communal_fit(seed, judges, cases):
    rng = np.random.default_rng(seed)
    cues, ratings, odd = rng.normal(size=(cases, 2)), rng.normal(size=(cases, judges)), np.arange(cases) % 2 == 0
    judged = panel_of(cues, ratings)
    found = Candidate(models.communal.specification("m"), judged.cases).scores(judged, Splitting("odd-even"))
    terms, own = np.column_stack([cues, ratings[:, 1:].mean(1)]), ratings[:, 0]
    halves = [loops.cor(loops.predicted(terms, own, half, ~half), own[~half]) for half in (odd, ~odd)]
    assert found.cv_r[0] == pytest.approx(np.mean(halves))


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(6, 40))
def test_in_a_complete_design_the_composites_residual_is_the_mean_residual(seed, judges, cases):
    rng = np.random.default_rng(seed)
    judged = panel_of(rng.normal(size=(cases, 3)), rng.normal(size=(cases, judges)))
    assert judged.composite.linear.residual == pytest.approx(judged.communal_residual, abs=1e-9)


def test_a_value_that_one_case_has_is_predicted_without_its_term():
    rng = np.random.default_rng(8)
    cues, ratings = np.column_stack([rng.normal(size=15), np.arange(15) == 4]), rng.normal(size=(15, 1))
    judged = panel_of(cues, ratings)
    found = Candidate(models.linear.specification("m"), judged.cases).scores(judged, Splitting("leave-one-out"))
    expected = [loops.predicted(cues, ratings[:, 0], np.arange(15) != case, [case])[0] for case in range(15)]
    assert found.cv_r[0] == pytest.approx(loops.cor(expected, ratings[:, 0]))


def test_a_case_whose_influence_is_rounding_error_adds_no_degree_of_freedom():
    by_case = np.array([0.1, -0.04, -0.06, 1e-18, 0])
    mean = JudgeMean(np.array([0.5]), np.array([0.1]), by_case, 0.0).mean
    assert mean.limits(0.95)[1] == pytest.approx(0.5 + 4.302653 * np.linalg.norm(by_case))  # qt(.975, 2) in R
