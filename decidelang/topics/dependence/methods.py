"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

METHODS = {
    "bounds": [
        Method(
            "Bounds",
            "Each range is the least and the greatest value over all joint tables that fit the declarations, found"
            " by linear programming. It shows what is not known about dependence between the tests, not sampling"
            " error.",
        )
    ],
    "increment": [
        Method(
            "Incremental validity",
            "R2 is the squared multiple correlation of the outcome with the tests. The effect size f2 is the gain"
            " in R2 over one minus the full R2; Cohen calls .02 small, .15 medium and .35 large. On cases, the added"
            " tests were tested by the likelihood ratio of two nested logistic regressions (linear ones, for a numeric"
            " criterion). Where few events were expected, the larger of its p value and the score test's was taken;"
            " sampling weights and clusters were allowed for by Rao and Scott's correction. The area under the ROC"
            " curve, or the correlation, is that of each regression on cases it had not learned from.",
            (
                "Rao JNK, Scott AJ (1984). On chi-squared tests for multiway contingency tables with cell proportions"
                " estimated from survey data. Annals of Statistics 12:46-60.",
            ),
        )
    ],
}
