"""All that is built in, offered through the same hooks as a plugin's. A folder is a topic."""

from collections.abc import Iterator

from decidelang.builtin import decidelang_methods, decidelang_models, decidelang_rules
from decidelang.plugin.hooks import hookimpl
from decidelang.plugin.statement import Verb

__all__ = ["decidelang_methods", "decidelang_models", "decidelang_rules", "decidelang_statements"]

# A heading of `help`, a folder, and its verbs. A verb has a module of its name, unless another is given after a colon.
_TOPICS = (
    ("Declare", "declare", "base_rate:settings test joint correlate costs:settings rule sweep:settings"),
    ("Use data", "data", "load derive:deriving join pivot_longer pivot_wider collapse validate outcome:deriving"),
    ("One test", "one_test", "evaluate recruit"),
    ("Combine", "scoring", "combine compare posterior patterns:posterior roc"),
    ("Combine", "design", "design"),
    ("Formulas", "formulas", "formula"),
    ("Formulas", "bedside", "calibrate decision_curve predict"),
    ("Dependence", "dependence", "bounds increment"),
    ("Dependence", "worlds", "simulate"),
    ("Without a clean study", "literature", "pool latent"),
    ("Judges", "judges", "judges:declaring cues:declaring criterion:declaring agree fit policy lens explain variance"),
    ("Session", "workbench", "why:help plot write save show set:session reset:session source:session"),
    ("Session", "workbench", "rules:listings models:listings plugins:listings example:help help"),
)
_OTHER_NAMES = {
    "evaluate": "accuracy stard flow_diagram confusion_matrix 2x2",
    "recruit": "power sample_size study_size",
    "design": "flowchart sequence triage",
    "formula": "glm lm",
    "calibrate": "calibration",
    "decision_curve": "dca",
    "pool": "meta meta_analysis reitsma",
    "latent": "lca hui_walter",
    "agree": "kappa icc reliability agreement krippendorff concordance",
    "write": "calculator",
}


@hookimpl
def decidelang_statements() -> Iterator[Verb]:
    for heading, folder, verbs in _TOPICS:
        for verb, _, module in (each.partition(":") for each in verbs.split()):
            path = f"{__name__}.{folder}.{module or verb}"
            yield Verb.in_module(verb, path, heading, *_OTHER_NAMES.get(verb, "").split())
