"""What differs between the kinds of task. No other package knows the kinds."""
