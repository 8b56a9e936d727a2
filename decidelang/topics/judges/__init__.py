"""What judges do, and how well."""
