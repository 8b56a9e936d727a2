from typing import Any

import numpy as np

from decidelang.accuracy.worlds import RANGES, TEST_NAMES, Range, WorldLimits, every_world, sampled_worlds
from decidelang.core.errors import DecideError, located
from decidelang.core.quantities import SHARED, Quantity
from decidelang.core.result import Result, View
from decidelang.core.table import Table
from decidelang.core.vector import Array, cell_text
from decidelang.core.words import figure, listing
from decidelang.language.coding import numbers
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import WorldTest
from decidelang.sources.worlds import how_many_worlds, kept_when
from decidelang.syntax import nodes
from decidelang.topics.worlds import simulated_judges

DEFAULT_DRAWS = 100_000
MAX_DRAWS = 2_000_000
MAX_STEPS = 100
MAX_BASE_RATES = 100
_OPTIONS = {
    "worlds": {
        "tests": "how many tests each world has",
        "step": "the grid's step, for each pattern's probability",
        "base_rate": "the base rates to try",
        "sens": "the range of each test's sensitivity",
        "spec": "the range of each test's specificity",
        "validity": "the range of each test's phi with the outcome",
        "correlation": "the range of each pair's overall phi",
        "draws": "how many worlds to sample, in place of them all",
    },
    "judges": simulated_judges.OPTIONS,
}


def _meaning(option: str) -> str:
    return "; ".join(f"{options[option]} ({kind})" for kind, options in _OPTIONS.items() if option in options)


@statement(
    syntax="simulate worlds [OPTIONS]\nsimulate judges [OPTIONS]",
    example="simulate worlds tests 2\ncombine all\ncompare ttb",
    options={option: _meaning(option) for options in _OPTIONS.values() for option in options},
    first="word",
    words=tuple(_OPTIONS),
)
def run_simulate(call: Invocation) -> Result | None:
    """Make up every world of tests on a grid, or a panel of judges.

    `simulate worlds` replaces the declarations with every base rate and joint table within some limits, with tests
    A, B, C in order of validity. `combine`, `compare` and `increment` then summarise over the worlds, and `details`
    gives a row for each. The defaults are McGrath's: tests 3, step .1, base_rate c(.02, .1, .3, .5), sens and spec
    c(.5, .9), validity c(.1, .7) and correlation c(0, .7). A grid too large to list is sampled.

    `simulate judges` makes a synthetic panel, with cues, a criterion, and scatter planted in what the judges share.
    """
    kind = call.choice(call.names[0], "kind of simulation", list(_OPTIONS))
    for option, node in call.options.items():
        if option not in _OPTIONS[kind]:
            (other,) = _OPTIONS.keys() - {kind}
            problem = f"`{option}` is an option of `simulate {other}`, not of `simulate {kind}`."
            raise DecideError(problem, f"The options here are {listing(_OPTIONS[kind])}.", node.span)
    return simulated_judges.simulate_judges(call) if kind == "judges" else _simulate_worlds(call)


def _simulate_worlds(call: Invocation) -> Result:
    state, limits, draws = call.state, _limits(call), call.whole("draws", DEFAULT_DRAWS, 1, MAX_DRAWS)
    worlds = None if "draws" in call.options else every_world(limits)
    worlds = worlds or sampled_worlds(limits, draws, state.settings.seed)
    verdict = [f"{how_many_worlds(worlds)}, with tests {listing(worlds.tests)} in order of validity."]
    if state.worlds is None and (state.tests or state.base_rate is not None):
        call.warn("replaced", "The worlds replace the base rate, tests and combinations declared so far.")
    call.update(
        worlds=worlds,
        tests=dict.fromkeys(worlds.tests, WorldTest()),
        base_rate=None,
        axes={name: values for name, values in state.axes.items() if name != "base_rate" or name in state.variables},
        correlations={},
        models={},
        rules={name: own for name, own in state.rules.items() if set(own.tests or ()) <= set(worlds.tests)},
    )
    counts = np.bincount(worlds.rate, minlength=len(limits.base_rates))
    mix = Table({"base_rate": np.array(limits.base_rates), "worlds": counts, "share": counts / len(worlds)})
    views, notes = [View(mix, caption=f"The {len(worlds):,} simulated worlds")], [kept_when(limits)]
    quantities = {**SHARED, "worlds": Quantity("Worlds", "count")}
    return Result(mix, views=views, verdict=verdict, notes=notes, axes=("base_rate",), quantities=quantities)


def _limits(call: Invocation) -> WorldLimits:
    stated: dict[str, Any] = {"tests": call.whole("tests", WorldLimits.tests, 2, len(TEST_NAMES))}
    stated |= {"steps": _steps(call)} if "step" in call.options else {}
    stated |= {"base_rates": _base_rates(call)} if "base_rate" in call.options else {}
    stated |= {word: _range(call, word) for word in RANGES if word in call.options}
    return WorldLimits(**stated)


def _numbers(call: Invocation, option: str) -> Array:
    node = call.options[option]
    with located(node.span):
        return numbers(call.unswept(node, "The limits of simulated worlds", "Give plain numbers."), f"`{option}`")


def _steps(call: Invocation) -> int:
    node = call.options["step"]
    step = call.number(node, "`step`")
    if not (1 / MAX_STEPS - 1e-12 <= step <= 0.5 and abs(1 / step - round(1 / step)) < 1e-6):
        remedy = f"Give a step that divides 1 evenly, from .5 down to the limit of {1 / MAX_STEPS}, such as .1 or .05."
        raise DecideError(f"`step` cannot be {cell_text(step)}.", remedy, node.span)
    return round(1 / step)


def _base_rates(call: Invocation) -> tuple[float, ...]:
    node, rates = call.options["base_rate"], np.unique(_numbers(call, "base_rate"))
    if not 0 < len(rates) <= MAX_BASE_RATES:
        problem = f"`base_rate` takes from 1 to the limit of {MAX_BASE_RATES} values here, not {len(rates):,}."
        raise DecideError(problem, "Write it as `base_rate c(.1, .3)`.", node.span)
    for rate in rates.tolist():
        call.rate(nodes.Literal(node.span, rate))
    return tuple(rates.tolist())


def _range(call: Invocation, word: str) -> Range:
    node, ends = call.options[word], _numbers(call, word)
    if len(ends) != 2 or not RANGES[word] <= ends[0] <= ends[1] <= 1:
        example = ", ".join(map(figure, getattr(WorldLimits, word)))
        remedy = f"Give the lower end and then the higher, between {RANGES[word]} and 1, as in `{word} c({example})`."
        raise DecideError(f"`{word}` takes a range here, and `{node.span.text}` is not one.", remedy, node.span)
    return float(ends[0]), float(ends[1])
