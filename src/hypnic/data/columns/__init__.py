"""Between the user's cells and a network's visible units."""
