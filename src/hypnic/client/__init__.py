"""The Python client. It uses the public HTTP API alone, and loads no torch."""
