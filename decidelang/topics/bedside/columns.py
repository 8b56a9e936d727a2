"""The columns of predictions, calibration and decision curves."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_CLINIC = 'load "data/clinic.csv"\n'
_RISK = f"{_CLINIC}outcome ill\nformula logistic marker score\n"

COLUMNS = [
    ColumnHelp(
        "predict",
        f"{_CLINIC}outcome ill\ntest rapid scan\ndesign\nr <- predict design on data",
        {
            "call": "What the formula or rule says of a new case: positive, negative or inconclusive.",
            "next_test": "The test that a design needs before it can make its call.",
        },
    ),
    ColumnHelp(
        "calibrate",
        f"{_RISK}r <- calibrate",
        {
            "observed_expected": "The cases that occurred over those predicted. Above 1 the risks are too low.",
            "curve": "A table of the observed risk along the predicted ones, smoothed.",
        },
    ),
    ColumnHelp(
        "calibrate's `curve`",
        f"{_RISK}r <- calibrate\nr <- r$curve",
        {"predicted": "A risk that was given.", "observed": "How often the outcome occurred at about that risk."},
    ),
    ColumnHelp(
        "decision_curve",
        f"{_RISK}r <- decision_curve thresholds .2",
        {
            "threshold": "The risk at which one would act. At .1, one case found is worth nine false alarms.",
            "net_benefit": "True positives a person, less false positives times the odds of the threshold.",
        },
    ),
]

QUANTITIES = {
    "probability": Quantity("Probability", "share"),
    "expected": Quantity("Expected value"),
    "brier": Quantity("Brier score"),
    "observed_expected": Quantity("Observed over expected", "ratio"),
    "calibration_intercept": Quantity("Calibration intercept"),
    "calibration_slope": Quantity("Calibration slope"),
    "predicted": Quantity("Predicted risk", "share"),
    "observed": Quantity("Observed risk", "share"),
    "threshold": Quantity("Threshold", "share"),
    "net_benefit": Quantity("Net benefit"),
    "net_benefit_diff": Quantity("Difference in net benefit"),
    "call": Quantity("Call"),
    "next_test": Quantity("Next test"),
}
