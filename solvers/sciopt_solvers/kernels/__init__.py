"""Numba kernels. Importing anything here loads Numba."""
