"""Boxes, regions and images as plain values, and the suppression of boxes that overlap."""
