"""Train restricted Boltzmann machines and deep belief nets as queued jobs, and serve them over HTTP."""

from typing import TYPE_CHECKING

__all__ = ["Client"]

if TYPE_CHECKING:
    from hypnic.client.client import Client
else:
    # Imported on first use, so that `hypnic --help` and the engine do not load the client's libraries.
    def __getattr__(name):
        if name != "Client":
            raise AttributeError(f"module 'hypnic' has no attribute {name!r}")
        from hypnic.client.client import Client

        return Client
