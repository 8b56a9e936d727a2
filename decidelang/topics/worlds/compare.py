from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.session.rules_compared import rules_compared
from decidelang.topics.worlds.summary import compared_in_worlds


def run(call: Invocation) -> Result:
    return compared_in_worlds(call, rules_compared(call))
