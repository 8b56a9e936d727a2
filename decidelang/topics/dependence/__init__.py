"""What tests add to one another."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Dependence", 50, ("bounds", "increment"))
