"""From a box in a picture to an SPD matrix."""
