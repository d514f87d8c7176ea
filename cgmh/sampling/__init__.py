"""Running chains on sentences, and checking that they are exact."""
