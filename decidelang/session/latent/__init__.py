"""Latent classes in the loaded rows: reading the rows for them, and what must be said of them."""
