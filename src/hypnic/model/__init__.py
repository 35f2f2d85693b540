"""A trained model in the user's own terms, and its file. Neither needs a server."""

from hypnic.model.model import InferenceRequest, Model

__all__ = ["InferenceRequest", "Model"]
