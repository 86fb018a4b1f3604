"""Checks of the CUDA kernels: on paper from their machine code, and on a GPU."""
