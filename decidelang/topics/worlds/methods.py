"""The methods paragraph of each verb."""

from decidelang.core.notes import Method
from decidelang.session.methods import ACCURACY

_WORLDS = Method(
    "Simulated worlds",
    "A world is a base rate and a joint table of test results, taken from a grid within stated limits, after"
    " McGrath. Every rule was fitted and scored exactly in each world. The summaries weigh the worlds equally, so"
    " they describe the grid and not how often such worlds occur in practice.",
    ("McGrath RE. Predictor combination in binary decision-making situations.",),
)

METHODS = {"combine": [ACCURACY, _WORLDS], "compare": [ACCURACY, _WORLDS], "increment": [_WORLDS]}
