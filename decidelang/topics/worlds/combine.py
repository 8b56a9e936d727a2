from decidelang.core.result import Result
from decidelang.session.combining import declared_combination
from decidelang.session.invocation import Invocation
from decidelang.topics.worlds.summary import combined_in_worlds


def run(call: Invocation) -> Result:
    return combined_in_worlds(call, declared_combination(call))
