"""The methods paragraphs that several topics share."""

from decidelang.core.notes import Method

ACCURACY = Method(
    "Accuracy",
    "Each rule was applied to every pattern of test results, and scored on how often that pattern occurs with and"
    " without the condition. Predictive values follow from Bayes' theorem at the base rate. Accuracy figures are among"
    " decided cases. Loss is the expected cost a person of misses, false alarms and inconclusive results, without"
    " the cost of the tests.",
)
DECLARED = Method(
    "Declared figures",
    "Rows scored as exact take the declared figures as known, so they carry no sampling error. Tests are"
    " independent within each group unless the script links them; whatever stated links leave open is filled in by"
    " maximum entropy.",
)
INTERVALS = Method(
    "Intervals",
    "Proportions have Wilson score intervals, and likelihood ratios Koopman's. At a declared base rate, the"
    " intervals of predictive values follow from those of the likelihood ratios. Differences and most other figures"
    " have percentile intervals from tables drawn around the observed counts, under Jeffreys' prior. A missing"
    " result is never taken as negative.",
    (
        "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the"
        " American Statistical Association 22, 209-212.",
        "Koopman PAR (1984). Confidence intervals for the ratio of two binomial proportions. Biometrics 40, 513-517.",
    ),
)
CLUSTERS = Method(
    "Clusters",
    "Estimates are by row, and rows of one cluster were not taken as independent. Proportions have Wilson intervals at"
    " the effective size that the ratio estimator's variance implies, corrected for the number of clusters. Areas have"
    " Obuchowski's variance. Other figures, differences and p values come from reweighting whole clusters, and"
    " cross-validation held whole clusters out. No interval was allowed to be narrower than without clusters.",
    (
        "Korn EL, Graubard BI (1998). Confidence intervals for proportions with small expected number of positive"
        " counts estimated from survey data. Survey Methodology 24, 193-201.",
        "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53, 567-578.",
    ),
)
CROSS_VALIDATION = Method(
    "Cross-validation",
    "Whatever a rule learns from the data, such as a cut-off, a weight or the best test, was learned anew in each"
    " fold and scored on the cases held out. Intervals are widened towards the figure on the training cases, to"
    " allow for how unstable the learning is.",
    (
        "Stone M (1974). Cross-validatory choice and assessment of statistical predictions. Journal of the Royal"
        " Statistical Society B 36, 111-147.",
    ),
)
VALIDATION = Method(
    "Validation",
    "Rules were fitted on the first file and scored, unchanged, on the validation file.",
)
SWEEPS = Method(
    "Sweeps",
    "Every figure was worked out anew, and every rule refitted, at each point of the sweep. A crossing between two"
    " points is placed by linear interpolation.",
)
WITHOUT_GAPS = Method(
    "Missing results",
    "The complete figures are those that a rule would have had if every test had given a result. The joint table of"
    " each group was estimated by the EM algorithm, taking results to be missing at random given the outcome and the"
    " other results; where too few cases had every result to fill it, it was a mixture of up to four classes. Intervals"
    " and cross-validation use the estimate's influence function.",
)
