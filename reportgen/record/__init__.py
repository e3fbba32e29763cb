"""What an audit found, as plain data, and how it is stored."""
