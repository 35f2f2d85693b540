"""The kinds of unit, and the connections that lead into them."""
