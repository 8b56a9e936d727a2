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
]

QUANTITIES = {
    "probability": Quantity("Probability", "share"),
    "expected": Quantity("Expected value"),
    "call": Quantity("Call"),
    "next_test": Quantity("Next test"),
}
