"""Users' files as arrays, and the transform between their units and a network's."""
