"""Five awkward kinds of study, each of which `awkward` crosses with every question."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr


class Condition(NamedTuple):
    name: str
    people: int = 200
    base_rate: float = 0.35
    markers: int = 5
    shape: str = "normal"

    @property
    def every_marker(self) -> str:
        return f"x1 to x{self.markers}"

    def study(self, rng: np.random.Generator, apart: tuple[float, ...], people: int = 0) -> pd.DataFrame:
        """Correlated markers, the first of which are so far `apart` in the two groups; and yes/no tests cut from those.

        Uniform markers are flat within each group, which leaves a wide range of cut-offs equally good.
        """
        people = people or self.people
        ill = rng.permutation(people) < round(self.base_rate * people)
        gaps = np.pad(apart, (0, self.markers - len(apart)))
        noise = 0.4 * rng.normal(size=(people, 1)) + 0.917 * rng.normal(size=(people, self.markers))
        normal = noise + np.outer(ill, gaps)
        flat = ndtr(noise) + np.outer(ill, gaps) / 3.5
        values = {"normal": normal, "skewed": np.exp(normal), "uniform": flat}[self.shape]
        columns = {f"x{place + 1}": column.round(4) for place, column in enumerate(values.T)}
        tests = {name: normal[:, place] > gaps[place] / 2 for place, name in enumerate("ABC")}
        return pd.DataFrame({"ill": ill, **columns, **tests, "site": np.arange(people) % 2})


CONDITIONS = [
    Condition("skewed", shape="skewed"),
    Condition("uniform", shape="uniform"),
    Condition("30 predictors", 150, markers=30),
    Condition("40 cases", 40, 0.45),
    Condition("rare (3% of 600)", 600, 0.03),
]
