"""Looking things up, keeping results, and the session itself."""
