"""The errors that a writer of English may have made, and the evidence for each."""
