"""Working out what a served call was sent, from what was kept of it."""
