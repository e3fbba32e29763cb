"""Reports on disk: reopening, verifying and comparing them. Nothing here runs anything from a file."""
