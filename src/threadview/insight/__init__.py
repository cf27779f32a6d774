"""Seeing what a model was sent: live figures, replays and explanations."""
