"""The functions of the expression language."""

from decidelang.language.function import Function
from decidelang.language.functions import drawing, elementwise, looks, summaries, tables, vectors

FUNCTIONS: dict[str, Function] = {
    item.name: item
    for module in (vectors, elementwise, summaries, tables, looks, drawing)
    for item in vars(module).values()
    if isinstance(item, Function)
}
