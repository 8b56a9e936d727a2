"""Help that belongs to no one statement: the opening page, a few topics, and names known from elsewhere."""

OPENING = """\
decidelang combines imperfect tests and models expert judgment. Try:

  base_rate 10%; test A B C sens .7 spec .7; combine vote; compare ttb
"""
CLOSING = """
`help NAME` explains a statement, rule, model, function or column: `help ppv`.
See also `help syntax`, `help functions`, `help columns` and `help keys`.
`example` lists worked examples, and `quit` leaves the prompt."""
_HOOK = """The hook by which a plugin offers {0}: a function of this name, marked `@decidelang.hookimpl`, that returns a
    list of functions marked `@decidelang.{1}`. `plugins` lists what is installed."""
IDEAS = {
    "syntax": """A statement is a verb, then names, then options with their values, and ends at a new line or `;`. It
        continues inside brackets and after a trailing operator or comma. `#` starts a comment.

        Numbers are written `.7`, `0.7` or `70%`. Text goes in quotes, and a name with spaces or symbols in backticks.
        A value that needs arithmetic goes in brackets. `<-` keeps a value or a result, and `$` reads a column.""",
    "report": """`decidelang study.dcs --report study.docx` writes a script's results as a paper, in Word, HTML or
        Markdown. `label` gives it your readers' words. For one table alone, `write r "table.docx"`.""",
    "expressions": """Expressions are those of R, on whole vectors: `+ - * / ^`, comparisons, `& | !`, `%in%`, `1:5`,
        `x[2]` (counted from 1), `x[x > 0]` and `if (c) a else b`. The constants are TRUE, FALSE, Inf, and NA for a
        missing value. Lengths must match or be 1. There are no loops; `sweep` tries several values.""",
    "data": "The table that `load` has read. Its columns can also be used by their names alone.",
    "average": "In a table of judges, the mean of the judges' own figures. Judges with no figure are left out.",
    "composite": """In a table of judges, one more judge whose rating of each case is the judges' mean rating. Averaging
        cancels much of their error, so its figures are not the `average` of theirs.""",
    "keys": """At the prompt, Tab completes a word. Up and Down go through earlier lines, Ctrl-R searches them, and
        Right accepts the grey suggestion.

        Enter runs a finished statement and continues an unfinished one; an empty line ends it anyway. Alt-Enter adds
        a line without running. Ctrl-C clears the line or cancels a computation, and keeps the session. Ctrl-D, `quit`,
        `exit` and `q()` leave.""",
    "decidelang_rules": _HOOK.format("rules", "rule"),
    "decidelang_models": _HOOK.format("models of judgment", "model"),
    "decidelang_methods": _HOOK.format("methods for `formula`", "method"),
    "decidelang_statements": _HOOK.format("statements", "statement"),
}
EXAMPLES = {
    "syntax": "base_rate (1 / 1000)\ntest `PHQ-9` sens 88% spec 85%\nr <- posterior `PHQ-9`+\nr$posterior",
    "report": 'base_rate .1\ntest A sens .9 spec .8\nlabel A "the rapid test"\nevaluate A',
    "expressions": 'x <- c(.1, .3, .5)\nx[x > .2] * 100\nif (mean(x) > .2) "high" else "low"',
    "data": 'load "data/weiner.csv" weights n\nhead(data)',
}

_ALSO_CALLED = {
    "report": "word docx manuscript",
    "ppv": "ppp precision positive_predictive_value positive_predictive_power",
    "npv": "npp negative_predictive_value negative_predictive_power",
    "accuracy": "hit_rate hr efficiency correct_fraction",
    "base_rate": "prevalence prior br pretest_probability pre_test_probability",
    "sens": "sensitivity recall tpr true_positive_rate",
    "spec": "specificity tnr true_negative_rate",
    "lr_pos": "lr lr+ likelihood_ratio positive_likelihood_ratio",
    "lr_neg": "negative_likelihood_ratio",
    "posterior": "posttest_probability post_test_probability",
    "phi": "mcc",
    "auc": "auroc c_statistic",
    "outcome": "gold_standard reference_standard",
    "criterion": "restriction_of_range range_restriction lawley thorndike",
    "correlate": "matrix correlation_matrix tetrachoric intercorrelations",
    "test": "binormal norms",
    "cut": "cut_off cutpoint",
    "ttb": "take_the_best",
    "vote": "majority",
    "any": "parallel",
    "all": "series serial",
    "bayes": "naive_bayes",
    "increment": "incremental_validity",
    "scored": "cross_validation cross_validated",
    "load": "read import csv excel spss stata sas rds",
    "pivot_longer": "melt gather reshape",
    "pivot_wider": "spread dcast",
    "collapse": "aggregate redcap",
    "table": "crosstab",
    "write": "export",
    "expressions": "if else true false na inf operators %in% + - * / ^ : & | ! == != < <= > >=",
    "syntax": "<- = $ backticks comments",
    "keys": "quit exit q",
}
OTHER_NAMES = {other: ours for ours, others in _ALSO_CALLED.items() for other in others.split()}
