"""Automata, and the tables that the engine derives from them over a model's units."""
