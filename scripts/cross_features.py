"""Crosses every question with weights, clusters, groups and the rest, and prints each invariant that fails.

python -m scripts.cross_features [CROSSINGS] [--first SEED] [--question WORDS] [--refusals]
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.stress.crossings import check, crossing_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("crossings", type=int, nargs="?", default=3000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--question", default="")
    parser.add_argument("--refusals", action="store_true", help="print each refusal too")
    asked, tally = parser.parse_args(), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for crossing in map(crossing_of, range(asked.first, asked.first + asked.crossings)):
            if asked.question not in crossing.question:
                continue
            try:
                refusal = check(crossing, Path(folder))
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
