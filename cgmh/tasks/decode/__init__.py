"""Decoding a prompt from left to right, freely or under constraints."""
