"""A commit to manifests."""
