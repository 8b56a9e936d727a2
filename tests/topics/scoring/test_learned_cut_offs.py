import numpy as np
import pandas as pd
import pytest

from tests.support import Script, rows


def test_a_cut_off_learned_from_noise_gives_patterns_that_say_nothing(tmp_path):
    rng, leads = np.random.default_rng(0), []
    for _ in range(25):
        pd.DataFrame({"y": np.arange(40) % 2, "m": rng.normal(size=40)}).to_csv(tmp_path / "noise.csv", index=False)
        script = Script(tmp_path)
        table = rows(script.run('set repeats 2; load "noise.csv"; outcome y; test m cut best; patterns'), "pattern")
        leads.append(table["+"]["present"] - table["+"]["absent"])
        assert table["+"]["n"] + table["-"]["n"] == pytest.approx(40)
        assert script.run("posterior m+").table["posterior"][0] == pytest.approx(table["+"]["posterior"])
    # The best cut of 20 against 20 leads by about .25 on its own cases (Kolmogorov and Smirnov), and by 0 on others.
    assert abs(np.mean(leads)) < 0.1


def test_a_new_case_gets_the_probability_of_its_pattern():
    script = Script()
    setting = 'load "data/clinic.csv"; outcome ill; test rapid; test marker cut best; combine bayes; patterns'
    both = rows(script.run(setting), "pattern")["++"]
    (new,) = script.run('predict bayes on data.frame(rapid = "pos", marker = 50)').table.rows()
    assert new["probability"] == pytest.approx(both["posterior"])


def test_the_luck_of_a_cut_off_does_not_crown_one_of_two_equal_markers(tmp_path):
    rng, found = np.random.default_rng(0), 0
    for _ in range(40):
        ill = rng.random(300) < 0.15
        pd.DataFrame({"y": ill, **{name: rng.normal(1.3 * ill) for name in "ab"}}).to_csv(tmp_path / "equal.csv")
        asked = 'set repeats 2; set resamples 200; load "equal.csv"; outcome y; test a b cut best; compare a b'
        verdict = Script(tmp_path).run(asked).verdict[0]
        found += "wins" in verdict or "is more" in verdict
    # At a rate of 5%, more than 5 of 40 has a chance of 1.4%.
    assert found <= 5
