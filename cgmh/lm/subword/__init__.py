"""Prompts and sentences on a back end whose tokens are pieces of words."""
