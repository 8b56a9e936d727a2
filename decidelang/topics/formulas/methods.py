"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

METHODS = {
    "formula": [
        Method(
            "Fitting a formula",
            "`logistic` is maximum likelihood, or Firth's penalised likelihood where the cases separate; `regression`"
            " is least squares; `equal` sums standard scores, each turned to point the right way; `points` rounds the"
            " weights of a regression on bands of each predictor; `best` takes the predictor that correlates most with"
            " the aim. Weights have Wald intervals, with sandwich standard errors where those are larger for sampling"
            " weights, clusters, or least squares on a yes/no aim. The cases were called too few where the calibration"
            " slope to be expected in new cases was below .9.",
            (
                "Firth D (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.",
                "Dawes RM (1979). The robust beauty of improper linear models in decision making. American Psychologist"
                " 34, 571-582.",
                "Sullivan LM, Massaro JM, D'Agostino RB (2004). Presentation of multivariate data for clinical use: the"
                " Framingham Study risk score functions. Statistics in Medicine 23, 1631-1660.",
            ),
        )
    ],
    "compare": [
        Method(
            "Comparison of formulas",
            "Each formula's correlation with the criterion was set against the first's on the same cases and folds."
            " Bonferroni's method allows for the number of comparisons.",
        )
    ],
}
