"""Threads, processes, Dask, signals and the writing of files."""
