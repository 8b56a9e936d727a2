"""The columns of the lists that the workbench gives."""

from decidelang.core.quantities import Columns

COLUMNS = [
    Columns(
        "rules and models",
        "r <- rules",
        {
            "syntax": "How the rule or model is written, with the defaults of its arguments.",
            "meaning": "The first sentence of its help.",
            "origin": "Where it comes from: built-in, a package and its version, a plugin file, or your own script.",
        },
    ),
    Columns(
        "plugins",
        "r <- plugins",
        {
            "plugin": "The name of the plugin's entry point or file.",
            "status": "Whether it is working, partly working or failed; the notes say what is wrong.",
            "rules": "The rules that the plugin adds.",
            "models": "The models that the plugin adds.",
            "methods": "The methods for `formula` that the plugin adds.",
            "statements": "The statements that the plugin adds.",
        },
    ),
    Columns("example", "r <- example", {"example": "The example's name.", "shows": "What the example is about."}),
]
