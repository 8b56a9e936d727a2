"""The methods paragraph of each verb."""

from decidelang.core.notes import Method
from decidelang.session.methods import ACCURACY

METHODS = {
    "design": [
        ACCURACY,
        Method(
            "Design",
            "A design chooses each test in the light of earlier results. Without targets it has the least expected loss"
            " plus cost of tests; with targets it is the cheapest that meets them. It never chooses at random. A test"
            " with grades may lead a different way from each, and is paid for once.",
        ),
    ]
}
