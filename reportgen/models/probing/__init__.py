"""Trying a model on the rows, until it gets them as it takes them."""
