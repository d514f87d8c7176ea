"""The sampling engine. It works on any pytree and knows nothing of words."""
