"""The columns of `evaluate` and `recruit`."""

from decidelang.core.quantities import Columns, Quantity

_SCAN = 'load "data/clinic.csv"\noutcome ill\ntest scan\nr <- evaluate scan'
_GRADED = 'load "data/clinic.csv"\noutcome ill\ntest score cut c(6, 9, 12)\nr <- evaluate score'
_PLAN = "base_rate .1\ntest A sens .9 spec .85\ntest B sens .8 spec .9\nr <- recruit A"

COLUMNS = [
    Columns(
        "evaluate",
        _SCAN,
        {
            "dor": "The diagnostic odds ratio, `lr_pos` over `lr_neg`: 1 for a useless test, and higher is better.",
            "counts": Quantity(
                "Results against the outcome",
                help="An extra table of each result by outcome, with no result and no outcome counted too.",
            ),
            "flow": Quantity(
                "Flow of participants",
                help="An extra table that follows everyone who was loaded to a result and an outcome, as STARD asks.",
            ),
            "per_1000": Quantity(
                "Results in 1,000 people",
                help="An extra table of `tp`, `fp`, `fn` and `tn` in 1,000 people, at each base rate.",
            ),
            "worst_case": Quantity(
                "Accuracy if every case with no result had been called wrongly, and if rightly",
                help="An extra table of sens and spec if every case with no result is called wrongly, or rightly.",
            ),
        },
    ),
    Columns(
        "evaluate's `counts`",
        f"{_SCAN}\nr <- r$counts",
        {
            "result": Quantity("Result", help="Positive, negative or no result."),
            "present": Quantity(
                "With the condition", "count", help="How many people with the condition got this result."
            ),
            "absent": Quantity("Without it", "count", help="How many people without the condition got this result."),
            "no_outcome": Quantity("No outcome", "count", help="How many people got this result and have no outcome."),
        },
    ),
    Columns(
        "evaluate's `flow`",
        f"{_SCAN}\nr <- r$flow",
        {
            "step": Quantity(
                "Step",
                help="Whom `n` counts: those loaded, left out for a reason, tested, with a result, or with its "
                "outcome.",
            )
        },
    ),
    Columns(
        "evaluate's `per_1000`",
        f"{_SCAN}\nr <- r$per_1000",
        {"no_result": Quantity("No result", "count", help="How many of 1,000 people get no result.")},
    ),
    Columns(
        "evaluate's `worst_case`",
        f"{_SCAN}\nr <- r$worst_case",
        {
            "called": Quantity(
                "Called", help="Whether every case with no result is taken to be called `wrongly` or `rightly`."
            )
        },
    ),
    Columns(
        "evaluate, for a graded test",
        _GRADED,
        {
            "levels": Quantity(
                "What each level of the result means",
                help="An extra table with the counts, likelihood ratio and posterior at each level of a graded test.",
            )
        },
    ),
    Columns(
        "evaluate's `levels`",
        f"{_GRADED}\nr <- r$levels",
        {
            "level": Quantity("Level", help="One of a graded test's results."),
            "lr": Quantity(
                "Likelihood ratio", "ratio", help="The likelihood ratio of this level: what it multiplies the odds by."
            ),
        },
    ),
    Columns(
        "evaluate with `by`",
        f"{_SCAN} by sex",
        {
            "groups": Quantity(
                "Differences between groups",
                help="An extra table that tests whether sens, and spec, differ between the groups.",
            )
        },
    ),
    Columns(
        "evaluate's `groups`",
        f"{_SCAN} by sex\nr <- r$groups",
        {
            "figure": Quantity("Figure", help="Whether the row is about `sens` or `spec`."),
            "difference": Quantity(
                "Difference", "points", help="With two groups, the figure in the second less that in the first."
            ),
        },
    ),
    Columns(
        "recruit with `margin`",
        f"{_PLAN} margin .05",
        {
            "cases": Quantity(
                "With the condition",
                "count",
                help="How many people with the condition, and with a result, give `sens` the margin.",
            ),
            "controls": Quantity(
                "Without it",
                "count",
                help="How many people without the condition, and with a result, give `spec` the margin.",
            ),
            "n": Quantity(
                "Participants",
                "count",
                help="How many people to recruit, so as to expect enough in each group at the base rate.",
            ),
            "n_sure": Quantity(
                "For 90% assurance",
                "count",
                help="How many people to recruit for nine studies in ten to meet both margins.",
            ),
        },
    ),
    Columns(
        "recruit with `power`",
        f"{_PLAN} B power .8",
        {
            "first": Quantity(
                "First", "share", help="The sensitivity or specificity of the test or rule that was named first."
            ),
            "second": Quantity(
                "Second", "share", help="The sensitivity or specificity of the test or rule that was named second."
            ),
            "discordant": Quantity(
                "Discordant",
                "share",
                help="The share of the group on whom the two differ. The more they do, the larger the study.",
            ),
            "needed": Quantity(
                "Needed in the group",
                "count",
                help="How many people of the row's group give the power: with the condition for `sens`, else without.",
            ),
            "n_exact": Quantity(
                "For the exact test",
                "count",
                help="As `n`, if the study will use McNemar's exact test, as `compare` does.",
            ),
            "n_worst": Quantity(
                "At the worst dependence",
                "count",
                help="As `n`, if the two keep their figures but differ on as many people as they can.",
            ),
        },
    ),
    Columns.labels({"everyone": Quantity("Total", "count"), "inconclusive": Quantity("No result", "share")}),
]
