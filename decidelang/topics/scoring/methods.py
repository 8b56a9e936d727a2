"""The methods paragraph of each verb."""

from decidelang.core.notes import Method
from decidelang.session.methods import ACCURACY

_POSTERIOR = Method(
    "Posterior probability",
    "The posterior is the share with the target among people with the given results, read from the joint table of"
    " the tests. The naive figure multiplies the tests' likelihood ratios, which is right only if the tests are"
    " independent within each group.",
)

METHODS = {
    "combine": [ACCURACY],
    "compare": [
        ACCURACY,
        Method(
            "Comparison",
            "Rules are compared with the first on expected loss. On cases, differences are paired: p values are from"
            " McNemar's exact test where all errors weigh the same, and otherwise from the drawn tables. Holm's method"
            " allows for the number of rules compared.",
        ),
    ],
    "posterior": [_POSTERIOR],
    "patterns": [_POSTERIOR],
    "roc": [
        Method(
            "ROC curves",
            "The area under the empirical ROC curve is the chance that a case with the target is ranked ahead of one"
            " without it, ties counting half. Its interval and the paired differences use DeLong's variance (in small"
            " groups an area's interval is stretched to a score interval), and Holm's method allows for several"
            " comparisons.",
        )
    ],
}
