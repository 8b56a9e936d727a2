"""Each stated limit is refused by name, in a process that may not use more than 2 GB."""

import subprocess
import sys

import pytest

from tests.support import ROOT

resource = pytest.importorskip("resource")


def names(count):
    return " ".join(f"T{n}" for n in range(count))


def declared(count):
    return f"base_rate .1; test {names(count)} sens .7 spec .7; "


WIDE = (
    f"t <- data.frame(y = c(0, 1, 0, 1), {', '.join(f'T{n} = c(0, 1, 1, 1)' for n in range(61))}); load t; outcome y; "
)
PAST_A_LIMIT = {
    "declared tests": (declared(21) + "combine vote", "20"),
    "far too many declared tests": (declared(200) + "compare", "20"),
    "linked tests": (declared(17) + f"correlate {names(17)} within .1; combine vote", "16"),
    "bounds with correlations": (declared(13) + f"correlate {names(13)} within .1; r <- combine any; bounds", "12"),
    "tests from data": (WIDE + f"test {names(61)}; combine vote", "60"),
    "design": (declared(13) + "design", "12"),
    "design with targets": (declared(7) + "design sens .9 spec .9", "6"),
    "sweep points by patterns": (
        declared(10) + "base_rate seq(.01, .9, length.out = 2e5); combine vote",
        "100,000,000",
    ),
    "crossed axes": (
        "sweep a in 1:1e5; sweep b in 1:1e5; " + declared(2) + "costs miss a false_alarm b; compare",
        "limit",
    ),
    "a vector's length": ("x <- 1:1e10", "100,000,000"),
    "tests in a world": ("simulate worlds tests 6", "5"),
    "draws of worlds": ("simulate worlds draws 1e12", "limit"),
    "brackets": ("(" * 101 + "1" + ")" * 101, "100"),
    "a simulated panel": ("simulate judges judges 1e5 cases 1e5", "limit"),
    "resamples": ("set resamples 1e9", "1,000,000"),
}


@pytest.mark.parametrize(("script", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit(script, limit):
    done = subprocess.run(
        [sys.executable, "-m", "decidelang", "--no-plugins", "-e", script],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    message, _, _, *remedy = done.stderr.splitlines()
    refusal = " ".join([message.partition("error:")[2], *remedy])
    assert (done.returncode, "limit" in refusal, limit in refusal) == (1, True, True), done.stderr
