"""The API server, by get, list and watch."""
