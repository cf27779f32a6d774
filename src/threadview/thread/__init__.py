"""A neutral, read-only picture of a stored thread."""
