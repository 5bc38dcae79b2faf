"""Runs the code cells of a Jupyter notebook, without IPython."""
