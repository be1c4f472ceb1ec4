"""Editing boxes and labels, reviewing them, and learning from them."""
