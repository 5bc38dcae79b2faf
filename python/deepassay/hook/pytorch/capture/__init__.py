"""Describes a script's training so that our engine can repeat it."""
