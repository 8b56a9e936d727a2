from decidelang.core.result import Result
from decidelang.session.invocation import Invocation
from decidelang.topics.worlds.summary import increment_in_worlds


def run(call: Invocation) -> Result:
    names = call.tests([*call.lists["over"], *call.names])
    base, added = names[: -len(call.names)], names[-len(call.names) :]
    return increment_in_worlds(call, added, base, f"{' '.join(added)} over {' '.join(base)}")
