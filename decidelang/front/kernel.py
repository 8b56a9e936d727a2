"""The Jupyter kernel. `jupyter/kernel.json`, which is installed with the package, starts it."""

import sys
from copy import copy
from typing import Any, ClassVar

from decidelang.core.errors import Source
from decidelang.core.result import Remark, Result
from decidelang.core.version import __version__
from decidelang.front.repl.completion import completions
from decidelang.front.repl.lexer import as_script, drafts, is_complete, tokens
from decidelang.front.shell import Shell, as_error, as_text
from decidelang.topics.workbench.manual import Manual

try:
    from ipykernel.kernelapp import IPKernelApp
    from ipykernel.kernelbase import Kernel

    from decidelang.front.notebook import display_data, error_lines
except ModuleNotFoundError:
    sys.exit('The decidelang kernel needs an extra: pip install "decidelang[kernel]"')

Reply = dict[str, Any]


def _run(code: str, shell: Shell) -> Reply | None:
    """Gives any failure."""
    try:
        shell.run_cell(Source(as_script(code), "<cell>"))
    except (Exception, KeyboardInterrupt) as raised:
        return {"ename": "Error", "evalue": as_error(raised).message, "traceback": error_lines(as_error(raised))}
    return None


class DecideKernel(Kernel):
    implementation, implementation_version = "decidelang", __version__
    banner = f"decidelang {__version__}. Type `help` to begin."
    language_info: ClassVar[Reply] = {
        "name": "decidelang",
        "version": __version__,
        "file_extension": ".dcs",
        "mimetype": "text/x-decidelang",
        "pygments_lexer": "decidelang",
        "codemirror_mode": "r",
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._shell, self._silent = Shell(self._show, self._warn, self._progress), False

    @property
    def kernel_info(self) -> Reply:
        """The base class claims a debugger and subshells, which are Python's."""
        return {**super().kernel_info, "supported_features": [], "debugger": False}

    async def do_execute(
        self, code: str, silent: bool, store_history: bool = True, user_expressions: Reply | None = None, **_: Any
    ) -> Reply:
        self._silent, reply = silent, {"execution_count": self.execution_count}
        if failure := _run(code, self._shell):
            self._send("error", failure)
            return {"status": "error", **reply, **failure}
        values = {key: self._inline(text) for key, text in (user_expressions or {}).items()}
        return {"status": "ok", **reply, "payload": [], "user_expressions": values}

    def _inline(self, expression: str) -> Reply:
        """What stands in a document's sentence for some code: its value, or its verdict. The session is untouched."""
        apart, shown = copy(self._shell), list[Result | Remark]()
        apart.history, apart.output = [], shown.append
        if failure := _run(expression, apart):
            return {"status": "error", **failure}
        text = " ".join(" ".join(item.verdict) or as_text(item) for item in shown if isinstance(item, Result))
        return {"status": "ok", "data": {"text/plain": " ".join(text.split())}, "metadata": {}}

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, choices = completions(code[:cursor_pos], self._shell.state, self._shell.registry)
        span = {"cursor_start": cursor_pos - len(typed), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": list(choices), **span, "metadata": {}}

    async def do_inspect(self, code: str, cursor_pos: int, *_: Any, **__: Any) -> Reply:
        """The help on the word at the cursor, or else on its statement."""
        names = [token for token in tokens(code) if token.type == "name"]
        words = [name.strip("`") for name in names if 0 <= cursor_pos - (name.start_pos or 0) <= len(name)]
        if statement := drafts(tokens(code[:cursor_pos]), self._shell.verbs)[-1].statement:
            words.append(statement.verb)
        entries = next(filter(None, map(Manual(self._shell.state, self._shell.registry).entries, words)), [])
        data = {"text/plain": "\n\n".join(entry.text for entry in entries)} if entries else {}
        return {"status": "ok", "found": bool(entries), "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        is_whole = is_complete(code, self._shell.verbs)
        return {"status": "complete"} if is_whole else {"status": "incomplete", "indent": "  "}

    def _warn(self, problem: str) -> None:
        self._send("stream", {"name": "stderr", "text": f"warning: {problem}\n"})

    def _progress(self, text: str, name: str, is_there: bool) -> None:
        content = {"data": {"text/plain": text}, "metadata": {}, "transient": {"display_id": name}}
        self._send("update_display_data" if is_there else "display_data", content)

    def _show(self, item: Result | Remark) -> None:
        self._send("display_data", display_data(item))

    def _send(self, kind: str, content: Reply) -> None:
        if not self._silent:
            self.send_response(self.iopub_socket, kind, content)


if __name__ == "__main__":
    IPKernelApp.launch_instance(kernel_class=DecideKernel)
