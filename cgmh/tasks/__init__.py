"""The jobs. Each composes a target, a kernel and a start."""
