"""From a path or an object to a fitted model, its name and its digest."""
