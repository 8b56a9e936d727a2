"""The columns of results about tests."""

from decidelang.core.quantities import SHARED, Columns, Quantity

_FIGURES = "base_rate .1\ntest A B C sens .7 spec .7\n"
_DATA = 'load "data/clinic.csv"\noutcome ill\n'
_SWEEP = "base_rate .1\nsweep s in seq(.7, .95, by = .05)\ntest A sens s spec s\ntest B C sens .7 spec .7\n"

COLUMNS = [
    Columns(
        "combine, compare and design",
        f"{_FIGURES}r <- combine vote",
        {
            "rule": SHARED["rule"],
            "sens": (SHARED["sens"]),
            "spec": SHARED["spec"],
            "ppv": (SHARED["ppv"]),
            "npv": (SHARED["npv"]),
            "accuracy": (SHARED["accuracy"]),
            "lr_pos": SHARED["lr_pos"],
            "lr_neg": SHARED["lr_neg"],
            "youden": SHARED["youden"],
            "phi": SHARED["phi"],
            "loss": (SHARED["loss"]),
            "inconclusive": SHARED["inconclusive"],
            "inconclusive_present": "The share of people with the condition who get no answer.",
            "inconclusive_absent": "The share of people without the condition who get no answer.",
            "tests_used": (SHARED["tests_used"]),
            "cost": SHARED["cost"],
            "scored": (SHARED["scored"]),
        },
    ),
    Columns(
        "combine and compare, on data",
        f"{_DATA}test rapid scan\ntest marker cut best\nr <- compare ttb vote any",
        {
            "n": SHARED["n"],
            "n_fitted": SHARED["n_fitted"],
            "tp": (SHARED["tp"]),
            "fp": SHARED["fp"],
            "fn": SHARED["fn"],
            "tn": SHARED["tn"],
            "gained": SHARED["gained"],
            "lost": SHARED["lost"],
            "p_value": (SHARED["p_value"]),
            "sens_p_value": SHARED["sens_p_value"],
            "spec_p_value": SHARED["spec_p_value"],
            "p_adjusted": (SHARED["p_adjusted"]),
            "disagree": "A table of the patterns on which a rule and the reference differ, and how likely each is.",
            "fitted": "A table that says how to apply each fitted rule by hand.",
            "cutoffs": "A table of the cut-off and direction that each test with `cut best` learned from all the rows.",
        },
    ),
    Columns(
        "combine and compare, where results are missing",
        f"{_DATA}test rapid scan\ncosts miss 5 false_alarm 1\nr <- compare rapid scan",
        {
            "sens_complete": (SHARED["sens_complete"]),
            "spec_complete": SHARED["spec_complete"],
            "loss_complete": "The rule's `loss` had every test given a result; see `sens_complete`.",
            "cost_complete": "The rule's `cost` had every test given a result.",
            "total_complete": "`loss_complete` plus `cost_complete`.",
        },
    ),
    Columns(
        "combine and compare, with clusters",
        'load "data/ratings.csv" cluster applicant\noutcome applicant > 50\ntest high = rating > 50\nr <- combine any',
        {
            "clusters": SHARED["clusters"],
        },
    ),
    Columns(
        "compare",
        f"{_DATA}test rapid cost 5\ntest scan cost 40\ncosts miss 500 false_alarm 100\nr <- compare rapid scan",
        {
            "total": SHARED["total"],
            "adjusted_diff": (
                "The difference from the reference that the verdict rests on: that of `loss` or `total`, or where "
                "results are missing of their `_complete` forms. Its interval allows for every comparison made."
            ),
            "break_even": (
                "The cost of a miss, in false alarms, at which the rule ties with the reference. Above it the more "
                "sensitive of the two is better. It is NA where one is better at any cost."
            ),
        },
    ),
    Columns(
        "compare, where tests have costs and errors do not",
        f"{_FIGURES}test D sens .9 spec .9 cost 40\nr <- compare A D",
        {
            "cost_per_error_avoided": (
                "Of the rule and the reference, what the one with fewer errors spends on tests for each error that it "
                "avoids. It is NA unless that one is the dearer."
            )
        },
    ),
    Columns(
        "compare, in its table disagree",
        f"{_FIGURES}k <- compare ttb vote\nr <- k$disagree",
        {
            "decision": "What the rule calls the pattern: positive, negative or inconclusive.",
            "reference_decision": "What the reference calls the pattern.",
        },
    ),
    Columns(
        "combine and compare, in the table fitted",
        f"{_FIGURES}k <- combine ttb\nr <- k$fitted",
        {"how": "The fitted rule, in words."},
    ),
    Columns(
        "combine and compare, in the table cutoffs",
        f"{_DATA}test marker cut best\nk <- combine any\nr <- k$cutoffs",
        {"positive_when": "The learned test as a condition, which can be pasted after `test NAME =`."},
    ),
    Columns(
        "compare, under a sweep",
        f"{_SWEEP}r <- compare ttb vote",
        {"changes": "A table with a row for each place along an axis where the winner changes."},
    ),
    Columns(
        "compare, in its table changes",
        f"{_SWEEP}k <- compare ttb vote\nr <- k$changes",
        {
            "axis": "The axis along which the winner changes.",
            "from": "The winner at lower values of the axis.",
            "to": "The winner at higher values of the axis.",
            "after": "The last point of the sweep before the change.",
            "before": "The first point of the sweep past the change.",
            "crossing": "Where the two winners' losses meet. It is solved for where the verdict gives it, and is "
            "otherwise read off a straight line between those two points.",
        },
    ),
    Columns(
        "patterns",
        f"{_FIGURES}r <- patterns",
        {
            "pattern": "One result for each test, in order: + positive, - negative, ? missing, or its grade.",
            "present": "The probability of the pattern among people who have the condition.",
            "absent": "The probability of the pattern among people who do not have the condition.",
        },
    ),
    Columns(
        "posterior and patterns",
        f"{_FIGURES}r <- posterior A+ B+",
        {
            "given": "The results known so far.",
            "posterior": (SHARED["posterior"]),
            "naive": SHARED["naive"],
        },
    ),
    Columns(
        "roc",
        f"{_DATA}r <- roc marker score",
        {
            "test": SHARED["test"],
            "auc": (SHARED["auc"]),
            "direction": Quantity("Positive if", help="Which side of the cut-off counts as positive."),
            "cutoff": SHARED["cutoff"],
            "n_paired": "The number of cases that have both markers, on which their areas are compared.",
            "differences": "A table of the paired difference between the areas of every two markers.",
            "points": Quantity(
                "Sensitivity and specificity at each cut-off",
                help="A table of each marker's sensitivity and specificity at every cut-off.",
            ),
        },
    ),
    Columns(
        "roc, in its table points",
        f"{_DATA}k <- roc marker score\nr <- k$points",
        {
            "marker": Quantity(
                "Marker",
                help="The marker or formula. A value at the cut-off is positive; a formula is cut on its probability.",
            )
        },
    ),
    Columns(
        "roc, in its table differences",
        f"{_DATA}k <- roc marker score\nr <- k$differences",
        {"against": "The marker whose area is subtracted."},
    ),
    Columns.labels({"best cut-off": Quantity("Best cut-off")}),
]
