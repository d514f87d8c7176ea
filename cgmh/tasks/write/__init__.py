"""Writing a text from a request and its rules, or from keywords."""
