"""A folder a topic, which owns its verbs, wording, column help, methods and pictures. No topic imports another."""
