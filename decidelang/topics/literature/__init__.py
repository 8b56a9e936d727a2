"""Accuracy without one clean study: from several published ones, or with no reference standard."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__,
    "Without a clean study",
    55,
    ("pool", "latent"),
    other_names={"meta": "pool", "meta_analysis": "pool", "reitsma": "pool", "lca": "latent", "hui_walter": "latent"},
)
