"""Files to values: kubectl's YAML dialect, and typed files whose faults name their line."""
