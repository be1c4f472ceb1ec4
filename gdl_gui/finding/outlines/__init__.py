"""Which pixels of its box an object covers."""
