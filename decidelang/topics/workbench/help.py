from collections.abc import Mapping

from decidelang.core.errors import DecideError, closest
from decidelang.core.result import Result
from decidelang.core.table import Table
from decidelang.plugin.statement import Verb
from decidelang.session.invocation import Invocation
from decidelang.session.statement import statement
from decidelang.topics.workbench.manual import ideas
from decidelang.topics.workbench.manual.entries import described, entries_for, topic_names


@statement(syntax="help [NAME]", example="help ppv", first="topic", rest="topic", optional=True)
def run(call: Invocation) -> Result:
    """Explain a statement, option, rule, model, function or result column, with an example that runs.

    Names known from elsewhere work too, such as `help PPP` or `help hit rate`.
    """
    if not call.names:
        return Result(Table(), views=(), blocks=[_opening(call.session.verbs)])
    span = call.names[0].span.through(call.names[-1].span)
    name, registry = span.text.strip("()`\"' "), call.session.registry
    entries = entries_for(name, call.state, registry) or entries_for(
        call.names[0].span.text.partition("(")[0], call.state, registry
    )
    if not entries:
        match = closest(name, topic_names(call.state, registry))
        remedy = f"Did you mean `help {match}`?" if match else "`help` alone lists the statements."
        raise DecideError(f"There is no help on `{name}`.", remedy, span)
    return Result(Table(), views=(), blocks=[entry.text for entry in entries])


def _opening(verbs: Mapping[str, Verb]) -> str:
    groups: dict[str, list[str]] = {}
    for verb in verbs.values():
        groups.setdefault(verb.topic, []).append(verb.name)
    listed = described({title: ", ".join(words) for title, words in groups.items()})
    return "\n".join([ideas.OPENING, listed, ideas.CLOSING])
