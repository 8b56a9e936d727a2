from typing import Any

from decidelang.core.errors import DecideError
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement

SPLITS = ("auto", "random", "odd-even", "leave-one-out")
_WHOLE = {
    "seed": (0, 2**32 - 1),
    "digits": (1, 15),
    "folds": (2, 10_000),
    "repeats": (1, 1000),
    "resamples": (200, 1_000_000),
}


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
def run(call: Invocation) -> None:
    """Change a setting. The same script with the same settings always gives the same output."""
    if not call.options:
        raise DecideError(
            "`set` needs a setting and its value.", "Write it as `set seed 2`; `show` lists the settings."
        )
    changes: dict[str, Any] = {word: call.whole(word, 0, *_WHOLE[word]) for word in call.options if word in _WHOLE}
    if "split" in call.options:
        changes["split"] = call.choice(call.options["split"], "split", SPLITS)
    if "level" in call.options:
        node = call.options["level"]
        changes["level"] = call.number(node, "`level`")
        if not 0.5 <= changes["level"] <= 0.9999:
            raise DecideError(
                f"`level` cannot be {node.span.text}.",
                "Give a confidence level from 50% to 99.99%, as in `95%`.",
                node.span,
            )
    call.update(settings=call.state.settings._replace(**changes))
