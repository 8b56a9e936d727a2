"""What `help` and `example` say."""
