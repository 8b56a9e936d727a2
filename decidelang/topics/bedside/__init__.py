"""From a finished formula or rule to the next patient: its risks, their worth, and a calculator."""

from decidelang.session.topic import Topic

TOPIC = Topic(__name__, "Formulas", 46, ("predict",))
