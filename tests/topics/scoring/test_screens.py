"""A usual answer fits a screen."""

import re

import pytest

import decidelang
from tests.support import ROOT

FRUGAL = ROOT / "plugins" / "decidelang-frugal" / "decidelang_frugal.py"
FOUR = 'test thal = thal != "normal"; test cp = cp == "a"; test ca = ca > 0; test exang\n'
LEARNED = "test thal cp ca thalach cut best\n"
GAPS = "derive exang = ifelse(age > 65, NA, exang); derive ca = ifelse(chol > 290, NA, ca)\n"
COSTS = "test thal cost 102.9; test ca cost 100.9; costs miss 5000 false_alarm 1000\n"


def test_the_readmes_example_is_short():
    script = re.search(r"```dcs\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
    printed = repr(decidelang.Session(installed_plugins=False).run(script))
    assert len(printed.splitlines()) <= 25
    assert printed.count("base rate") == printed.count("assumed") == 1


@pytest.mark.parametrize("tests", [FOUR, LEARNED, GAPS + FOUR, FOUR + COSTS, GAPS + LEARNED + COSTS], ids=range(5))
def test_a_bare_compare_fits_a_screen_and_is_ranked(real_file, tests):
    session = decidelang.Session(plugins=[FRUGAL], installed_plugins=False)
    answers = session.run(f'load "{real_file("data/heartdisease.csv")}"; outcome diagnosis\n{tests}compare')
    lines, table = repr(answers).splitlines(), answers.table
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    first = next(n for n, line in enumerate(lines) if line.startswith("---")) + 1
    printed = [line.split()[0] for line in lines[first : first + len(table)]]
    ranked = table.set_index("rule")["adjusted_diff"][printed]
    assert ranked.round(9).is_monotonic_increasing and table["rule"][0] == "ttb"
