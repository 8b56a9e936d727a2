"""Looking things up, keeping results, and the session itself."""

HEADING = "Session"
VERBS = "why:help plot write save:session show set:session reset:session source:session"
VERBS += " rules:help models:help plugins:help example:help help"
OTHER_NAMES = {"write": "calculator"}
