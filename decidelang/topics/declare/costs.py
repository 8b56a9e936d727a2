from decidelang.accuracy.costs import MAX_COST
from decidelang.core.errors import DecideError
from decidelang.core.notes import warning
from decidelang.session.invocation import Invocation
from decidelang.session.state import ErrorCosts
from decidelang.session.statement import statement


@statement(
    syntax="costs miss COST false_alarm COST [inconclusive COST]",
    example="base_rate .1\ntest A B C sens .7 spec .7\ncosts miss 5 false_alarm 1\ncombine bayes",
    options={
        "miss": "the cost of calling someone negative who has the condition",
        "false_alarm": "the cost of calling someone positive who does not have it",
        "inconclusive": "the cost of giving no answer",
    },
)
def run(call: Invocation) -> None:
    """What each kind of error costs, in the unit of the tests' own cost.

    An error that is not named costs 1, and an inconclusive result as much as the cheaper error. Rules that weigh
    evidence call a case positive when its probability exceeds false_alarm / (false_alarm + miss).
    """
    if not call.options:
        raise DecideError("`costs` needs at least one cost.", call.statement.usage)
    stated = {word: call.figure(node, word, 0, MAX_COST) for word, node in call.options.items()}
    for word in ("miss", "false_alarm"):
        if stated.get(word) == 0:
            remedy = "Give a cost above 0: if one error were free, there would be no reason to test."
            raise DecideError(f"`{word}` cannot cost nothing.", remedy, call.options[word].span)
    if call.state.costs is not None:
        for word in ErrorCosts._fields:
            if word not in stated and getattr(call.state.costs, word) != getattr(ErrorCosts(), word):
                call.note(
                    warning("costs_replaced", f"This replaces the earlier `costs`: `{word}` is back to its default.")
                )
    call.update(costs=ErrorCosts(**stated))
