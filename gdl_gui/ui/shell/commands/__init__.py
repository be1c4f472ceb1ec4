"""What the menu actions do. Each class offers `handlers`, by the names in the action table."""
