"""Paraphrase."""
