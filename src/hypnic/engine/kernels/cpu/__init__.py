"""The CPU's back ends: `float32`, `int8` and `int16`, each of which drives loops that numba compiles."""
