"""Files that users bring and take away."""
