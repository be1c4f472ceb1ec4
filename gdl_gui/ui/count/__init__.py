"""The Count workspace: proofreading detections, and the table that comes of it."""
