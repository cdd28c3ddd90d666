"""Judges how each policy violation ended."""
