"""The columns of results about formulas."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_CLINIC = 'load "data/clinic.csv"\n'
_LOGISTIC = f"{_CLINIC}outcome ill\nr <- formula logistic marker score"
_POINTS = f"{_CLINIC}outcome ill\nr <- formula points marker score"
_NUMBER = f"{_CLINIC}criterion marker\nr <- formula regression score sex"

COLUMNS = [
    ColumnHelp(
        "formula",
        _LOGISTIC,
        {
            "brier": "The mean squared gap between the probability and what happened (1 or 0). Lower is better.",
            "calibration_intercept": "How far the log odds must move for the risks to be right on average. Above 0 "
            "they are too low, and below 0 too high.",
            "calibration_slope": "What the predictions (for yes or no, their log odds) must be multiplied by to be "
            "right. Below 1 they are too extreme, as when there are too few cases for so many predictors.",
            "weights": "A table of a formula's terms, the intercept first, with the weight of each.",
            "derive": "A table of the statements that compute a formula's score and risk in any loaded file.",
        },
    ),
    ColumnHelp(
        "formula",
        _NUMBER,
        {
            "r": "The correlation of a formula's score with a numeric criterion, in cases it had not seen.",
            "rmse": "The root mean squared error of a formula's predictions, in the criterion's units.",
        },
    ),
    ColumnHelp(
        "formula's `weights`",
        f"{_LOGISTIC}\nr <- r$weights",
        {
            "term": "A predictor, one of its categories, or a term that `form` or `points` made of it.",
            "weight": "What one more unit of the term adds to the score.",
            "se": "The standard error of the weight.",
            "odds_ratio": "What one more unit of the term multiplies the odds by, with the other terms held fixed.",
        },
    ),
    ColumnHelp("formula points", _POINTS, {"totals": "A table of what each total of points means."}),
    ColumnHelp(
        "formula's `points`",
        f"{_POINTS}\nr <- r$points",
        {
            "predictor": "The column or test that earns the points.",
            "band": "The values of the predictor that earn them.",
            "points": "What a case in this band adds to its total.",
        },
    ),
    ColumnHelp(
        "formula's `totals`",
        f"{_POINTS}\nr <- r$totals",
        {"total_points": "A sum of points.", "probability": "The risk at this total."},
    ),
    ColumnHelp(
        "formula's `totals`",
        f"{_CLINIC}criterion marker\nr <- formula points score sex\nr <- r$totals",
        {"expected": "The value of a numeric criterion to expect at this total."},
    ),
    ColumnHelp(
        "formula's `derive`",
        f"{_LOGISTIC}\nr <- r$derive",
        {"line": "A statement that computes the formula's score, or from that its risk, in any loaded file."},
    ),
]

QUANTITIES = {
    "r": Quantity("Correlation with the criterion"),
    "r_diff": Quantity("Difference in correlation"),
    "rmse": Quantity("Root mean squared error"),
    "brier": Quantity("Brier score"),
    "calibration_intercept": Quantity("Calibration intercept"),
    "calibration_slope": Quantity("Calibration slope"),
    "term": Quantity("Term"),
    "weight": Quantity("Weight"),
    "predictor": Quantity("Predictor"),
    "band": Quantity("Band"),
    "points": Quantity("Points", "count"),
    "total_points": Quantity("Total points", "count"),
    "probability": Quantity("Probability", "share"),
    "expected": Quantity("Expected value"),
}
