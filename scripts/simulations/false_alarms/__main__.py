"""How often each verdict finds something where there is nothing, and where there is, in seeded simulated studies.

    python -m scripts.simulations.false_alarms [WORDS] [--studies N]

WORDS choose the rows whose statement and setting hold them all. At the full size those rows are rewritten in
docs/methods.md. The exit status is 1 if a rate is too high.
"""

import argparse
import pkgutil
import re
import sys
import zlib
from importlib import import_module

import numpy as np

import decidelang
from scripts.simulations import false_alarms
from scripts.simulations.false_alarms import Trial
from scripts.simulations.manual import publish_row

STUDIES = 1000
STUDIES_A_REAL_ONE = 5
MOST_FALSE_ALARMS = 0.07
HEADER = ("statement", "setting", "false alarms", "power")


def all_trials() -> list[Trial]:
    names = [module.name for module in pkgutil.iter_modules(false_alarms.__path__) if module.name != "__main__"]
    modules = [import_module(f"{false_alarms.__name__}.{name}") for name in names]
    return [trial for module in modules for trial in getattr(module, "TRIALS", ())]


def start_of_row(trial: Trial) -> str:
    return f"| `{trial.statement}` | {trial.setting} |"


def share_found(trial: Trial, real: bool, studies: int) -> float:
    """Of the studies that get an answer. Few may be refused, so that refusing cannot pass for being right."""
    rng, found = np.random.default_rng([zlib.crc32(start_of_row(trial).encode()), real]), []
    for seed in range(studies):
        study, session = trial.study(rng, real), decidelang.Session(installed_plugins=False)
        declarations, values = (study, {}) if isinstance(study, str) else ("", {"data": study})
        try:
            verdict = session.run(f"set seed {seed}\n{declarations}\n{trial.script}", **values).verdict
        except decidelang.DecideError:
            if seed - len(found) >= studies // 20:
                raise
        else:
            found.append(bool(re.search(trial.claim, verdict)))
    return float(np.mean(found))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--studies", type=int, default=STUDIES)
    asked, worst = parser.parse_args(), 0.0
    for trial in all_trials():
        if all(word in start_of_row(trial) for word in asked.words):
            false = share_found(trial, False, asked.studies)
            power = share_found(trial, True, max(1, asked.studies // STUDIES_A_REAL_ONE))
            row, worst = (f"`{trial.statement}`", trial.setting, f"{false:.1%}", f"{power:.0%}"), max(worst, false)
            publish_row(HEADER, row, "methods", keys=2, full_size=asked.studies == STUDIES)
    return int(worst > MOST_FALSE_ALARMS)


if __name__ == "__main__":
    sys.exit(main())
