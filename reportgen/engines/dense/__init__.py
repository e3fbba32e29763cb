"""The engine for models that begin with sums over all their inputs: networks, kernel machines, nearest neighbours."""
