"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

METHODS = {
    "fit": [
        Method(
            "Models of judges",
            "Each model was fitted to each judge by least squares. The cross-validated R correlates its predictions"
            " with ratings that were held out, and all models share the same splits. The communal model, after"
            " Ganzach, adds the other judges' mean residual as a cue. The composite is the mean rating of each case."
            " Under leave-one-out, models were compared on predictions standardised within their own fits, to remove"
            " its bias.",
        )
    ],
    "policy": [
        Method(
            "Policies",
            "Weights are the standardised coefficients of each judge's ratings regressed on the cues. Importance is"
            " Johnson's relative weight, as a share of the variance that the cues explain.",
        )
    ],
    "lens": [
        Method(
            "Lens model",
            "Achievement, the correlation of ratings with the criterion, is split by the lens model equation into a"
            " part that is linear in the cues and a residual part. Intervals and p values come from a jackknife over"
            " cases.",
        )
    ],
    "explain": [
        Method(
            "Sources of the communal residual",
            "The communal residual of a case is the judges' mean departure from their own linear models. It was"
            " regressed on the suspected sources by least squares, with one row a case.",
        )
    ],
    "variance": [
        Method(
            "Variance components",
            "The variance of one rating is divided among judges' levels, their linear use of the cues, a departure"
            " that they share, and the rest. The shared part is the mean covariance of different judges' residuals,"
            " corrected for the fitted parameters. Only replicates separate a judge's own stable departures from"
            " error.",
        )
    ],
}
