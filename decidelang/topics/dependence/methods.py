"""The methods paragraph of each verb."""

from decidelang.core.notes import Method

METHODS = {
    "bounds": [
        Method(
            "Bounds",
            "Each range is the least and the greatest value over all joint tables that fit the declarations, found"
            " by linear programming. It shows what is not known about dependence between the tests, not sampling"
            " error.",
        )
    ],
    "increment": [
        Method(
            "Incremental validity",
            "R2 is the squared multiple correlation of the outcome with the tests. The effect size f2 is the gain"
            " in R2 over one minus the full R2; Cohen calls .02 small, .15 medium and .35 large. On cases the gain"
            " has an F test.",
        )
    ],
}
