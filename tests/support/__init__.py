"""Scripted models, mock servers and judges that tests and benchmarks share."""
