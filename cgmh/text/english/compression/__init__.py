"""The ways to shorten an English sentence by pruning its dependency tree."""
