"""How probable some rows are under a network: exactly where that can be done, or else an estimate or a bound."""
