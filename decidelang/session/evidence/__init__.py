"""Where a question's joint tables come from: declared figures, or cases."""
