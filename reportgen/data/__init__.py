"""From a file to a feature: `files` makes a `table`, whose `cells` are read as `values` and joined into `columns`."""
