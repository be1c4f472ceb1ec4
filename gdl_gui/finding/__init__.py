"""From a query to its results. `pipeline` is the one way to run a search."""
