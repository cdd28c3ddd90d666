"""Judges whether Pods and warm pools still run on current configuration."""
