"""Loading and shaping a study's rows."""

HEADING = "Use data"
VERBS = (
    "load derive:deriving join pivot_longer:reshaping pivot_wider:reshaping collapse:reshaping validate"
    " outcome:deriving label describe"
)
