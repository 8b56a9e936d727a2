"""Statistics that know nothing of tests or judges: one of each."""
