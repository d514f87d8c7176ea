"""NumPyro: its models under our kernels, and our kernels under its driver."""
