from dataclasses import replace

from decidelang.core.errors import DecideError, unknown
from decidelang.core.result import Drawing, Result
from decidelang.core.table import Table
from decidelang.core.words import figure, listing
from decidelang.render.pictures import picture_names, picture_of, picture_text
from decidelang.session.invocation import Invocation, statement
from decidelang.session.naming import for_readers
from decidelang.syntax.nodes import Group, Name, Node
from decidelang.topics.workbench.write import save

_ENDINGS = (".svg", ".png", ".pdf", ".tif", ".tiff")
_WIDEST, _LONGEST_TITLE, _MOST_SUGGESTED = 60, 300, 5


@statement(
    syntax='plot [RESULT] [PICTURE] ["FILE"] [title "TEXT"] [width CM]',
    example="base_rate .1\ntest A B C sens .7 spec .7\ncombine vote\nplot\nplot tree",
    options={"title": "a title in place of the picture's own", "width": "the figure's width in centimetres"},
    first="value",
    rest="file",
    optional=True,
)
def run_plot(call: Invocation) -> Result | None:
    """Draw a result, or else the last one: as text in a terminal, as a figure in a notebook or a report.

    With a file name that ends in .svg, .png, .pdf or .tiff it writes a figure to that file. Most results have more
    than one picture: after `combine`, `plot tree` draws natural frequencies, and `plot ppv` that figure for each rule.
    A plot says which others there are.
    """
    words = [word.inner if isinstance(word, Group) else word for word in call.names]  # As in R's `plot(r)`.
    kept = {name: value for name, value in call.state.variables.items() if isinstance(value, Result)}
    result = kept[_name(words.pop(0))] if words and _name(words[0]) in kept else call.state.last
    if result is None:
        raise DecideError("There is no result to draw.", "Ask a question first, such as `combine vote` or `compare`.")
    names, first = picture_names(result), _name(words[0]) if words else ""
    name = _name(words.pop(0)) if first in names else ""
    is_file = getattr(call.state.variables.get(first), "kind", None) == "text" or first.lower().endswith(_ENDINGS)
    if names and first and not name and not is_file:
        raise unknown("result or picture", first, [*kept, *names], words[0].span)
    title = call.text(call.options["title"], "A title") if "title" in call.options else ""
    if len(title) > _LONGEST_TITLE:
        problem = f"This title is past the limit of {_LONGEST_TITLE} letters."
        raise DecideError(problem, "Shorten it.", call.options["title"].span)
    result = replace(for_readers(result, call.state), drawing=Drawing(name, title))
    if "width" in call.options:
        result = replace(result, drawing=Drawing(name, title, _width(call, result)))
    if len(words) > 1:
        raise DecideError(f"`plot` does not expect `{words[1].span.text}` here.", call.statement.usage, words[1].span)
    if words:
        _write(call, result, words[0])
        return None
    others = [] if name else [f"`{other}`" for other in names[1:]]
    more = [f"Other pictures to name after `plot`: {listing(others, most=_MOST_SUGGESTED)}."] if others else []
    return Result(Table(), blocks=[picture_text(result)], remarks=more, drawn=result)


def _width(call: Invocation, result: Result) -> float:
    from decidelang.render.pictures.paint.figure import narrowest

    node, least = call.options["width"], narrowest(picture_of(result))
    width, most = call.number(node, "`width`"), max(least, _WIDEST)
    if not least <= width <= most:
        remedy = f"Give from {figure(least)} to {figure(most)} centimetres; any less and its lettering would not fit."
        raise DecideError(f"This picture cannot be {node.span.text} centimetres wide.", remedy, node.span)
    return width


def _name(word: Node) -> str:
    return word.name if isinstance(word, Name) else ""


def _write(call: Invocation, result: Result, node: Node) -> None:
    picture = picture_of(result)
    if not isinstance(node, Name) and getattr(call.scope.value(node), "kind", None) != "text":
        remedy = "Name a result and one of its pictures, as in `plot r ppv`, or a file in quotes."
        raise DecideError(f"`plot` draws whole results, so it cannot draw `{node.span.text}`.", remedy, node.span)
    path = call.path(node)
    if (ending := path.suffix.lower()) not in _ENDINGS:
        problem = f'The name "{path.name}" does not say which kind of picture to write.'
        raise DecideError(problem, f"End it with {listing(_ENDINGS, 'or')}.", node.span)

    def content() -> bytes:
        from decidelang.render.pictures.paint.figure import painted, undrawable

        if ending != ".svg" and (boxes := undrawable(picture)):
            call.remark(f"{boxes} An .svg file keeps them as text.")
        return painted(picture, ending[1:])

    save(call, node, content, f"Wrote {path.name}.", remade=True)
