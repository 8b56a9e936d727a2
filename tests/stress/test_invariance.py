"""Changes to a study that must change no figure, or change them in a known way."""

import numpy as np
import pandas as pd
import pytest

from tests.support import rows, run

pytestmark = pytest.mark.parametrize("seed", range(6))


def study(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(90) < 0.4
    tests = {name: np.where(rng.random(90) < 0.05, np.nan, (rng.random(90) < 0.78) == y) for name in "ABC"}
    kind = rng.choice(list("pqrs"), 90)
    return pd.DataFrame({"y": y.astype(int), **tests, "x": (rng.normal(size=90) + y).round(1), "kind": kind})


def answer(frame, tmp_path, script):
    frame.to_csv(tmp_path / "study.csv", index=False)
    return run(f'load "study.csv"; {script}', folder=tmp_path).table


def test_the_order_of_rows_changes_nothing(seed, tmp_path):
    frame = study(seed)
    for query in ("compare", "roc x", "patterns A kind"):
        script = f"outcome y; test A B C; test x kind cut best; {query}"
        shuffled = answer(frame.sample(frac=1, random_state=seed), tmp_path, script)
        assert shuffled.rows() == answer(frame, tmp_path, script).rows()


def test_the_names_of_tests_change_nothing(seed, tmp_path):
    renamed = study(seed).rename(columns={"A": "zeta", "B": "Ärm", "C": "test"})
    found = answer(renamed, tmp_path, "outcome y; test zeta Ärm test; compare")
    assert found.rows() == answer(study(seed), tmp_path, "outcome y; test A B C; compare").rows()


def test_swapping_the_groups_swaps_sens_with_spec(seed, tmp_path):
    frame = study(seed)
    straight = rows(answer(frame, tmp_path, "outcome y; test A B C; compare vote any"))
    swapped = rows(answer(frame, tmp_path, "outcome !y; test a = !A; test b = !B; test c = !C; compare vote all"))
    for rule, mirror in (("vote", "vote"), ("any", "all")):
        for name, other in (("sens", "spec"), ("ppv", "npv"), ("accuracy", "accuracy"), ("loss", "loss")):
            for end in ("", "_low", "_high"):
                assert straight[rule][name + end] == pytest.approx(swapped[mirror][other + end])


def test_declared_shares_and_the_same_table_as_counts_agree(seed, tmp_path):
    present, absent = np.random.default_rng(seed).integers(1, 60, (2, 8))
    rate = present.sum() / (present.sum() + absent.sum())
    shares = [tuple((group / group.sum()).tolist()) for group in (present, absent)]
    declared = run(
        f"base_rate {rate}; joint A B C present c{shares[0]} absent c{shares[1]}; costs miss 2; compare"
    ).table
    patterns = {name: [1 - (n >> (2 - place)) % 2 for n in range(8)] * 2 for place, name in enumerate("ABC")}
    frame = pd.DataFrame({"y": [1] * 8 + [0] * 8, **patterns, "n": [*present, *absent]})
    frame.to_csv(tmp_path / "counts.csv", index=False)
    frame.assign(n=2 * frame.n)[::-1].to_csv(tmp_path / "twice.csv", index=False)
    script = 'load "counts.csv" weights n; outcome y; test A B C; validate "twice.csv"; costs miss 2; compare'
    counted = run(script, folder=tmp_path).table
    names = [name for name in declared.columns if name != "scored"]
    assert counted.select(names).rows() == [pytest.approx(row) for row in declared.select(names).rows()]
