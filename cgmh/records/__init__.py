"""Users' files as records: plain text, JSON Lines and tables."""
