import numpy as np

from decidelang.core.errors import DecideError
from decidelang.core.notes import assumption, method, warning
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.core.vector import Vector
from decidelang.core.words import listing
from decidelang.language.sweeps import free_name
from decidelang.session.invocation import Invocation
from decidelang.session.models import rules_among
from decidelang.session.statement import statement
from decidelang.sources.choice import evidence_for
from decidelang.topics.scoring.disagreements import decision_words
from decidelang.topics.scoring.pictures import of_patterns
from decidelang.topics.scoring.posterior import POSTERIOR

MAX_ROWS = 2**21


@statement(
    syntax="patterns [TESTS]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\npatterns",
    first="test",
    rest="test",
    optional=True,
    query=True,
)
def run(call: Invocation) -> Result:
    """Every pattern of results: how likely it is in each group, what it means, and what each combination decides.

    `posterior` is the probability of the outcome given the pattern, and `naive` what chained Bayes would say. In a
    pattern, `?` is a missing result, and a graded test shows its grade.
    """
    tests = call.tests(call.names)
    combinations = [made for made in rules_among(call.state.models.values()) if set(made.tests) <= set(tests)]
    evidence = evidence_for(call.state, combinations, tests)
    if MAX_ROWS < evidence.table_size(tests) < np.inf:
        raise DecideError(
            f"This table would be past the limit of {MAX_ROWS:,} rows.", "Name fewer tests, or sweep fewer points."
        )
    if apart := [made for made in combinations if evidence.has_own_cuts(made)]:
        call.note(warning("left_out", f"Left out for having cut-offs of its own: {listing(m.name for m in apart)}."))
    combinations = [made for made in combinations if made not in apart]
    for made in combinations:
        evidence.used_by(made)
    parts, point_of_row = [], []
    for batch, meanings in evidence.meanings(tests):
        joint = batch.joint
        points, patterns = joint.present.shape
        columns: dict[str, object] = {
            "pattern": Vector("text", np.tile(np.arange(patterns), points), tuple(joint.names)),
            **{name: values.ravel() for name, values in meanings.items()},
        }
        for made in combinations:
            columns[free_name(made.name, columns)] = decision_words(batch.calls(made))
        parts.append(Table(columns))
        point_of_row.append(np.repeat(batch.points, patterns))
    if not evidence.possible.all():
        impossible = np.flatnonzero(~evidence.possible)
        parts.append(parts[-1].select(["pattern"]).take(np.tile(np.arange(patterns), len(impossible))))
        point_of_row.append(np.repeat(impossible, patterns))
    order = np.argsort(np.concatenate(point_of_row), kind="stable")
    table, axes = evidence.grid.table(Table.stacked(parts).take(order).columns, np.concatenate(point_of_row)[order])
    order_told = f"Results are in the order {' '.join(tests)}."
    notes = [warning("pattern_order", order_told, order_told), *evidence.assumptions()]
    if (table["present"] + table["absent"] == 0).any():
        notes.append(method("impossible_pattern", "A pattern that cannot occur has no posterior, so it is NA."))
    if (cutoffs := evidence.cutoffs()) and not call.state.dataset().validation:
        notes.append(assumption("unseen_cuts", "Each case is read by cut-offs that were learned without it."))
    return Result(
        table, cutoffs, notes=notes, axes=axes, pictures=of_patterns, methods=[POSTERIOR, *evidence.methods()]
    )
