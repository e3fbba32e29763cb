"""What every view starts from: a record's tables, its words, and how much a figure has room for."""
