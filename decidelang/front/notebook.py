"""Results in a notebook. After `%load_ext decidelang`, `%%decide` cells and `%decide` lines share one session."""

import argparse
import base64
import io
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from decidelang.core.errors import DecideError
from decidelang.core.result import Remark, Result
from decidelang.front.api import Session
from decidelang.front.shell import as_text
from decidelang.render.document import answer
from decidelang.render.html import cell_html
from decidelang.render.markdown import markdown
from decidelang.render.pictures import picture_of
from decidelang.render.text import TextOutput

_SCREEN_DOTS = 96


def display_data(item: Result | Remark) -> dict[str, dict]:
    """Jupyter's `data` and `metadata`. Word and LaTeX are made from the Markdown, and LaTeX cannot take an SVG."""
    data = {"text/plain": as_text(item)}
    if not (isinstance(item, Result) and item.drawn):
        return {"data": data | {"text/html": cell_html(item), "text/markdown": markdown(answer(item))}, "metadata": {}}
    from decidelang.render.pictures.paint.figure import inches_wide, painted

    data["image/png"] = base64.b64encode(painted(picture := picture_of(item), "png")).decode()
    return {"data": data, "metadata": {"image/png": {"width": round(inches_wide(picture) * _SCREEN_DOTS)}}}


def error_lines(error: DecideError) -> list[str]:
    TextOutput(out := io.StringIO()).error(error)
    return out.getvalue().splitlines()


class CellError(DecideError):
    """Stops the notebook as any error does, but shows the script's line in place of a Python traceback."""

    _render_traceback_ = error_lines


class _DisplayingSession(Session):
    _name = "<cell>"

    def _show(self, item: Result | Remark) -> None:
        shown = display_data(item)
        display(shown["data"], metadata=shown["metadata"], raw=True)

    def _progress(self, text: str, name: str, is_there: bool) -> None:
        display({"text/plain": text}, raw=True, display_id=name, update=is_there)


class _Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        for flag, kind in (("-i", "inputs"), ("-o", "outputs")):
            self.add_argument(flag, dest=kind, nargs="+", action="extend", default=[])

    def error(self, message: str) -> NoReturn:
        raise UsageError("Write `%%decide [-i NAMES] [-o NAMES]`, with the statements on the lines below.")


def load_ipython_extension(shell: Any) -> None:
    session = _DisplayingSession()

    @no_var_expand
    def decide(line: str, cell: str | None = None) -> None:
        """Run decidelang statements: `%decide help`, or a cell that starts with `%%decide [-i NAMES] [-o NAMES]`.

        `-i` hands Python variables in first; use a data frame with `load NAME`. `-o` hands tables back afterwards, as
        data frames.
        """
        options = _Options().parse_args([] if cell is None else line.replace(",", " ").split())
        try:
            for name in options.inputs:
                if name not in shell.user_ns:
                    raise DecideError(f"There is no Python variable called `{name}`.", "Run the cell that makes it.")
                session.set(name, shell.user_ns[name])
            session.run(line if cell is None else cell)
            shell.user_ns.update({name: session.get(name).table for name in options.outputs})
        except DecideError as error:
            raise CellError(error.message, error.remedy, error.span) from None

    shell.register_magic_function(decide, "line_cell")
