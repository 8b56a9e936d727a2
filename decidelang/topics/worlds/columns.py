"""The columns of results about simulated worlds."""

from decidelang.core.quantities import Columns, Quantity

_WORLDS = "simulate worlds draws 1000\n"

COLUMNS = [
    Columns(
        "questions about simulated worlds",
        f"{_WORLDS}r <- compare ttb vote",
        {
            "worlds": Quantity("Worlds", "count", help="The number of worlds in which the figure is a finite number."),
            "mean": Quantity("Mean", help="The figure's mean over the worlds."),
            "sd": Quantity("Standard deviation", help="The figure's standard deviation over the worlds."),
            "diff_mean": Quantity(
                "Mean difference", help="The mean, over the worlds, of the figure minus the reference's."
            ),
            "diff_sd": Quantity(
                "Standard deviation of the difference",
                help="The standard deviation of that difference from the reference.",
            ),
            "worse": "The share of worlds in which the rule does worse than the reference on this figure.",
            "same": "The share of worlds in which the rule and the reference are equal on this figure.",
            "better": "The share of worlds in which the rule does better than the reference on this figure.",
            "undefined": "The number of worlds left out because the figure has an empty denominator there.",
            "infinite": "The number of worlds left out because the figure is infinite there.",
        },
    ),
    Columns(
        "details",
        f"{_WORLDS}k <- compare ttb vote\nr <- head(details(k))",
        {
            "base_rate": "The world's base rate.",
            "A.validity": "The phi correlation of test A with the outcome in this world; likewise for other tests.",
            "A_B.phi": "The phi correlation of A with B over everyone in this world; likewise for other pairs.",
        },
    ),
]
