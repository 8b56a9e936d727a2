"""What R users type, and what does that job here."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Habit(NamedTuple):
    calls: str
    here: str
    packages: str = ""
    lacks: str | None = None
    replies: tuple[str, ...] = ()


@cache
def habits() -> list[Habit]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Habit(**each) for each in table["habits"]]


def habit_of(function: str) -> Habit | None:
    return next((each for each in habits() if function in each.calls.split()), None)
