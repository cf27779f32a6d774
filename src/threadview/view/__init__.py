"""The steps from a stored thread to one request: repair, shorten, cut, assemble, report."""
