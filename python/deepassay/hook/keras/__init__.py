"""Follows a Keras training."""
