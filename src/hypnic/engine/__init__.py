"""Networks and their learning rules, in torch. The engine does no I/O."""
