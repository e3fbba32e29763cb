"""The thing under audit: its features and splits, and the grids and bins cut from them."""
