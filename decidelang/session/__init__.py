"""What has been declared, and how a statement is bound and run."""
