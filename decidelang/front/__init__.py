"""The ways in: Python, the command line, the prompt and notebooks."""
