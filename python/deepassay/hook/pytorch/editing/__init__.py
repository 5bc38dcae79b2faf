"""Listeners that apply a job's edits to the script's training."""
