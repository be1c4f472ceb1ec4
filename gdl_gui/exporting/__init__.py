"""Regions out of a library, in any format."""
