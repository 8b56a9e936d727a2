"""The loaded tables: their rows, where their columns came from, and what they show of the study."""
