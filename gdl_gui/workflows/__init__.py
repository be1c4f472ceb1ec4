"""All that a user can do. The window, the command line and `Library` run these."""
