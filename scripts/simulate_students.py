"""Writes the simulated students of the example on equal weights. No real student is in them."""

from pathlib import Path

import numpy as np
import pandas as pd

STUDENTS = 1000
WEIGHTS = {"school": 0.45, "exam": 0.3, "essay": 0.15, "interview": 0.1, "reference": 0.05, "activities": 0.05}

if __name__ == "__main__":
    rng = np.random.default_rng(1)
    standard = 0.5 * rng.normal(size=(STUDENTS, 1)) + 0.866 * rng.normal(size=(STUDENTS, len(WEIGHTS)))
    grade = standard @ list(WEIGHTS.values()) + rng.normal(size=STUDENTS)
    columns = {"grade": 60 + 8 * grade, **dict(zip(WEIGHTS, 50 + 10 * standard.T))}
    table = pd.DataFrame({"number": np.arange(STUDENTS) + 1, **columns}).round().astype(int)
    table.to_csv(Path(__file__).parent / "data" / "students.csv", index=False)
