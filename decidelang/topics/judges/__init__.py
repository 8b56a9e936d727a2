"""What judges do, and how well."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Judges", 80, ("judges", "cues", "criterion", "fit", "policy", "lens", "explain", "variance"))
