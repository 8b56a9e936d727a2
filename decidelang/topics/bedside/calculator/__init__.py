"""One offline page that applies a formula, combination or design to the next patient."""
