"""Language models behind one interface, and n-gram training."""
