"""What a row of the false-alarm table is. Each module here, named for a statement, lists its own as `TRIALS`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

Study = pd.DataFrame | str


class Trial(NamedTuple):
    """`study(rng, real)` simulates a study, with or without a real effect: a table to load, or declarations to run.

    The `script` then asks the question. Its verdict has found something if the regular expression `claim` is in it.
    """

    statement: str
    setting: str
    study: Callable[[np.random.Generator, bool], Study]
    script: str
    claim: str
