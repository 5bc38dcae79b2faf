"""Runs inside the user's training script, which it watches and edits.

docs/reference/scripts.md describes what users see of that.

A probe stops the script after a few steps. A survey runs all of it, and describes what it trains.
A job runs it with a mutant's edits. The deepassay program carries its own copy of this package.
"""
