from itertools import combinations

from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, warning
from decidelang.core.words import listing, percent
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Figure, Swept
from decidelang.session.invocation import Invocation
from decidelang.session.state import Correlation, ValidityTest
from decidelang.session.statement import statement
from decidelang.sources.correlations import MAX_LINKED, check_correlations, idle_notes
from decidelang.sources.declared_tables import table_mates
from decidelang.sources.grading import refuse_grades
from decidelang.syntax import nodes

_KINDS = ({"within"}, {"present", "absent"}, {"overall", "at"})
_THREE_KINDS = (
    "Write `within .4` for phi within each group (with the condition, and without), `present .5 absent .2`"
    " for a different phi in each, or `overall .45 at .3` for phi over a whole sample whose base rate was .3, which is"
    " what manuals report."
)


@statement(
    syntax=(
        "correlate TESTS within PHI\ncorrelate TESTS present PHI absent PHI\ncorrelate TESTS overall PHI [at BASE_RATE]"
    ),
    example="base_rate .1\ntest A B C sens .7 spec .7\ncorrelate A B C within .4\ncombine vote\ncompare ttb",
    options={
        "within": "each pair's phi within each group, the same in both",
        "present": "each pair's phi among people with the condition",
        "absent": "each pair's phi among people without the condition",
        "overall": "each pair's phi over a whole sample",
        "at": "the base rate of the sample that `overall` came from",
    },
    first="test",
    rest="test",
)
def run_correlate(call: Invocation) -> None:
    """Say how closely tests agree beyond what the condition explains. The figure applies to each pair of those named.

    Manuals report `overall`, which is above 0 even for independent tests. It is met by the one phi, equal in both
    groups, that gives it at the base rate `at` (by default the declared one). What is left unstated is filled in by
    maximum entropy. Stating a pair again replaces it, and `within NA` withdraws it.
    """
    _check_form(call)
    tests = call.tests(call.names)
    if len(tests) < 2:
        raise DecideError("A correlation needs two tests.", call.statement.usage)
    if len(tests) > 4 * MAX_LINKED:
        raise DecideError(f"{len(tests)} tests at once are past the limit.", f"Link at most {MAX_LINKED}.")
    pairs = [frozenset(pair) for pair in combinations(tests, 2)]
    others = {pair: stated for pair, stated in call.state.correlations.items() if pair not in pairs}
    if all(isinstance(node, nodes.Literal) and node.value is None for node in call.options.values()):
        call.update(correlations=others)
        return
    pairs = _open_pairs(call, tests, pairs)
    stated = _stated(call, tests)
    for side in ("present", "absent"):
        earlier = [call.state.correlations.get(pair, Correlation()) for pair in pairs]
        if stated.overall is getattr(stated, side) is None and any(getattr(old, side) is not None for old in earlier):
            text = f"This replaces the earlier correlation, so `{side}` is now unstated; give both at once."
            call.note(warning("correlations_replaced", text))
    call.update(correlations=others | dict.fromkeys(pairs, stated))
    check_correlations(call.state, tests)
    call.notes += idle_notes(call.state, tests)


def _check_form(call: Invocation) -> None:
    kinds = [kind for kind in _KINDS if kind & call.options.keys()]
    if not kinds or call.options.keys() == {"at"}:
        span = next((node.span for node in call.names if not isinstance(node, nodes.Name)), None)
        raise DecideError("There are three kinds of correlation, and this does not say which.", _THREE_KINDS, span)
    if len(kinds) > 1:
        raise DecideError("This gives more than one kind of correlation.", _THREE_KINDS)


def _open_pairs(call: Invocation, tests: tuple[str, ...], pairs: list[frozenset[str]]) -> list[frozenset[str]]:
    """The pairs whose correlation is not already known."""
    state = call.state
    if state.worlds is not None:
        remedy = "Limit them with `simulate worlds correlation c(.3, .5)`, or declare tests of your own."
        raise DecideError("Each simulated world has its own correlations.", remedy)
    for name, node in zip(tests, call.names):
        if isinstance(state.tests[name], DataTest):
            remedy = "Leave this out; `bounds` shows what would hold under any other dependence."
            raise DecideError(f"`{name}` comes from the data, which already hold its correlations.", remedy, node.span)
    refuse_grades(state, tests, "correlate")
    table = {name: table_mates(state, name) for name in tests}
    open_pairs = [pair for pair in pairs if len({table[name] for name in pair}) == 2]
    if not open_pairs:
        raise DecideError(
            f"The `joint` table of {listing(tests)} already fixes their correlation.",
            "Leave this out, or declare the tests by `sens` and `spec`.",
        )
    if len(open_pairs) < len(pairs):
        call.note(warning("joint_kept", "Tests that share a `joint` table keep the correlation that it gives them."))
    return open_pairs


def _stated(call: Invocation, tests: tuple[str, ...]) -> Correlation:
    phi = {word: call.figure(node, word, -1, 1) for word, node in call.options.items() if word != "at"}
    if "within" in phi:
        return Correlation(phi["within"], phi["within"])
    return Correlation(**phi, at=_sample_base_rate(call, tests)) if "overall" in phi else Correlation(**phi)


def _sample_base_rate(call: Invocation, tests: tuple[str, ...]) -> Figure | None:
    if "at" in call.options:
        return call.rate(call.options["at"], "at")
    if sum(not isinstance(call.state.tests[name], ValidityTest) for name in tests) < 2:
        return None
    rate = call.state.base_rate
    if rate is None or isinstance(rate, Swept):
        raise DecideError(
            "An overall correlation depends on the base rate of its sample, and"
            f" {'none is declared' if rate is None else 'the declared one varies'}.",
            "Say what it was, as in `overall .45 at .3`.",
        )
    call.note(
        assumption("correlation_at", f"Its sample's base rate is taken as {percent(rate, 4)}; `at` changes that.")
    )
    return rate
