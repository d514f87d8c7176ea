"""Gumbel mathematics."""
