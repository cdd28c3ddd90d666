"""The audit, continuously."""
