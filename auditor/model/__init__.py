"""The data that every other package shares. Imports none of them."""
