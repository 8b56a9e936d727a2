from decidelang.session.invocation import Invocation
from decidelang.session.state import State
from decidelang.session.statement import statement


@statement(syntax="reset", example="base_rate .1\nreset\nshow")
def run(call: Invocation) -> None:
    """Forget every declaration, variable and setting, and any loaded data."""
    call.session.state = State()
