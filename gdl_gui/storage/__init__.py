"""A stored library: SQLite for what the user made, and arrays that can be rebuilt."""
