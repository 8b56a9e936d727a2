"""The columns of `evaluate` and `recruit`."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_SCAN = 'load "data/clinic.csv"\noutcome ill\ntest scan\nr <- evaluate scan'
_GRADED = 'load "data/clinic.csv"\noutcome ill\ntest score cut c(6, 9, 12)\nr <- evaluate score'
_PLAN = "base_rate .1\ntest A sens .9 spec .85\ntest B sens .8 spec .9\nr <- recruit A"

COLUMNS = [
    ColumnHelp(
        "evaluate",
        _SCAN,
        {
            "dor": "The diagnostic odds ratio, `lr_pos` over `lr_neg`: 1 for a useless test, and higher is better.",
            "counts": "An extra table of each result by outcome, with no result and no outcome counted too.",
            "flow": "An extra table that follows everyone who was loaded to a result and an outcome, as STARD asks.",
            "per_1000": "An extra table of `tp`, `fp`, `fn` and `tn` in 1,000 people, at each base rate.",
            "worst_case": "An extra table of sens and spec if every case with no result is called wrongly, or rightly.",
        },
    ),
    ColumnHelp(
        "evaluate's `counts`",
        f"{_SCAN}\nr <- r$counts",
        {
            "result": "Positive, negative or no result.",
            "present": "How many people with the condition got this result.",
            "absent": "How many people without the condition got this result.",
            "no_outcome": "How many people got this result and have no outcome.",
        },
    ),
    ColumnHelp(
        "evaluate's `flow`",
        f"{_SCAN}\nr <- r$flow",
        {"step": "Whom `n` counts: those loaded, left out for a reason, tested, with a result, or with its outcome."},
    ),
    ColumnHelp(
        "evaluate's `per_1000`", f"{_SCAN}\nr <- r$per_1000", {"no_result": "How many of 1,000 people get no result."}
    ),
    ColumnHelp(
        "evaluate's `worst_case`",
        f"{_SCAN}\nr <- r$worst_case",
        {"called": "Whether every case with no result is taken to be called `wrongly` or `rightly`."},
    ),
    ColumnHelp(
        "evaluate, for a graded test",
        _GRADED,
        {"levels": "An extra table with the counts, likelihood ratio and posterior at each level of a graded test."},
    ),
    ColumnHelp(
        "evaluate's `levels`",
        f"{_GRADED}\nr <- r$levels",
        {
            "level": "One of a graded test's results.",
            "lr": "The likelihood ratio of this level: what it multiplies the odds by.",
        },
    ),
    ColumnHelp(
        "evaluate with `by`",
        f"{_SCAN} by sex",
        {"groups": "An extra table that tests whether sens, and spec, differ between the groups."},
    ),
    ColumnHelp(
        "evaluate's `groups`",
        f"{_SCAN} by sex\nr <- r$groups",
        {
            "figure": "Whether the row is about `sens` or `spec`.",
            "difference": "With two groups, the figure in the second less that in the first.",
        },
    ),
    ColumnHelp(
        "recruit with `margin`",
        f"{_PLAN} margin .05",
        {
            "cases": "How many people with the condition, and with a result, give `sens` the margin.",
            "controls": "How many people without the condition, and with a result, give `spec` the margin.",
            "n": "How many people to recruit, so as to expect enough in each group at the base rate.",
            "n_sure": "How many people to recruit for nine studies in ten to meet both margins.",
        },
    ),
    ColumnHelp(
        "recruit with `power`",
        f"{_PLAN} B power .8",
        {
            "first": "The sensitivity or specificity of the test or rule that was named first.",
            "second": "The sensitivity or specificity of the test or rule that was named second.",
            "discordant": "The share of the group on whom the two differ. The more they do, the larger the study.",
            "needed": "How many people of the row's group give the power: with the condition for `sens`, else without.",
            "n_exact": "As `n`, if the study will use McNemar's exact test, as `compare` does.",
            "n_worst": "As `n`, if the two keep their figures but differ on as many people as they can.",
        },
    ),
]

QUANTITIES = {
    "counts": Quantity("Results against the outcome"),
    "flow": Quantity("Flow of participants"),
    "per_1000": Quantity("Results in 1,000 people"),
    "worst_case": Quantity("Accuracy if every case with no result had been called wrongly, and if rightly"),
    "levels": Quantity("What each level of the result means"),
    "groups": Quantity("Differences between groups"),
    "step": Quantity("Step"),
    "present": Quantity("With the condition", "count"),
    "absent": Quantity("Without it", "count"),
    "result": Quantity("Result"),
    "no_outcome": Quantity("No outcome", "count"),
    "everyone": Quantity("Total", "count"),
    "no_result": Quantity("No result", "count"),
    "inconclusive": Quantity("No result", "share"),
    "n": Quantity("Participants", "count"),
    "called": Quantity("Called"),
    "figure": Quantity("Figure"),
    "difference": Quantity("Difference", "points"),
    "level": Quantity("Level"),
    "lr": Quantity("Likelihood ratio", "ratio"),
    "cases": Quantity("With the condition", "count"),
    "controls": Quantity("Without it", "count"),
    "n_sure": Quantity("For 90% assurance", "count"),
    "first": Quantity("First", "share"),
    "second": Quantity("Second", "share"),
    "discordant": Quantity("Discordant", "share"),
    "needed": Quantity("Needed in the group", "count"),
    "n_exact": Quantity("For the exact test", "count"),
    "n_worst": Quantity("At the worst dependence", "count"),
}
