"""SPD matrices from the patch tokens of DINOv2-small. Only running the model needs the `semantic` extra."""
