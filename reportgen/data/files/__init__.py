"""Files and frames as named columns of cells, before anything is known of what the cells mean."""
