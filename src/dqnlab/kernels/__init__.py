"""The code that Numba compiles. It knows arrays, and nothing of settings or files."""
