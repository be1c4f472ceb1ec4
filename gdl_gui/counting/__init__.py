"""Counting: the objects of some classes in every picture, as the user has corrected them."""
