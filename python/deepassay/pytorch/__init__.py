"""Translates PyTorch's models and optimisers. Importing its modules imports torch."""
