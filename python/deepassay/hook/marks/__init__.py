"""Follows a script by its explicit calls, which deepassay/marks.py declares."""
