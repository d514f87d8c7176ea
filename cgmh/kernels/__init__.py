"""Moves on sentences, and the word proposals that feed them."""
