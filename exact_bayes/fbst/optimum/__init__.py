"""s*: the supremum of the surprise over a hypothesis."""
