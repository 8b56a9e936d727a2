"""What has been declared, where evidence comes from, and how a statement is bound and run."""
