"""Explanations from the structure of tree ensembles. Only `engine` and its kernels import numba."""
