"""What an English sentence says, read from its parse: what a paraphrase or a summary must keep."""
