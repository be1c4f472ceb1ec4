"""The current search and its results."""
