"""Finds the pixels, texts or columns that a script made its model's inputs from."""
