"""The compiled code: serial Numba kernels that release the GIL."""
