"""The tabs under the picture."""
