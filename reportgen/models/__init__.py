"""Models of every library, opened and described in one form."""
