"""Keeps a script's trained model in memory, and answers the program's questions about it."""
