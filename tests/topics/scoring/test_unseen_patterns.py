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
    (new,) = script.run('predict bayes on data.frame(rapid = "pos", marker = 99)').table.rows()
    assert new["probability"] == pytest.approx(both["posterior"])
