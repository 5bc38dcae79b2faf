"""Follows a PyTorch training: an observer, its listeners, and drivers for libraries."""
