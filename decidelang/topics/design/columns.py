"""The columns that only `design` gives."""

from decidelang.core.quantities import Columns, Quantity

_TESTS = "base_rate .1\ntest A sens .9 spec .7 cost 1\ntest B sens .8 spec .85 cost 5\n"
_DESIGN = f"{_TESTS}costs miss 1000 false_alarm 200\nk <- design\n"
_SWEPT = f"{_TESTS}sweep m in c(50, 1000)\ncosts miss m false_alarm 200\n"

COLUMNS = [
    Columns(
        "design",
        f"{_TESTS}r <- design sens .9 spec .7",
        {
            "meets_targets": Quantity(
                "Meets the targets",
                help="Whether the design reaches every target that was set. On data it must do so on the cases that "
                "it was learned from and on unseen ones.",
            ),
            "proven": Quantity("Proven best", help="Whether the search has shown that no better design exists."),
            "exits": "A table with a row for each way through the flowchart.",
            "frontier": "A table of the least loss that can be had at each cost of testing.",
            "worth": Quantity(
                "Worth",
                help="A table with a row for each test. Its own column `worth` is how much loss plus cost would rise "
                "without that test or, with targets, how much more meeting them would take: Inf if they could "
                "not be met.",
            ),
        },
    ),
    Columns(
        "design, in its table exits",
        f"{_DESIGN}r <- k$exits",
        {
            "path": Quantity("Results", help="The results that lead to this exit, in order."),
            "share": "The share of people who leave by it.",
        },
    ),
    Columns(
        "design on data, in its table exits",
        'load "data/clinic.csv"\noutcome ill\ntest rapid scan\nk <- design\nr <- k$exits',
        {
            "posterior_fitted": Quantity(
                "Share of these cases",
                "share",
                help="The share who have the condition among the cases that the design was learned from. `posterior` "
                "is what to expect of new ones.",
            )
        },
    ),
    Columns(
        "design, in its table worth",
        f"{_DESIGN}r <- k$worth",
        {"given": Quantity("People given it", "share", help="The share of people whom the design gives this test.")},
    ),
    Columns(
        "design, under a sweep",
        f"{_SWEPT}r <- design",
        {"designs": "A table of the best design at each point of the sweep."},
    ),
    Columns(
        "design, in its table designs",
        f"{_SWEPT}k <- design\nr <- k$designs",
        {
            "number": "Which of the distinct designs is best at this point; `changes` uses the same numbers.",
            "design": "The design as an expression, which can be pasted after `rule NAME =`.",
        },
    ),
    Columns.labels({"decision": Quantity("Call")}),
]
