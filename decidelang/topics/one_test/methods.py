"""The methods paragraphs of `evaluate` and `recruit`."""

from decidelang.core.notes import Method
from decidelang.session.methods import INTERVALS

EVALUATION = Method(
    "Diagnostic accuracy",
    "Sensitivity and specificity are among cases with both a result and an outcome. Cases with no result were also"
    " counted as all wrong and as all right. Predictive values follow from Bayes' theorem at the base rate. On counted"
    " cases the diagnostic odds ratio has Woolf's interval. Numbers in 1,000 people take the base rate as given. The"
    " flow of participants follows STARD.",
    (
        "Bossuyt PM, Reitsma JB, Bruns DE, et al. (2015). STARD 2015: an updated list of essential items for reporting"
        " diagnostic accuracy studies. BMJ 351, h5527.",
    ),
)
GROUPS = Method(
    "Groups",
    "Each group was analysed by itself. Sensitivity and specificity were compared between groups by Pearson's"
    " chi-squared test, or by Fisher's exact test where a cell expected fewer than five cases, at the effective sizes"
    " that any weights or clusters leave. A difference has Newcombe's interval. Adjusted P values, and the intervals"
    " quoted with them, allow for every test, figure and sweep point by Sidak's method.",
    (
        "Newcombe RG (1998). Interval estimation for the difference between independent proportions: comparison of"
        " eleven methods. Statistics in Medicine 17, 873-890.",
    ),
)
MARGIN = Method(
    "Study size",
    "The numbers with and without the condition are the fewest for which Wilson's interval, at the expected sensitivity"
    " and specificity, has at most the stated half-width. The number to recruit is expected to contain both at the base"
    " rate, allowing for any cases with no result. A larger number, by a normal approximation, meets both margins in"
    " nine studies of ten.",
    INTERVALS.sources[:1],
)
POWER = Method(
    "Study size for a comparison",
    "Sizes are by Connor's formula for McNemar's two-sided test, with everyone given both tests, for sensitivity and"
    " for specificity by itself. The share on whom the two differ follows from the joint table of the tests. The worst"
    " case keeps both figures and makes that share as large as they allow. The size for the exact test has a"
    " continuity correction.",
    (
        "Connor RJ (1987). Sample size for testing differences in proportions for the paired-sample design."
        " Biometrics 43, 207-211.",
    ),
)

METHODS = {"evaluate": [EVALUATION]}
