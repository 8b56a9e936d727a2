"""The columns of results about simulated worlds."""

from decidelang.core.quantities import Quantity
from decidelang.session.column_help import ColumnHelp

_WORLDS = "simulate worlds draws 1000\n"

QUANTITIES = {
    "worlds": Quantity("Worlds", "count"),
    "mean": Quantity("Mean"),
    "sd": Quantity("Standard deviation"),
    "diff_mean": Quantity("Mean difference"),
    "diff_sd": Quantity("Standard deviation of the difference"),
    **{name: Quantity(name.capitalize(), "share") for name in ("worse", "same", "better")},
}
COLUMNS = [
    ColumnHelp(
        "questions about simulated worlds",
        f"{_WORLDS}r <- compare ttb vote",
        {
            "worlds": "The number of worlds in which the figure is a finite number.",
            "mean": "The figure's mean over the worlds.",
            "sd": "The figure's standard deviation over the worlds.",
            "diff_mean": "The mean, over the worlds, of the figure minus the reference's.",
            "diff_sd": "The standard deviation of that difference from the reference.",
            "worse": "The share of worlds in which the rule does worse than the reference on this figure.",
            "same": "The share of worlds in which the rule and the reference are equal on this figure.",
            "better": "The share of worlds in which the rule does better than the reference on this figure.",
            "undefined": "The number of worlds left out because the figure has an empty denominator there.",
            "infinite": "The number of worlds left out because the figure is infinite there.",
        },
    ),
    ColumnHelp(
        "details",
        f"{_WORLDS}k <- compare ttb vote\nr <- head(details(k))",
        {
            "base_rate": "The world's base rate.",
            "A.validity": "The phi correlation of test A with the outcome in this world; likewise for other tests.",
            "A_B.phi": "The phi correlation of A with B over everyone in this world; likewise for other pairs.",
        },
    ),
]
