"""The methods paragraph of each verb."""

from decidelang.core.notes import Method
from decidelang.session.methods import ACCURACY

_POSTERIOR = Method(
    "Posterior probability",
    "The posterior is the share with the condition among people with the given results, read from the joint table of"
    " the tests. The naive figure multiplies the tests' likelihood ratios, which is right only if the tests are"
    " independent within each group.",
)

METHODS = {
    "combine": [ACCURACY],
    "compare": [
        ACCURACY,
        Method(
            "Comparison",
            "Rules were compared with the first on expected loss, plus the cost of testing where errors and tests both"
            " had costs. On cases, differences are paired: p values are from McNemar's exact test where all errors"
            " weigh the same, and otherwise from resamples. Intervals and p values that a conclusion rests on allow"
            " for every rule and sweep point by the largest standardised difference in common resamples (max-t), and"
            " for groups by Sidak's method.",
            (
                "McNemar Q (1947). Note on the sampling error of the difference between correlated proportions or"
                " percentages. Psychometrika 12, 153-157.",
                "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing. New York: Wiley.",
            ),
        ),
    ],
    "posterior": [_POSTERIOR],
    "patterns": [_POSTERIOR],
    "roc": [
        Method(
            "ROC curves",
            "The area under the empirical ROC curve is the chance that a case with the condition is ranked ahead of one"
            " without it, ties counting half. Its interval and the paired differences use DeLong's variance (in small"
            " groups an area's interval is stretched to a score interval), and Holm's method allows for several"
            " pairs of markers, and Bonferroni's for groups and sweep points.",
            (
                "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated"
                " receiver operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.",
            ),
        )
    ],
}
