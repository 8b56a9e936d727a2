"""The best sequence of tests."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Combine", 41, ("design",))
