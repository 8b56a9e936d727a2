"""How tests and rules do, and what a result means."""
