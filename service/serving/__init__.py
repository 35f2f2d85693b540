"""Answering calls on a model: quickly, fairly, and in bounded memory."""
