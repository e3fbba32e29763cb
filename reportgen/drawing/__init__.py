"""Tools for figures. They know no topic."""
