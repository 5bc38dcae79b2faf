"""Listeners that describe what a script trains."""
