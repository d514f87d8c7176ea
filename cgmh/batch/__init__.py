"""Many requests: their files, their workers, and going on after a break."""
