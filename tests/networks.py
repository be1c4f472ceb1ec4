import numpy as np


class ColourNetwork:
    """In place of the model: a patch's token is a smooth function of its mean colour."""

    waves = np.random.default_rng(0).normal(0, 3, (4, 384)).astype(np.float32)

    def __init__(self):
        self.inputs = []

    def tokens(self, colours):
        self.inputs.append(colours)
        means = colours.reshape(len(colours) // 14, 14, -1, 14, 3).mean(axis=1).mean(axis=2).reshape(-1, 3)
        return np.sin(np.vstack([[0.5] * 3, means]) @ self.waves[:3] + self.waves[3]).astype(np.float32)
