"""The CPU's back ends. `float32` and `int8` each drive their own numba loops, and share the other modules."""
