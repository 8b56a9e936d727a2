"""Simulated panels for the studies of judges. Unlike `simulate judges`, nothing in them holds exactly in the sample."""

import numpy as np
import pandas as pd

DECLARED = "load data; judges rating by judge of case; cues a b c\n"


def long_table(
    ratings: np.ndarray, cues: np.ndarray, kept: np.ndarray | None = None, **by_case: np.ndarray
) -> pd.DataFrame:
    """From ratings with a row a case and a column a judge."""
    case, judge = np.nonzero(np.ones(ratings.shape, bool) if kept is None else kept)
    columns = {name: values[case] for name, values in (dict(zip("abc", cues.T)) | by_case).items()}
    return pd.DataFrame({"judge": judge, "case": case, "rating": ratings[case, judge], **columns})


def linear_judges(rng: np.random.Generator, cases: int, judges: int) -> tuple[np.ndarray, np.ndarray]:
    """Three cues, and ratings that are each judge's own weighted sum of them, with noise."""
    cues = rng.normal(size=(cases, 3))
    return cues, cues @ rng.normal([[0.8], [0.5], [0.2]], 0.15, (3, judges)) + rng.normal(size=(cases, judges))


def sparse(rng: np.random.Generator, cases: int, judges: int, raters: int) -> np.ndarray:
    """Which judges rate each case, if so many are drawn for it."""
    return rng.permuted(np.tile(np.arange(judges) < raters, (cases, 1)), axis=1)
