"""A report's methods: a short paragraph for each kind of result that it holds."""

from collections.abc import Iterator, Sequence

from decidelang.core.result import Result

_PARAGRAPHS = {
    "Accuracy": (
        "Each rule was applied to every pattern of test results, and scored on how often that pattern occurs with and"
        " without the target. Predictive values follow from Bayes' theorem at the base rate. Accuracy figures are among"
        " decided cases. Loss is the expected cost a person of misses, false alarms and inconclusive results, without"
        " the cost of the tests."
    ),
    "Declared figures": (
        "Rows scored as exact take the declared figures as known, so they carry no sampling error. Tests are"
        " independent within each group unless the script links them; whatever stated links leave open is filled in by"
        " maximum entropy."
    ),
    "Intervals": (
        "Proportions have Wilson score intervals, and likelihood ratios Koopman's. At a declared base rate, the"
        " intervals of predictive values follow from those of the likelihood ratios. Differences and most other figures"
        " have percentile intervals from tables drawn around the observed counts, under Jeffreys' prior. A missing"
        " result is never taken as negative."
    ),
    "Cross-validation": (
        "Whatever a rule learns from the data, such as a cut-off, a weight or the best test, was learned anew in each"
        " fold and scored on the cases held out. Intervals are widened towards the figure on the training cases, to"
        " allow for how unstable the learning is."
    ),
    "Validation": "Rules were fitted on the first file and scored, unchanged, on the validation file.",
    "Comparison": (
        "Rules are compared with the first on expected loss. On cases, differences are paired: p values are from"
        " McNemar's exact test where all errors weigh the same, and otherwise from the drawn tables. Holm's method"
        " allows for the number of rules compared."
    ),
    "Posterior probability": (
        "The posterior is the share with the target among people with the given results, read from the joint table of"
        " the tests. The naive figure multiplies the tests' likelihood ratios, which is right only if the tests are"
        " independent within each group."
    ),
    "Sweeps": (
        "Every figure was worked out anew, and every rule refitted, at each point of the sweep. A crossing between two"
        " points is placed by linear interpolation."
    ),
    "Groups": "Each group was analysed by itself. No test of a difference between groups was made.",
    "ROC curves": (
        "The area under the empirical ROC curve is the chance that a case with the target is ranked ahead of one"
        " without it, ties counting half. Its interval and the paired differences use DeLong's variance (in small"
        " groups an area's interval is stretched to a score interval), and Holm's method allows for several"
        " comparisons."
    ),
    "Bounds": (
        "Each range is the least and the greatest value over all joint tables that fit the declarations, found by"
        " linear programming. It shows what is not known about dependence between the tests, not sampling error."
    ),
    "Incremental validity": (
        "R2 is the squared multiple correlation of the outcome with the tests. The effect size f2 is the gain in R2"
        " over one minus the full R2; Cohen calls .02 small, .15 medium and .35 large. On cases the gain has an F test."
    ),
    "Design": (
        "A design chooses each test in the light of earlier results. Without targets it has the least expected loss"
        " plus cost of tests; with targets it is the cheapest that meets them. It never chooses at random."
    ),
    "Simulated worlds": (
        "A world is a base rate and a joint table of test results, taken from a grid within stated limits, after"
        " McGrath. Every rule was fitted and scored exactly in each world. The summaries weigh the worlds equally, so"
        " they describe the grid and not how often such worlds occur in practice."
    ),
    "Models of judges": (
        "Each model was fitted to each judge by least squares. The cross-validated R correlates its predictions with"
        " ratings that were held out, and all models share the same splits. The communal model, after Ganzach, adds the"
        " other judges' mean residual as a cue. The composite is the mean rating of each case. Under"
        " leave-one-out, models were compared on predictions standardised within their own fits, to remove its bias."
    ),
    "Policies": (
        "Weights are the standardised coefficients of each judge's ratings regressed on the cues. Importance is"
        " Johnson's relative weight, as a share of the variance that the cues explain."
    ),
    "Lens model": (
        "Achievement, the correlation of ratings with the criterion, is split by the lens model equation into a part"
        " that is linear in the cues and a residual part. Intervals and p values come from a jackknife over cases."
    ),
    "Sources of the communal residual": (
        "The communal residual of a case is the judges' mean departure from their own linear models. It was regressed"
        " on the suspected sources by least squares, with one row a case."
    ),
    "Variance components": (
        "The variance of one rating is divided among judges' levels, their linear use of the cues, a departure that"
        " they share, and the rest. The shared part is the mean covariance of different judges' residuals, corrected"
        " for the fitted parameters. Only replicates separate a judge's own stable departures from error."
    ),
}
_OF_COMMAND = {
    "combine": ("Accuracy",),
    "compare": ("Accuracy", "Comparison"),
    "design": ("Accuracy", "Design"),
    "posterior": ("Posterior probability",),
    "patterns": ("Posterior probability",),
    "roc": ("ROC curves",),
    "bounds": ("Bounds",),
    "increment": ("Incremental validity",),
    "fit": ("Models of judges",),
    "policy": ("Policies",),
    "lens": ("Lens model",),
    "explain": ("Sources of the communal residual",),
    "variance": ("Variance components",),
}
_OF_SCORING = {"exact": "Declared figures", "cross-validated": "Cross-validation", "validation": "Validation"}


def methods_of(results: Sequence[Result]) -> list[tuple[str, str]]:
    used = {topic for result in results for topic in _topics(result.detail.get("picture", result))}
    return [(topic, text) for topic, text in _PARAGRAPHS.items() if topic in used]


def _topics(result: Result) -> Iterator[str]:
    if result.command not in _OF_COMMAND:
        return
    table, grouped = result.table, "groups" in result.detail
    yield from _OF_COMMAND[result.command]
    if "scored" in table:
        yield from (_OF_SCORING.get(way, "") for way in table.columns["scored"].levels)
    applies = {
        "Intervals": "sens_low" in table or "posterior_low" in table,
        "Simulated worlds": "worlds" in table,
        "Groups": grouped,
        "Sweeps": len(result.axes) > grouped,
    }
    yield from (topic for topic, holds in applies.items() if holds)
