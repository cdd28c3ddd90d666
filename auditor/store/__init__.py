"""What outlives a process: snapshot files and the journal."""
