"""The columns of results about tests."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_FIGURES = "base_rate .1\ntest A B C sens .7 spec .7\n"
_DATA = 'load "data/clinic.csv"\noutcome ill\n'
_SWEEP = "base_rate .1\nsweep s in seq(.7, .95, by = .05)\ntest A sens s spec s\ntest B C sens .7 spec .7\n"

COLUMNS = [
    ColumnHelp(
        "combine, compare and design",
        f"{_FIGURES}r <- combine vote",
        {
            "rule": "The test, rule or combination that the row describes.",
            "sens": (
                "Sensitivity: of the people who have the condition, the share called positive. Like the other "
                "accuracy figures, it leaves out inconclusive cases."
            ),
            "spec": "Specificity: of the people who do not have the condition, the share called negative.",
            "ppv": (
                "Positive predictive value: of the people called positive, the share who have the condition. It falls "
                "as the base rate falls."
            ),
            "npv": (
                "Negative predictive value: of the people called negative, the share who do not have the condition. It "
                "falls as the base rate rises."
            ),
            "accuracy": (
                "The share of decided cases that are called correctly. With a rare target, calling everyone "
                "negative scores highly, so read it beside `sens` and `spec`."
            ),
            "lr_pos": "The positive likelihood ratio, sens / (1 - spec): what a positive call multiplies the odds by.",
            "lr_neg": "The negative likelihood ratio, (1 - sens) / spec: what a negative call multiplies the odds by.",
            "youden": "Youden's index, sens + spec - 1: 0 for a useless test and 1 for a perfect one.",
            "phi": "The correlation between two yes/no variables: here the call and the outcome, at the base rate.",
            "loss": (
                "The expected cost a person of errors and inconclusive results; lower is better. Without `costs`, "
                "it is the share of people who are not given the right answer."
            ),
            "inconclusive": "The share of all people who get no answer.",
            "inconclusive_present": "The share of people with the condition who get no answer.",
            "inconclusive_absent": "The share of people without the condition who get no answer.",
            "tests_used": (
                "The mean number of tests that a person is given, when testing stops once the answer is fixed."
            ),
            "cost": "The mean cost a person of the tests given.",
            "scored": (
                "Where the figures come from. `exact`: computed from declared figures. `observed`: counted in "
                "the data, with nothing learned from them. `cross-validated`: each case was called by a rule fitted on "
                "other cases. `validation`: fitted on the loaded file and scored on the one given to `validate`. "
                "`corrected`: chosen from published counts, with the luck of that choice taken out. "
                "`latent`: computed from fitted latent classes."
            ),
        },
    ),
    ColumnHelp(
        "combine and compare, on data",
        f"{_DATA}test rapid scan\ntest marker cut best\nr <- compare ttb vote any",
        {
            "n": "The number of cases behind the row.",
            "n_fitted": "The number of cases that the rule learned from.",
            "tp": (
                "True positives: cases with the condition that were called positive. A cross-validated count is a mean "
                "over the repeats, so it need not be whole."
            ),
            "fp": "False positives, or false alarms: cases without the condition that were called positive.",
            "fn": "False negatives, or misses: cases with the condition that were called negative.",
            "tn": "True negatives: cases without the condition that were called negative.",
            "gained": "The number of cases on which the rule's call costs less than the reference's.",
            "lost": "The number of cases on which the rule's call costs more than the reference's.",
            "p_value": (
                "How often a difference at least this large would arise by chance, if there were none. In `compare` it"
                " tests the difference in `loss`, paired on the same cases; in other results, the row's own difference"
                " or gain."
            ),
            "sens_p_value": "The p value of the difference in sensitivity from the reference, on the same cases.",
            "spec_p_value": "The p value of the difference in specificity from the reference, on the same cases.",
            "p_adjusted": (
                "The p value that the verdict rests on. It allows for every comparison that the answer makes: each "
                "rule, group and sweep point."
            ),
            "disagree": "A table of the patterns on which a rule and the reference differ, and how likely each is.",
            "fitted": "A table that says how to apply each fitted rule by hand.",
            "cutoffs": "A table of the cut-off and direction that each test with `cut best` learned from all the rows.",
        },
    ),
    ColumnHelp(
        "combine and compare, where results are missing",
        f"{_DATA}test rapid scan\ncosts miss 5 false_alarm 1\nr <- compare rapid scan",
        {
            "sens_complete": (
                "Where results are missing: the rule's sensitivity had every test given a result, estimated on the "
                "assumption that they are missing at random. It is NA where the study's design hides it."
            ),
            "spec_complete": "The rule's specificity had every test given a result; see `sens_complete`.",
            "loss_complete": "The rule's `loss` had every test given a result; see `sens_complete`.",
            "cost_complete": "The rule's `cost` had every test given a result.",
            "total_complete": "`loss_complete` plus `cost_complete`.",
        },
    ),
    ColumnHelp(
        "combine and compare, with clusters",
        'load "data/ratings.csv" cluster applicant\noutcome applicant > 50\ntest high = rating > 50\nr <- combine any',
        {
            "clusters": "The number of independent people behind those cases, where a person has several rows.",
        },
    ),
    ColumnHelp(
        "compare",
        f"{_DATA}test rapid cost 5\ntest scan cost 40\ncosts miss 500 false_alarm 100\nr <- compare rapid scan",
        {
            "total": "`loss` plus `cost`. The verdict rests on it when errors and tests both have costs.",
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
    ColumnHelp(
        "compare, where tests have costs and errors do not",
        f"{_FIGURES}test D sens .9 spec .9 cost 40\nr <- compare A D",
        {
            "cost_per_error_avoided": (
                "Of the rule and the reference, what the one with fewer errors spends on tests for each error that it "
                "avoids. It is NA unless that one is the dearer."
            )
        },
    ),
    ColumnHelp(
        "compare, in its table disagree",
        f"{_FIGURES}k <- compare ttb vote\nr <- k$disagree",
        {
            "decision": "What the rule calls the pattern: positive, negative or inconclusive.",
            "reference_decision": "What the reference calls the pattern.",
        },
    ),
    ColumnHelp(
        "combine and compare, in the table fitted",
        f"{_FIGURES}k <- combine ttb\nr <- k$fitted",
        {"how": "The fitted rule, in words."},
    ),
    ColumnHelp(
        "combine and compare, in the table cutoffs",
        f"{_DATA}test marker cut best\nk <- combine any\nr <- k$cutoffs",
        {"positive_when": "The learned test as a condition, which can be pasted after `test NAME =`."},
    ),
    ColumnHelp(
        "compare, under a sweep",
        f"{_SWEEP}r <- compare ttb vote",
        {"changes": "A table with a row for each place along an axis where the winner changes."},
    ),
    ColumnHelp(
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
    ColumnHelp(
        "patterns",
        f"{_FIGURES}r <- patterns",
        {
            "pattern": "One result for each test, in order: + positive, - negative, ? missing, or its grade.",
            "present": "The probability of the pattern among people who have the condition.",
            "absent": "The probability of the pattern among people who do not have the condition.",
        },
    ),
    ColumnHelp(
        "posterior and patterns",
        f"{_FIGURES}r <- posterior A+ B+",
        {
            "given": "The results known so far.",
            "posterior": (
                "The probability of the condition given the results, allowing for any dependence among the tests."
            ),
            "naive": "The probability that chained Bayes gives, which treats the tests as independent.",
        },
    ),
    ColumnHelp(
        "roc",
        f"{_DATA}r <- roc marker score",
        {
            "test": "The test or marker that the row describes.",
            "auc": (
                "The area under the ROC curve: how often a case with the condition is ranked ahead of one without it. "
                "It is .5 for a useless marker and 1 for a perfect one."
            ),
            "direction": "Which side of the cut-off counts as positive.",
            "cutoff": "The cut-off with the highest Youden index or, once `costs` is declared, the least loss.",
            "n_paired": "The number of cases that have both markers, on which their areas are compared.",
            "differences": "A table of the paired difference between the areas of every two markers.",
            "points": "A table of each marker's sensitivity and specificity at every cut-off.",
        },
    ),
    ColumnHelp(
        "roc, in its table points",
        f"{_DATA}k <- roc marker score\nr <- k$points",
        {"marker": "The marker or formula. A value at the cut-off is positive; a formula is cut on its probability."},
    ),
    ColumnHelp(
        "roc, in its table differences",
        f"{_DATA}k <- roc marker score\nr <- k$differences",
        {"against": "The marker whose area is subtracted."},
    ),
]

QUANTITIES = {
    "best cut-off": Quantity("Best cut-off"),
    "marker": Quantity("Marker"),
    "direction": Quantity("Positive if"),
    "points": Quantity("Sensitivity and specificity at each cut-off"),
}
