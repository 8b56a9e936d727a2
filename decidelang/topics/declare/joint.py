import numpy as np

from decidelang.answers.combining import leave_worlds
from decidelang.core.errors import DecideError, located
from decidelang.core.notes import warning
from decidelang.core.vector import Array
from decidelang.core.words import counted, figure
from decidelang.data.dataset import MAX_CASES
from decidelang.language.coding import numbers
from decidelang.language.sweeps import Swept
from decidelang.session.invocation import Invocation
from decidelang.session.state import StatedTable, TableTest
from decidelang.session.statement import statement
from decidelang.sources.correlations import recheck_correlations
from decidelang.sources.declared import MAX_TESTS

_ROUNDING = 1e-6


@statement(
    syntax="joint TESTS present c(...) absent c(...)",
    example="joint exercise pain present c(473, 29, 81, 25) absent c(22, 46, 44, 151)\ncombine all",
    options={
        "present": "each pattern's count or share among people with the condition",
        "absent": "each pattern's count or share among people without it",
    },
    first="new",
    rest="new",
)
def run_joint(call: Invocation) -> None:
    """Declare tests by their whole table of result patterns, in the order ++ +- -+ -- (the last test changes fastest).

    Shares must sum to 1 in each group. Counts behave as loaded data do: figures get intervals, what is learned is
    cross-validated, and the base rate is the sample's unless one is declared.
    """
    names = tuple(call.distinct_names(call.names, "the name of a test"))
    if len(names) > MAX_TESTS:
        raise DecideError(
            f"{len(names)} tests in one table are past the limit of {MAX_TESTS}.", "Load them as data instead."
        )
    cells = np.stack([_group(call, word, len(names)) for word in ("present", "absent")])
    totals = cells.sum(1).round(12)
    proportions = bool((np.abs(totals - 1) <= _ROUNDING).all())
    if not proportions and not ((cells == cells.round()).all() and totals.all() and totals.sum() <= MAX_CASES):
        raise DecideError(
            f"`present` sums to {figure(totals[0], 6)} and `absent` to {figure(totals[1], 6)}.",
            f"Give shares that sum to 1 in each group, or whole counts (some in each group, up to {MAX_CASES:,} in"
            " all).",
        )
    leave_worlds(call)
    table = StatedTable(names, cells, counted=not proportions)
    unlinked = {pair: phi for pair, phi in call.state.correlations.items() if not pair <= set(names)}
    if len(unlinked) < len(call.state.correlations):
        call.note(warning("correlations_replaced", "The table replaces the correlations declared among these tests."))
    declared = {name: TableTest(table, call.state.cost_of(name)) for name in names}
    call.update(tests={**call.state.tests, **declared}, correlations=unlinked)
    recheck_correlations(call, names)


def _group(call: Invocation, word: str, tests: int) -> Array:
    if word not in call.options:
        raise DecideError(f"`joint` also needs `{word}`.", call.statement.usage)
    node = call.options[word]
    with located(node.span):
        value = call.state.scope(by_point=True).operand(node)
        if isinstance(value, Swept):
            raise DecideError(
                "A `joint` table cannot follow a sweep.", "Sweep `sens`, `spec` or a correlation instead."
            )
        cells = numbers(value)
        if len(cells) != 2**tests:
            problem = (
                f"A table of {counted(tests, 'test')} has {2**tests:,} patterns, but `{word}` gives {len(cells):,}."
            )
            raise DecideError(problem, "List them from all positive to all negative: ++ +- -+ --.")
        if not (np.isfinite(cells) & (cells >= 0)).all():
            raise DecideError(f"`{word}` has a missing or negative value.", "Write 0 for a pattern that never occurs.")
    return cells
