"""Runs every benchmark beside its peer, checks that the answers agree, and writes its row of docs/performance.md."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from jobs import Absent, Job, Jobs, ours
from measure import Measure, once, side_by_side

from scripts.simulations.manual import publish_row

PEERS = ("job", "time", "peer", "its time", "times as fast")
LARGE = ("job", "time", "beside", "its time", "times as long")
TENFOLD = ("ten times the", "time", "from", "its time", "times as long")


def disagreement(job: Job, result: str, other: Measure) -> str:
    if job.answers is None:
        return ""
    mine = job.answers(json.loads(result)["results"][-1])
    theirs = [float(word) for word in other.output.strip().splitlines()[-1].split()]
    agree = len(mine) == len(theirs) and all(abs(a - b) <= job.tolerance for a, b in zip(mine, theirs))
    return "" if agree else f"the answers differ: {mine} against {theirs}"


def faults(job: Job, mine: Measure, other: Measure) -> list[str]:
    ceiling = job.megabytes or (job.memory_goal and job.memory_goal * other.megabytes)
    slow = [f"over {job.goal:.3g} of the other's time"] if job.goal and mine.seconds > job.goal * other.seconds else []
    return [*slow, f"over {ceiling:.0f} MB"] if ceiling and mine.megabytes > ceiling else slow


def report(name: str, label: str, job: Job, runs: int) -> bool:
    result = once(ours(job.script, "--format", "json")).output if job.answers else ""
    mine, other = side_by_side([ours(job.script, *job.options), job.other], runs)
    header = PEERS if job.answers else TENFOLD if job.memory_goal else LARGE
    ratio = other.seconds / mine.seconds if job.answers else mine.seconds / other.seconds
    times = [f"{each.seconds:.2f} s, {each.megabytes:,.0f} MB" for each in (mine, other)]
    publish_row(header, [label, times[0], job.beside, times[1], f"{ratio:.1f}"], "performance")
    missed = list(filter(None, [disagreement(job, result, other), *faults(job, mine, other)]))
    if missed:
        print(f"MISS {name}: {'; '.join(missed)}", flush=True)
    return not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the benchmarks whose names contain one of these")
    real_data = Path(__file__).resolve().parents[3] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=real_data, help="the folder with the real data files")
    parser.add_argument("--runs", type=int, default=3, help="how often each command is timed")
    arguments, all_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch:
        for name, make in Jobs(arguments.data, Path(scratch)):
            if not arguments.names or any(part in name for part in arguments.names):
                try:
                    all_met &= report(name, make.__doc__ or name, make(), arguments.runs)
                except Absent as reason:
                    print(f"skip {name}: {reason}", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
