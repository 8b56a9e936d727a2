"""The columns of predictions, calibration and decision curves."""

from decidelang.core.quantities import Columns, Quantity

_CLINIC = 'load "data/clinic.csv"\n'
_RISK = f"{_CLINIC}outcome ill\nformula logistic marker score\n"

COLUMNS = [
    Columns(
        "predict",
        f"{_CLINIC}outcome ill\ntest rapid scan\ndesign\nr <- predict design on data",
        {
            "call": Quantity(
                "Call", help="What the formula or rule says of a new case: positive, negative or inconclusive."
            ),
            "next_test": Quantity("Next test", help="The test that a design needs before it can make its call."),
        },
    ),
    Columns(
        "calibrate",
        f"{_RISK}r <- calibrate",
        {
            "observed_expected": Quantity(
                "Observed over expected",
                "ratio",
                help="The cases that occurred over those predicted. Above 1 the risks are too low.",
            ),
            "curve": "A table of the observed risk along the predicted ones, smoothed.",
        },
    ),
    Columns(
        "calibrate's `curve`",
        f"{_RISK}r <- calibrate\nr <- r$curve",
        {
            "predicted": Quantity("Predicted risk", "share", help="A risk that was given."),
            "observed": Quantity("Observed risk", "share", help="How often the outcome occurred at about that risk."),
        },
    ),
    Columns(
        "decision_curve",
        f"{_RISK}r <- decision_curve thresholds .2",
        {
            "threshold": Quantity(
                "Threshold",
                "share",
                help="The risk at which one would act. At .1, one case found is worth nine false alarms.",
            ),
            "net_benefit": Quantity(
                "Net benefit", help="True positives a person, less false positives times the odds of the threshold."
            ),
        },
    ),
    Columns.labels(
        {
            "probability": Quantity("Probability", "share"),
            "expected": Quantity("Expected value"),
            "brier": Quantity("Brier score"),
            "calibration_intercept": Quantity("Calibration intercept"),
            "calibration_slope": Quantity("Calibration slope"),
            "net_benefit_diff": Quantity("Difference in net benefit"),
        }
    ),
]
