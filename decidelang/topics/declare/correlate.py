from collections.abc import Mapping, Sequence
from itertools import combinations, cycle

import numpy as np

from decidelang.accuracy.normal_scores import unrounded
from decidelang.core.errors import DecideError, check_limit, located
from decidelang.core.notes import assumption
from decidelang.core.words import counted, figure, listing, percent
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation, statement
from decidelang.session.state import Correlation, DeclaredTest, ValidityTest
from decidelang.sources.correlations import MAX_CORRELATED, check_correlations, idle_notes, not_definite
from decidelang.sources.declared_tables import table_mates, turned
from decidelang.sources.grading import refuse_grades
from decidelang.syntax import nodes

_CLEARLY_NEGATIVE = -0.2
_KINDS = ({"scores"}, {"within"}, {"present", "absent"}, {"overall", "at"})
_WHICH_KIND = (
    "Write `scores .31` for Pearson's r between the scores, which is what manuals report. For phi between yes/no"
    " results, write `within .4` within each group (with the condition, and without), `present .5 absent .2` for one in"
    " each, or `overall .45 at .3` over a whole sample whose base rate was .3."
)


@statement(
    syntax=(
        'correlate TESTS scores R\ncorrelate "MATRIX.csv"\n'
        "correlate TESTS within PHI\ncorrelate TESTS present PHI absent PHI\ncorrelate TESTS overall PHI [at BASE_RATE]"
    ),
    example="base_rate .1\ntest A B C sens .7 spec .7\ncorrelate A B C within .4\ncombine vote\ncompare ttb",
    options={
        "scores": "each pair's Pearson correlation between the scores behind the results, within each group",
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

    Manuals report `scores`, which is larger than the phi between the same tests once they are cut in two. A file
    gives a whole matrix of them, full or triangular, for those of its names that are declared. A positive r means that
    positive results go together, unless both tests have a `mean`: then it is between the scores as they stand.

    An `overall` phi is above 0 even for independent tests. It is met by the one phi, equal in both groups, that gives
    it at the base rate `at` (by default the declared one). What is left unstated is filled in from a model of normal
    scores. Stating a pair again replaces it, and `within NA` withdraws it.
    """
    first = call.names[0]
    is_text = isinstance(first, nodes.Literal) and isinstance(first.value, str)
    is_variable = isinstance(first, nodes.Name) and first.name in call.state.variables.keys() - call.state.tests.keys()
    if len(call.names) == 1 and (is_text or is_variable):
        return _from_file(call)
    kinds = [kind for kind in _KINDS if kind & call.options.keys()]
    if not kinds or call.options.keys() == {"at"}:
        span = next((node.span for node in call.names if not isinstance(node, nodes.Name)), None)
        raise DecideError("There are several kinds of correlation, and this does not say which.", _WHICH_KIND, span)
    if len(kinds) > 1:
        raise DecideError("This gives more than one kind of correlation.", _WHICH_KIND)
    tests = call.tests(call.names)
    if len(tests) < 2:
        raise DecideError("A correlation needs two tests.", call.statement.usage)
    check_limit(len(tests), MAX_CORRELATED, "tests at once", "Link fewer.")
    pairs = dict.fromkeys(frozenset(pair) for pair in combinations(tests, 2))
    earlier = call.state.correlations
    call.update(correlations={pair: stated for pair, stated in earlier.items() if pair not in pairs})
    if all(isinstance(node, nodes.Literal) and node.value is None for node in call.options.values()):
        return
    open_pairs, stated = _open_pairs(call, tests), _stated(call, tests)
    replaced = [earlier[pair] for pair in open_pairs if pair in earlier]
    for side in ("present", "absent"):
        had = any(getattr(old, side) is not None or old.scores is not None for old in replaced)
        if had and stated.overall is stated.scores is getattr(stated, side) is None:
            text = f"This replaces the earlier correlation, so `{side}` is now unstated; give both at once."
            call.warn("correlations_replaced", text)
    _keep(call, tests, dict.fromkeys(open_pairs, stated))


def _keep(call: Invocation, tests: Sequence[str], stated: Mapping[frozenset[str], Correlation]) -> None:
    call.update(correlations={**call.state.correlations, **stated})
    state = call.state
    check_correlations(state, tests)
    call.notes += idle_notes(state, tests)
    opposed = [
        f"{pair[0]} with {pair[1]}"
        for pair in combinations([test for test in tests if isinstance(state.tests[test], DeclaredTest)], 2)
        if isinstance(r := stated.get(frozenset(pair), Correlation()).scores, float)
        and r * turned(state, pair, state.start_of_sweep)[0] < _CLEARLY_NEGATIVE
    ]
    if opposed:
        text = f"This makes a positive on one test go with a negative on the other, for {listing(opposed, most=3)}."
        call.warn("opposed", f"{text} If one is merely scored the other way, turn the sign of its correlations.")


def _from_file(call: Invocation) -> None:
    from decidelang.files.matrix import read_matrix

    node = call.names[0]
    if call.options.keys():
        raise DecideError("A file holds correlations between scores, and takes no options.", "Leave them out.")
    path = call.path_to_read(node)
    with located(node.span):
        tests, printed, remarks = read_matrix(path, list(call.state.tests))
        check_limit(len(tests), MAX_CORRELATED, "tests at once", "Link fewer.")
        if (matrix := unrounded(printed)) is None:
            raise not_definite(tests, printed, lambda part: unrounded(part) is not None)
    pairs = _open_pairs(call, tests)
    stated = {pair: Correlation(scores=float(matrix[tuple(sorted(map(tests.index, pair)))])) for pair in pairs}
    _keep(call, tests, stated)
    call.remarks += [f"Read {counted(len(pairs), 'correlation')} among {listing(tests)} from {path.name}.", *remarks]
    if moved := np.abs(matrix - printed).max():
        text = f"As rounded, the matrix is not positive definite, so figures were moved by up to {figure(moved, 4)}."
        call.warn("unrounded", text)
    if lacking := [test for test in call.state.tests if test not in tests]:
        call.warn("not_in_matrix", f"{path.name} does not name {listing(lacking, 'or')}.")


def _open_pairs(call: Invocation, tests: Sequence[str]) -> list[frozenset[str]]:
    """The pairs whose correlation is not already known."""
    state = call.state
    if state.worlds is not None:
        remedy = "Limit them with `simulate worlds correlation c(.3, .5)`, or declare tests of your own."
        raise DecideError("Each simulated world has its own correlations.", remedy)
    for name, node in zip(tests, cycle(call.names)):
        if isinstance(state.tests[name], DataTest):
            remedy = "Leave this out; `bounds` shows what would hold under any other dependence."
            raise DecideError(f"`{name}` comes from the data, which already hold its correlations.", remedy, node.span)
    refuse_grades(state, tests, "correlate")
    table = {name: table_mates(state, name) for name in tests}
    pairs = [frozenset(pair) for pair in combinations(tests, 2)]
    open_pairs = [pair for pair in pairs if len({table[name] for name in pair}) == 2]
    if not open_pairs:
        problem = f"The `joint` table of {listing(tests)} already fixes their correlation."
        raise DecideError(problem, "Leave this out, or declare the tests by `sens` and `spec`.")
    if len(open_pairs) < len(pairs):
        call.warn("joint_kept", "Tests that share a `joint` table keep the correlation that it gives them.")
    return open_pairs


def _stated(call: Invocation, tests: tuple[str, ...]) -> Correlation:
    phi = {word: call.figure(node, word, -1, 1) for word, node in call.options.items() if word != "at"}
    if "within" in phi:
        return Correlation(phi["within"], phi["within"])
    if "at" in call.options:
        return Correlation(**phi, at=call.rate(call.options["at"], "at"))
    if "overall" not in phi or sum(not isinstance(call.state.tests[name], ValidityTest) for name in tests) < 2:
        return Correlation(**phi)
    if (rate := call.state.base_rate) is None or isinstance(rate, Swept):
        why = "none is declared" if rate is None else "the declared one varies"
        problem = f"An overall correlation depends on the base rate of its sample, and {why}."
        raise DecideError(problem, "Say what it was, as in `overall .45 at .3`.")
    text = f"Its sample's base rate is taken as {percent(rate, 4)}; `at` changes that."
    call.note(assumption("correlation_at", text))
    return Correlation(**phi, at=rate)
