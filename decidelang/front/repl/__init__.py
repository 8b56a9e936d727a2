"""The prompt, and the highlighting and completion that editors and notebooks share with it."""
