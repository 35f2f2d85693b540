"""The shapes of requests and replies, shared by the service, the worker and the client."""
