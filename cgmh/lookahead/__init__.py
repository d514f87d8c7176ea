"""The estimate of how promising each next unit is."""
