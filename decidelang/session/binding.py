"""Sorts the values after a verb into names and options."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from decidelang.core.errors import DecideError, closest, unknown
from decidelang.core.result import Result
from decidelang.plugin.statement import Verb
from decidelang.session import runs
from decidelang.session.state import State
from decidelang.session.statement import Statement, statement_of, unknown_verb
from decidelang.syntax import nodes
from decidelang.syntax.nodes import Node

_NAMES_ONLY = ("new", "test", "column", "word", "rule", "combination", "model", "result")
Options = dict[str, list[Node]]


def bind(command: nodes.Command, state: State, verbs: Mapping[str, Verb]) -> tuple[Statement, list[Node], Options]:
    if command.verb.name not in verbs:
        raise unknown_verb(command.verb, verbs)
    statement = statement_of(verbs[command.verb.name])
    if command.definition is not None and not statement.defines:
        remedy = f"An option's value follows it directly. {statement.usage}"
        raise DecideError(f"`{statement.verb}` takes no `=`.", remedy, command.span)
    if command.definition is not None and len(command.items) > 1 and _is_option(statement, command.items[-1]):
        meant = f"{command.items[-1].span.text} {command.definition.span.text}"
        raise DecideError("An option takes its value without `=`.", f"Write `{meant}`.", command.items[-1].span)
    items = list(_with_option_calls_split(statement, [*command.items, *command.trailing]))
    items = _with_names_quoted(statement, items, state)
    needs_name = bool(statement.first) and not statement.optional
    count = int(needs_name and bool(command.items))
    while count < len(command.items) and not _is_option(statement, items[count]):
        count += 1
    names = items[:count]
    _check_names(statement, names, command)
    return statement, names, _options(statement, items[count:])


def written_out(statement: Statement, names: list[Node], options: Options, state: State) -> tuple[list[Node], Options]:
    """With variables that hold names written out, and each `A to B`, unless something is itself called `to`."""
    has_runs = " to " in statement.syntax or not _is_column_or_test("to", state)

    def in_full(items: list[Node], kept: int = 0) -> list[Node]:
        items = [*items[:kept], *(one for each in items[kept:] for one in runs.held_names(each, state))]
        return runs.among_names(items, state) if has_runs else items

    if statement.rest in _NAMES_ONLY:
        names = in_full(names, kept=int(statement.first not in ("", *_NAMES_ONLY)))
    return names, {word: in_full(values) if word in statement.all_lists else values for word, values in options.items()}


def _is_option(statement: Statement, node: Node) -> bool:
    return isinstance(node, nodes.Name) and not node.quoted and node.name in statement.all_options


def _with_option_calls_split(statement: Statement, items: list[Node]) -> Iterator[Node]:
    """`where(x > 1)` parses as a call, but means `where (x > 1)`."""
    for item in items:
        if isinstance(item, nodes.Call) and _is_option(statement, item.function) and len(item.arguments) == 1:
            yield from (item.function, nodes.Group(item.span, item.arguments[0]))
        else:
            yield item


def _with_names_quoted(statement: Statement, items: list[Node], state: State) -> list[Node]:
    """A column, test or variable may be called like an option. The word is that name where no value follows it."""
    items = list(items)
    for place, node in enumerate(items):
        if isinstance(node, nodes.Name) and _is_option(statement, node):
            following = items[place + 1 : place + 3]
            if statement.first == "value":
                held = state.variables.get(node.name)
                is_name = held is not None and (not following or (place == 0 and isinstance(held, Result)))
            else:
                is_name = _is_column_or_test(node.name, state) and not _has_value(statement, node, following, state)
            if is_name:
                items[place] = replace(node, quoted=True)
    return items


def _has_value(statement: Statement, option: nodes.Name, following: list[Node], state: State) -> bool:
    if not following or _lacks_value(statement, following):
        return False
    value, meaning = following[0], statement.all_options[option.name]
    if not isinstance(value, nodes.Name) or value.name in state.variables or f"`{value.name}`" in meaning:
        return True
    if "column" in meaning or "name" in meaning or option.name in statement.all_lists:
        return _is_column_or_test(value.name, state) or not _is_option(statement, value)
    return not (_is_column_or_test(value.name, state) or _is_option(statement, value))


def _is_column_or_test(name: str, state: State) -> bool:
    return name in state.tests or name in state.table or name in map(str.casefold, state.table.columns)


def _check_names(statement: Statement, names: list[Node], command: nodes.Command) -> None:
    if statement.first and not statement.optional and not names:
        raise DecideError(f"`{statement.verb}` needs more than its name.", statement.usage, command.span)
    for place, node in enumerate(names):
        subject, following = statement.rest if place else statement.first, names[place + 1 : place + 2]
        if isinstance(node, nodes.Name) and statement.all_options and (place or statement.optional or not subject):
            has_value = following and subject in _NAMES_ONLY
            if not subject or (has_value and _reads_as_option(statement, node, following[0])):
                raise _unknown_option(statement, node)
        if not subject:
            problem = f"`{statement.verb}` does not expect `{node.span.text}` here."
            raise DecideError(problem, statement.usage, node.span)


def _reads_as_option(statement: Statement, word: nodes.Name, value: Node) -> bool:
    """Whether a word among the names, with this after it, was meant as an option and its value."""
    if isinstance(value, nodes.Literal | nodes.Group):
        return statement.verb != "correlate" or bool(closest(word.name, statement.all_options))
    takes_call = isinstance(value, nodes.Call) and statement.rest in ("new", "test")
    return takes_call and bool(closest(word.name, statement.all_options))


def _options(statement: Statement, items: list[Node]) -> Options:
    options: Options = {}
    position = 0
    while position < len(items):
        word = items[position]
        if not isinstance(word, nodes.Name):
            problem = f"`{word.span.text}` follows an option that already has its value."
            raise DecideError(problem, "Put arithmetic in brackets, and several values in `c(...)`.", word.span)
        if not _is_option(statement, word):
            raise _unknown_option(statement, word)
        if word.name in options:
            raise DecideError(f"The option `{word.name}` is given twice.", "Remove one.", word.span)
        end = position + 2
        if end > len(items) or _lacks_value(statement, items[position + 1 : end + 1]):
            remedy = f"It gives {statement.all_options[word.name]}."
            raise DecideError(f"`{word.name}` needs a value after it.", remedy, word.span)
        while word.name in statement.all_lists and end < len(items) and not _is_option(statement, items[end]):
            end += 1
        options[word.name], position = items[position + 1 : end], end
    return options


def _lacks_value(statement: Statement, following: list[Node]) -> bool:
    """In `sens spec .7` the word after `sens` is the next option; in `cost cost` it is a variable."""
    return len(following) == 2 and _is_option(statement, following[0]) and not isinstance(following[1], nodes.Name)


def _unknown_option(statement: Statement, word: nodes.Name) -> DecideError:
    of_an_expression = statement.defines and not statement.first
    if not statement.all_options or (of_an_expression and not closest(word.name, statement.all_options)):
        remedy = f"A name with spaces goes in backticks, as in `PE confirmed`. {statement.usage}"
        return DecideError(f"`{statement.verb}` does not expect `{word.name}` here.", remedy, word.span)
    return unknown(f"option of `{statement.verb}`", word.name, statement.all_options, word.span, statement.usage)
