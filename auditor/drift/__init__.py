"""Judges live objects against their manifests."""
