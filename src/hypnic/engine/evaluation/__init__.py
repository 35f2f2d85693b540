"""Measuring a network: its fit, its likelihood and its samples."""
