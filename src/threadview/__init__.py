"""Keep the whole thread. Send each model call a view that fits."""
