"""What lies behind a result: codes, buckets, atoms and the map."""
