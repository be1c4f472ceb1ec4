"""The picture on show, with its boxes and heat map."""
