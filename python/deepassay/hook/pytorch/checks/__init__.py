"""Listeners that look for faults in a script's training."""
