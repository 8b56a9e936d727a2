"""How often each verdict finds something where there is nothing, and where there is, in seeded simulated studies.

    python -m scripts.simulations.false_alarms [WORDS] [--studies N]

WORDS choose the settings that hold them all. A statement whose every setting was run at the full size has its row
rewritten in docs/simulations.md. The exit status is 1 if a rate is too high.
"""

import argparse
import sys
from collections import defaultdict
from itertools import repeat

from scripts.simulations.false_alarms.counting import all_trials, rates, start_of_row
from scripts.simulations.manual import publish_row
from scripts.simulations.studies import on_every_core

STUDIES = 500
MOST_FALSE_ALARMS = 0.07
HEADER = ("statement", "settings", "false alarms", "power")


def span(shares: tuple[float, ...], style: str) -> str:
    return " to ".join(dict.fromkeys(format(end, style) for end in (min(shares), max(shares))))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--studies", type=int, default=STUDIES)
    asked, trials, found = parser.parse_args(), all_trials(), defaultdict(list)
    chosen = {n: each for n, each in enumerate(trials) if all(word in start_of_row(each) for word in asked.words)}
    for trial, (false, power) in zip(chosen.values(), on_every_core(rates, chosen, repeat(asked.studies))):
        print(f"{start_of_row(trial)} {false:.1%} | {power:.0%} |", flush=True)
        found[trial.statement].append((false, power))
    for statement, each in found.items():
        (false, power), whole = zip(*each), len(each) == sum(trial.statement == statement for trial in trials)
        row = f"`{statement}`", str(len(each)), span(false, ".1%"), span(power, ".0%")
        publish_row(HEADER, row, "simulations", full_size=whole and asked.studies == STUDIES)
    return int(any(false > MOST_FALSE_ALARMS for each in found.values() for false, _ in each))


if __name__ == "__main__":
    sys.exit(main())
