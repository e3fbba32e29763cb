"""Statistics that know nothing of reports: arrays in, numbers out, randomness passed in."""
