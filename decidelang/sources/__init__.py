"""Where a question finds its evidence: the state as cases, or as joint tables."""
