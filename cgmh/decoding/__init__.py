"""Left-to-right search."""
