"""Picks the source of evidence that suits the tests in a question."""

from collections.abc import Iterable, Sequence

from decidelang.core.errors import DecideError
from decidelang.core.vector import Vector
from decidelang.core.words import listing
from decidelang.data.dataset import DataTest
from decidelang.language.sweeps import check_rows
from decidelang.session.models import NamedModel, formulas_among, rules_among, tests_of
from decidelang.session.state import State, ValidityTest
from decidelang.sources.declared import Declared
from decidelang.sources.declared_tables import counted_table
from decidelang.sources.evidence import Evidence


def evidence_for(
    state: State, combinations: Sequence[NamedModel] = (), tests: Sequence[str] = (), needs_sens: bool = True
) -> Evidence:
    """The evidence about these combinations and any further tests, across the axes that any of them follows."""
    if state.worlds is not None:
        raise DecideError(
            "This question is about one set of tests, and simulated worlds stand in their place.",
            "Across worlds use `combine`, `compare` or `increment`; for this, declare a base rate and tests again.",
        )
    formulas, rules = formulas_among(combinations), rules_among(combinations)
    tests = tuple(dict.fromkeys([*tests, *tests_of(rules)]))
    axes = state.axes_in_use.union(*(combination.axes for combination in combinations))
    for test in tests:
        if isinstance(state.tests[test], ValidityTest):
            remedy = f"That serves `increment` and `select`; here it needs `test {test} sens ... spec ...`."
            raise DecideError(f"`{test}` is known only by its validity.", remedy)
    if state.base_rate is None and isinstance(state.variables.get("base_rate"), Vector):
        problem = "`base_rate <- ...` made a variable, and no base rate is declared."
        raise DecideError(problem, "Write it without the arrow, as in `base_rate .02`.")
    from_data = [test for test in tests if isinstance(state.tests[test], DataTest)]
    published = [test for test in tests if test not in from_data]
    from_data += [name for name in tests_of(formulas) if name not in from_data]
    if from_data and published:
        raise DecideError(
            f"Tests from the data ({listing(from_data)}) cannot be combined with tests from published figures "
            f"({listing(published)}).",
            "Name tests of one kind, or declare the data's tests by their counts: `test A tp ... fp ... fn ... tn"
            " ...`.",
        )
    if not from_data:
        refuse_rows_chosen(state, tests)
    for combination in rules:
        if combination.weighs_test_costs and not state.costs and any(state.cost_of(t) != 0 for t in combination.tests):
            raise DecideError(
                f"The tests have costs but errors have none, so `{combination.name}` cannot tell whether a test is"
                " worth its cost.",
                "Say what errors cost in the same unit, as in `costs miss 500 false_alarm 100`, or set targets, as in"
                " `design sens .95 spec .9`.",
            )
    if from_data and not formulas and (data := state.dataset()).latent and data.outcome is None:
        from decidelang.sources.latent import Latent

        return Latent(state, data.latent, tests, axes)
    if from_data or counted_table(state, tests):
        from decidelang.sources.observed import Observed

        return Observed(state, combinations, tests, axes)
    declared = Declared(state, tests, axes, needs_sens)
    check_rows(len(declared.grid), max(len(combinations), len(tests) + 1))
    return declared


def refuse_rows_chosen(state: State, tests: Iterable[str]) -> None:
    if state.data is not None and state.data.fitting.keep is not None:
        problem = f"`by` and `where` pick rows, but {listing(tests)} did not come from the data."
        raise DecideError(problem, "Leave them out.")
