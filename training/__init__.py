"""Trains the networks of `deblur` and fits its numbers. See docs/training.md."""
