"""Words, the lexicon, and rendering."""
