"""The columns that only `design` gives."""

from decidelang.session.column_help import ColumnHelp

_TESTS = "base_rate .1\ntest A sens .9 spec .7 cost 1\ntest B sens .8 spec .85 cost 5\n"
_DESIGN = f"{_TESTS}costs miss 1000 false_alarm 200\nk <- design\n"
_SWEPT = f"{_TESTS}sweep m in c(50, 1000)\ncosts miss m false_alarm 200\n"

COLUMNS = [
    ColumnHelp(
        "design",
        f"{_TESTS}r <- design sens .9 spec .7",
        {
            "meets_targets": "Whether the design reaches every target that was set. On data that is judged on the "
            "cases that it was fitted to; the other columns say how it does on new ones.",
            "proven": "Whether the search has shown that no better design exists.",
            "exits": "A table with a row for each way through the flowchart.",
            "frontier": "A table of the least loss that can be had at each cost of testing.",
            "worth": "A table with a row for each test. Its own column `worth` is how much loss plus cost would rise "
            "without that test or, with targets, how much more meeting them would take: Inf if they could not be met.",
        },
    ),
    ColumnHelp(
        "design, in its table exits",
        f"{_DESIGN}r <- k$exits",
        {"path": "The results that lead to this exit, in order.", "share": "The share of people who leave by it."},
    ),
    ColumnHelp(
        "design, in its table worth",
        f"{_DESIGN}r <- k$worth",
        {"given": "The share of people whom the design gives this test."},
    ),
    ColumnHelp(
        "design, under a sweep",
        f"{_SWEPT}r <- design",
        {"designs": "A table of the best design at each point of the sweep."},
    ),
    ColumnHelp(
        "design, in its table designs",
        f"{_SWEPT}k <- design\nr <- k$designs",
        {
            "number": "Which of the distinct designs is best at this point; `changes` uses the same numbers.",
            "design": "The design as an expression, which can be pasted after `rule NAME =`.",
        },
    ),
]
