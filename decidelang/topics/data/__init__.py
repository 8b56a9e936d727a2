"""Loading and shaping a study's rows."""
