"""Timing a whole process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024
_LONG_SECONDS = 8


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def once(command: list[str]) -> Measure:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=_ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        return Measure(seconds, usage.ru_maxrss * _BYTES_A_UNIT / 1e6, output.read())


def side_by_side(commands: list[list[str]], runs: int) -> list[Measure]:
    """The median time and the peak memory of each command, run in turns. A slow one is run once."""
    taken: list[list[Measure]] = [[] for _ in commands]
    for turn in range(runs):
        for command, measures in zip(commands, taken):
            if not turn or measures[0].seconds < _LONG_SECONDS:
                measures.append(once(command))
    return [
        Measure(statistics.median(m.seconds for m in measures), max(m.megabytes for m in measures), measures[0].output)
        for measures in taken
    ]
