"""Looking things up, keeping results, and the session itself."""

from decidelang.session.topic import Topic

TOPIC = Topic(
    __name__,
    "Session",
    90,
    ("why", "plot", "write", "save", "show", "set", "reset", "source", "rules", "models", "plugins", "example", "help"),
)
