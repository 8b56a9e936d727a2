"""What judges do, and how well."""

HEADING = "Judges"
VERBS = "judges:declaring cues:declaring criterion:declaring agree fit policy lens explain variance"
OTHER_NAMES = {"agree": "kappa icc reliability agreement krippendorff concordance"}
