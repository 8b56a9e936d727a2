"""The columns of results about formulas."""

from decidelang.core.quantities import Columns, Quantity

_CLINIC = 'load "data/clinic.csv"\n'
_LOGISTIC = f"{_CLINIC}outcome ill\nr <- formula logistic marker score"
_POINTS = f"{_CLINIC}outcome ill\nr <- formula points marker score"
_NUMBER = f"{_CLINIC}criterion marker\nr <- formula regression score sex"

COLUMNS = [
    Columns(
        "formula",
        _LOGISTIC,
        {
            "brier": Quantity(
                "Brier score",
                help="The mean squared gap between the probability and what happened (1 or 0). Lower is better.",
            ),
            "calibration_intercept": Quantity(
                "Calibration intercept",
                help="How far the log odds must move for the risks to be right on average. Above 0 they are too low, "
                "and below 0 too high.",
            ),
            "calibration_slope": Quantity(
                "Calibration slope",
                help="What the predictions (for yes or no, their log odds) must be multiplied by to be right. Below 1"
                " they are too extreme, as when there are too few cases for so many predictors.",
            ),
            "weights": "A table of a formula's terms, the intercept first, with the weight of each.",
            "derive": "A table of the statements that compute a formula's score and risk in any loaded file.",
        },
    ),
    Columns(
        "formula",
        _NUMBER,
        {
            "r": Quantity(
                "Correlation with the criterion",
                help="The correlation of a formula's score with a numeric criterion, in cases it had not seen.",
            ),
            "rmse": Quantity(
                "Root mean squared error",
                help="The root mean squared error of a formula's predictions, in the criterion's units.",
            ),
        },
    ),
    Columns(
        "formula's `weights`",
        f"{_LOGISTIC}\nr <- r$weights",
        {
            "term": Quantity(
                "Term", help="A predictor, one of its categories, or a term that `form` or `points` made of it."
            ),
            "weight": Quantity("Weight", help="What one more unit of the term adds to the score."),
            "se": "The standard error of the weight.",
            "odds_ratio": "What one more unit of the term multiplies the odds by, with the other terms held fixed.",
        },
    ),
    Columns("formula points", _POINTS, {"totals": "A table of what each total of points means."}),
    Columns(
        "formula's `points`",
        f"{_POINTS}\nr <- r$points",
        {
            "predictor": Quantity("Predictor", help="The column or test that earns the points."),
            "band": Quantity("Band", help="The values of the predictor that earn them."),
            "points": Quantity("Points", "count", help="What a case in this band adds to its total."),
        },
    ),
    Columns(
        "formula's `totals`",
        f"{_POINTS}\nr <- r$totals",
        {
            "total_points": Quantity("Total points", "count", help="A sum of points."),
            "probability": Quantity("Probability", "share", help="The risk at this total."),
        },
    ),
    Columns(
        "formula's `totals`",
        f"{_CLINIC}criterion marker\nr <- formula points score sex\nr <- r$totals",
        {"expected": Quantity("Expected value", help="The value of a numeric criterion to expect at this total.")},
    ),
    Columns(
        "formula's `derive`",
        f"{_LOGISTIC}\nr <- r$derive",
        {"line": "A statement that computes the formula's score, or from that its risk, in any loaded file."},
    ),
    Columns.labels({"r_diff": Quantity("Difference in correlation")}),
]
