"""Audits a Kubernetes cluster against git, and tells remediation from shortcuts."""

__version__ = "0.1.0"
