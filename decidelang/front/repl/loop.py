"""The prompt: read, run and print until the user leaves."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style

from decidelang.core.errors import Source
from decidelang.core.version import __version__
from decidelang.core.words import counted, percent, visible
from decidelang.front.repl.completion import completions
from decidelang.front.repl.lexer import DecideLexer, as_script, drafts, is_complete, tokens
from decidelang.front.shell import CANCELLED, Terminal, as_error, print_error
from decidelang.language.sweeps import Swept
from decidelang.plugin.statement import Verb
from decidelang.session.interpreter import Interpreter
from decidelang.session.state import State

KEYS = "Tab completes, Ctrl-R searches history, Ctrl-C cancels, Ctrl-D leaves"
FAREWELL = re.compile(r"\s*((quit|exit)(\(\))?|q\(\))\s*;?\s*")
_MOST_NAMES = 5
_GREETING = f"decidelang {__version__}. Type `help` to begin, `example` for examples, `quit` to leave."
# The terminal's own named colours, which stay legible on both dark and light backgrounds.
_STYLE = {
    "prompt": "bold",
    "pygments.keyword": "bold ansiblue",
    "pygments.keyword.constant": "nobold ansimagenta",
    "pygments.name.attribute": "ansicyan",
    "pygments.name.function": "bold",
    "pygments.literal.number": "ansimagenta",
    "pygments.literal.string": "ansigreen",
    "pygments.comment": "italic ansibrightblack",
}


def run_repl(terminal: Terminal) -> None:
    prompt = _prompt(terminal)
    print(_GREETING)
    terminal.start_afresh()
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                if FAREWELL.fullmatch(text := prompt.prompt()):
                    return
                run_entry(terminal, text)


def run_entry(terminal: Terminal, text: str) -> None:
    """Run what was typed. Whatever goes wrong, the session stays as it was before the statement that failed."""
    try:
        terminal.run(Source(as_script(text), "<prompt>"))
    except KeyboardInterrupt:
        terminal.format.aside(["", CANCELLED])
    except Exception as error:
        print_error(as_error(error))


class _Completer(Completer):
    def __init__(self, session: Interpreter) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if complete_event.completion_requested or document.current_line_before_cursor.strip():
            typed, choices = completions(document.text_before_cursor, self._session.state, self._session.registry)
            for text, meaning in choices.items():
                yield Completion(text, -len(typed), visible(text), visible(meaning))


def _prompt(session: Interpreter) -> PromptSession[str]:
    keys, completer = KeyBindings(), _Completer(session)
    on = partial(keys.add, filter=has_focus("DEFAULT_BUFFER"))

    @on("enter")
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        buffer.complete_state = None
        if is_complete(buffer.text, session.verbs):
            buffer.validate_and_handle()
        else:
            buffer.newline()

    @on("tab")
    def complete(event: KeyPressEvent) -> None:
        """Unlike the default, this does not wait for the menu, so a quick typist's Tab is not lost."""
        buffer = event.current_buffer
        menu = buffer.complete_state
        if menu and len(menu.completions) > 1:
            buffer.complete_next()
            return
        found = list(completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
        if len(found) == 1:
            buffer.apply_completion(found[0])
        else:
            buffer.start_completion(insert_common_part=True)

    on("escape", "enter")(lambda event: event.current_buffer.newline())

    def status() -> str:
        lines = declared(session.state), hint(prompt.default_buffer.document.text_before_cursor, session.verbs)
        width = prompt.output.get_size().columns - 1
        return "\n".join(line if len(line) <= width else f"{line[: width - 3]}..." for line in map(visible, lines))

    prompt: PromptSession[str] = PromptSession(
        "> ",
        prompt_continuation="+ ",
        multiline=True,
        lexer=PygmentsLexer(type("SessionLexer", (DecideLexer,), {"verbs": session.verbs})),
        completer=completer,
        history=PrivateHistory(),
        auto_suggest=AutoSuggestFromHistory(),
        key_bindings=keys,
        bottom_toolbar=status,
        style=Style.from_dict(_STYLE),
        include_default_pygments_style=False,
        reserve_space_for_menu=6,
        enable_suspend=True,
    )
    return prompt


def declared(state: State) -> str:
    """The first line under the prompt."""
    parts = []
    if state.data:
        parts.append(f"{state.data.fitting.name} ({counted(len(state.data.fitting.table), 'row')})")
        parts += [f"validating on {state.data.validation.name}"] if state.data.validation else []
        parts += [f"outcome {state.data.outcome.text}"] if state.data.outcome else []
        parts += ["judges"] if state.data.judging.ratings else []
        parts += _named("cues", list(state.data.judging.cues))
    if state.worlds is not None:
        parts.append(counted(len(state.worlds), "simulated world"))
    if state.base_rate is not None:
        parts.append(f"base rate {'varies' if isinstance(state.base_rate, Swept) else percent(state.base_rate, 4)}")
    parts += _named("tests", list(state.tests))
    parts += [counted(len(state.correlations), "correlation")] if state.correlations else []
    parts += ["costs"] if state.costs else []
    parts += _named("sweep", [axis for axis in state.axes if axis != "base_rate"])
    parts += _named("combined", list(state.models))
    return " | ".join(parts) or "Nothing is declared yet"


def _named(kind: str, names: list[str]) -> list[str]:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return [f"{kind} {' '.join(names[:_MOST_NAMES])}{more}"] if names else []


def hint(text: str, verbs: Mapping[str, Verb]) -> str:
    """The second line: the form of the statement that shares the most words with what is typed."""
    draft = drafts(tokens(text), verbs)[-1]
    if draft.statement is None:
        return KEYS
    forms = draft.statement.syntax.splitlines()
    return max(forms, key=lambda form: len({word.strip("[]") for word in form.split()} & {*draft.body}))


class PrivateHistory(FileHistory):
    """Where the file cannot be read or written, the history lasts as long as the session."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or user_state_path("decidelang", appauthor=False) / "history"
        super().__init__(self.path)

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600))
            self.path.chmod(0o600)
            super().store_string(string)
