"""All that is built in, offered through the same hooks as a plugin's. A folder is a topic, and a verb a module in
it."""

from collections.abc import Iterator

from decidelang.builtin import decidelang_methods, decidelang_models, decidelang_rules
from decidelang.plugin.hooks import hookimpl
from decidelang.plugin.statement import Verb

__all__ = ["decidelang_methods", "decidelang_models", "decidelang_rules", "decidelang_statements"]

_TOPICS = (
    ("Declare", "declare", "base_rate test joint correlate costs rule sweep"),
    ("Use data", "data", "load derive join pivot_longer pivot_wider collapse validate outcome"),
    ("One test", "one_test", "evaluate recruit"),
    ("Combine", "scoring", "combine compare posterior patterns roc"),
    ("Combine", "design", "design"),
    ("Formulas", "formulas", "formula"),
    ("Formulas", "bedside", "calibrate decision_curve predict"),
    ("Dependence", "dependence", "bounds increment"),
    ("Dependence", "worlds", "simulate"),
    ("Without a clean study", "literature", "pool latent"),
    ("Judges", "judges", "judges cues criterion agree fit policy lens explain variance"),
    ("Session", "workbench", "why plot write save show set reset source rules models plugins example help"),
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
        for verb in verbs.split():
            yield Verb.in_module(f"{__name__}.{folder}.{verb}", heading, *_OTHER_NAMES.get(verb, "").split())
