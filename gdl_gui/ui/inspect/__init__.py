"""The Inspect workspace: codes, buckets, atoms, the map and learning."""
