"""`make bench`: times auditor beside its peers, on a real API server."""
