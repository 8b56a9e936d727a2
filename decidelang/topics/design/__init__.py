"""The best sequence of tests."""
