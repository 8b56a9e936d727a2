"""Running the trials."""

import pkgutil
import re
import zlib
from importlib import import_module

import numpy as np

import decidelang
from scripts.simulations import false_alarms
from scripts.simulations.false_alarms import Trial

STUDIES_A_REAL_ONE = 5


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


def rates(place: int, studies: int) -> tuple[float, float]:
    """False alarms and power."""
    trial = all_trials()[place]
    return share_found(trial, False, studies), share_found(trial, True, max(1, studies // STUDIES_A_REAL_ONE))
