"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

METHODS = {
    "predict": [
        Method(
            "Predictions",
            "The formula or rule was learned from all the loaded cases and applied unchanged. A formula's probability"
            " has a Wald interval where it comes from logistic regression; a stated base rate shifts its log odds. For"
            " a rule it is the probability of the outcome given the results that the rule reads, which for a design are"
            " those on the way to its exit. Where fewer than 10 cases had those results, it comes from a logistic"
            " regression on them. A design's are drawn towards the base rate as in its flowchart.",
        )
    ],
    "calibrate": [
        Method(
            "Calibration",
            "Observed were divided by expected cases, with a delta-method interval on the logarithm. The calibration"
            " intercept (with the slope held at 1) and slope come from logistic regressions on the predicted log odds,"
            " and the curve from a local one with a Gaussian kernel. Risks of exactly 0 or 1 were kept, and for those"
            " regressions moved in by half the distance to the nearest other risk, at most .005. The intervals in the"
            " finding are Bonferroni's, over the ratio and slope of every model and group.",
            (
                "Van Calster B, McLernon DJ, van Smeden M, Wynants L, Steyerberg EW (2019). Calibration: the Achilles"
                " heel of predictive analytics. BMC Medicine 17, 230.",
            ),
        )
    ],
    "decision_curve": [
        Method(
            "Decision curves",
            "Net benefit is the share of people who are true positives, less the share who are false positives times"
            " the odds of the threshold; the cost of tests is not in it. A risk at or above the threshold is positive."
            " On data, every policy was scored on the same complete cases, and intervals were recovered from Wilson's"
            " for each share and their correlations. The finding allows, by Bonferroni's method, for every threshold"
            " shown, policy and group.",
            (
                "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models."
                " Medical Decision Making 26, 565-574.",
                "Zou GY, Donner A (2008). Construction of confidence limits about effect measures: a general approach."
                " Statistics in Medicine 27, 1693-1702.",
            ),
        )
    ],
}
