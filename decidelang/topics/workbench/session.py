"""`set`, `reset` and `source`: the session itself."""

from typing import Any

from decidelang.core.errors import DecideError, Source, located
from decidelang.files.text import read_text
from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.session.statement import statement

SPLITS = ("auto", "random", "odd-even", "leave-one-out")
_WHOLE = {
    "seed": (0, 2**32 - 1),
    "digits": (1, 15),
    "folds": (2, 10_000),
    "repeats": (1, 1000),
    "resamples": (200, 1_000_000),
}
MAX_DEPTH = 100


@statement(
    syntax="set SETTING VALUE",
    example="set level .9 digits 2\ntest D tp 670 fp 202 fn 74 tn 640\nposterior D+",
    options={
        "seed": "the seed of everything random (1)",
        "level": "the confidence level of intervals (.95)",
        "digits": "the decimals shown (3)",
        "folds": "the folds of a cross-validation (10)",
        "repeats": "how often a cross-validation or a random split is repeated (10)",
        "resamples": "the draws behind a resampled interval (2000)",
        "split": 'how a judge\'s cases are split: "auto", "random", "odd-even" or "leave-one-out"',
    },
)
def run_set(call: Invocation) -> None:
    """Change a setting. The same script with the same settings always gives the same output."""
    if not call.options:
        remedy = "Write it as `set seed 2`; `show` lists the settings."
        raise DecideError("`set` needs a setting and its value.", remedy)
    changes: dict[str, Any] = {word: call.whole(word, 0, *_WHOLE[word]) for word in call.options if word in _WHOLE}
    if "split" in call.options:
        changes["split"] = call.choice(call.options["split"], "split", SPLITS)
    if "level" in call.options:
        node = call.options["level"]
        changes["level"] = call.number(node, "`level`")
        if not 0.5 <= changes["level"] <= 0.9999:
            remedy = "Give a confidence level from 50% to 99.99%, as in `95%`."
            raise DecideError(f"`level` cannot be {node.span.text}.", remedy, node.span)
    call.update(settings=call.state.settings._replace(**changes))


@statement(syntax="reset", example="base_rate .1\nreset\nshow")
def run_reset(call: Invocation) -> None:
    """Forget every declaration, variable and setting, and any loaded data."""
    call.session.state = State()


@statement(syntax='source "FILE.dcs"', example='source "vote_wins.dcs"', first="file")
def run_source(call: Invocation) -> None:
    """Run another script here. Its paths are relative to itself; if it fails, nothing that it declared is kept."""
    node, session = call.names[0], call.session
    path = call.path_to_read(node)
    with located(node.span):
        text = read_text(path)
        if path.resolve() in session.sourcing:
            raise DecideError(f"{path.name} sources itself, so it would never end.", "Remove the loop.")
        if len(session.sourcing) >= MAX_DEPTH:
            raise DecideError(f"Scripts source one another deeper than the limit of {MAX_DEPTH}.", "Flatten them.")
    session.sourcing.append(path.resolve())
    try:
        session.run(script := Source(text, str(path), path.parent))
        session.sourced[script] = None
    finally:
        session.sourcing.pop()
