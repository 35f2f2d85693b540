"""The back ends: the only code that differs between devices."""
