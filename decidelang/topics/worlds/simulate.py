from decidelang.core.errors import DecideError
from decidelang.core.result import Result
from decidelang.core.words import listing
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.worlds import simulated_judges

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
            raise DecideError(
                f"`{option}` is an option of `simulate {other}`, not of `simulate {kind}`.",
                f"The options here are {listing(_OPTIONS[kind])}.",
                node.span,
            )
    if kind == "judges":
        return simulated_judges.simulate_judges(call)
    from decidelang.topics.worlds.simulated_worlds import simulate_worlds

    return simulate_worlds(call)
