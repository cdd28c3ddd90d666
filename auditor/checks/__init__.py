"""Judges a spec's entries, and scores them."""
