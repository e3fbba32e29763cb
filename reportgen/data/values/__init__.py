"""Single values as people write them. Nothing here knows of tables."""
