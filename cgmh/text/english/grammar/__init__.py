"""English errors: what kind a rewrite mends, and what no correction may change."""
