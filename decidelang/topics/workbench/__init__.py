"""Looking things up, keeping results, and the session itself."""

HEADING = "Session"
VERBS = (
    "why:help plot write save show set:session reset:session source:session rules:help models:help"
    " plugins:help example:help help"
)
OTHER_NAMES = {"write": "calculator"}
