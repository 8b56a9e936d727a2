"""What tests add to one another."""
