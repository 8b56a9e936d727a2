"""Crosses every question with weights, clusters, groups and the rest, and prints each invariant that fails.

python -m scripts.cross_features [CROSSINGS] [--first SEED] [--question WORDS] [--invariant NAME] [--refusals]
python -m scripts.cross_features [CROSSINGS] --invariant "one risk"
"""

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.stress import crossings, one_risk


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("crossings", type=int, nargs="?", default=3000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--question", default="")
    parser.add_argument("--invariant", choices=[*crossings.OTHER_WAYS, "one risk"])
    parser.add_argument("--refusals", action="store_true", help="print each refusal too")
    asked, tally = parser.parse_args(), Counter[str]()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        crossing_of, check = crossings.crossing_of, crossings.check
        if asked.invariant == "one risk":
            tab = stack.enter_context(one_risk.browser_tab())
            crossing_of, check = one_risk.model_of, partial(one_risk.check, tab=tab)
        for crossing in map(crossing_of, range(asked.first, asked.first + asked.crossings)):
            if asked.question not in crossing.question.text or asked.invariant not in (None, crossing.invariant):
                continue
            try:
                refusal = check(crossing, folder)
            except Exception as error:
                tally["failed"] += 1
                print(f"FAILED {crossing}: {error!r}", flush=True)
                continue
            tally["refused" if refusal else "held"] += 1
            if refusal and asked.refusals:
                print(f"refused {crossing}: {refusal.message}", flush=True)
    print(dict(tally))
    return int(tally["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
