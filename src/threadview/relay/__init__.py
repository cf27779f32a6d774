"""Views for callers that send the whole thread each time and keep no state: wrapped clients and the proxy."""
