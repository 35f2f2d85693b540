"""The families of network: their weights, and the passes through them."""
