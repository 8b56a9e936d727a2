"""Writes the simulated survey of clinicians, and the simulated readers of scans. No real person is in either.

The clinicians lean too much on pain and too little on the blood count. They share a habit of reacting to fever only
when the count is high too, the seniors more than the juniors, and they notice a little that the sheet of cues lacks.
"""

from pathlib import Path

import numpy as np
import pandas as pd

VIGNETTES, CLINICIANS, SCANS = 120, 10, 400
READERS = {"Ames": 1.05, "Bell": 0.95, "Cruz": 0.9}


def survey(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    pain, fever, count, unlisted = rng.normal(size=(4, VIGNETTES))
    ill = 0.3 * pain + 0.8 * fever + 1.5 * count + 0.7 * unlisted + rng.logistic(size=VIGNETTES) > 0.5
    names, senior = [f"Q{number + 1}" for number in range(VIGNETTES)], np.arange(CLINICIANS) % 2 == 0
    views = rng.normal([0.7, 0.5, 0.5, 0.3], 0.15, (CLINICIANS, 4)) @ [pain, fever, count, unlisted]
    views += np.where(senior, 0.6, 0.25)[:, None] * fever * count + rng.normal(0, 0.8, views.shape)
    ratings = (rng.normal(45, 5, (CLINICIANS, 1)) + 14 * views).clip(0, 100).round()
    ratings[rng.random(ratings.shape) < 0.02] = np.nan
    people = {
        "clinician": [f"C{number + 1}" for number in range(CLINICIANS)],
        "role": np.where(senior, "senior", "junior"),
    }
    vignettes = {
        "vignette": names,
        "pain": (5.5 + 1.8 * pain).clip(0, 10).round().astype(int),
        "temperature": (37.8 + 0.6 * fever).round(1),
        "white_cells": (12 + 3 * count).round(1),
        "appendicitis": np.where(ill, "yes", "no"),
    }
    answers = pd.DataFrame(ratings, columns=names).astype("Int64")
    return {"survey.csv": pd.concat([pd.DataFrame(people), answers], axis=1), "vignettes.csv": pd.DataFrame(vignettes)}


def readers(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    cancer, difficulty = rng.random(SCANS) < 0.3, rng.normal(0, 0.35, SCANS)

    def calls(name: str) -> pd.DataFrame:
        seen = np.where(cancer, 1, -1) * READERS[name] + difficulty + rng.normal(0, 0.95, SCANS)
        call, truth = np.where(seen > 0, "positive", "negative"), np.where(cancer, "yes", "no")
        return pd.DataFrame({"reader": name, "scan": np.arange(1, SCANS + 1), "call": call, "cancer": truth})

    return {"readers.csv": pd.concat(map(calls, READERS))}


if __name__ == "__main__":
    for name, table in (survey(np.random.default_rng(1)) | readers(np.random.default_rng(1))).items():
        table.to_csv(Path(__file__).parent / "data" / name, index=False)
