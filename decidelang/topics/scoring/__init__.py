"""How tests and rules do, and what a result means."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Combine", 40, ("combine", "compare", "posterior", "patterns", "roc"))
