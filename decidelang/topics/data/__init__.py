"""Loading and shaping a study's rows."""

HEADING = "Use data"
VERBS = (
    "load derive:deriving join pivot_longer:reshaping pivot_wider:merging collapse:merging validate outcome:deriving"
    " label describe"
)
