"""From folders and matrix files to a searchable library."""
