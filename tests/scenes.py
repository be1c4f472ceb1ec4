"""Small pictures with things planted at known places, on a noisy ground."""

import cv2
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 320, 240
# Each picture has one striped red ball and one blue chequered tile.
BALLS = {
    "a.png": (40, 50, 60, 60),
    "b.png": (200, 130, 60, 60),
    "c.png": (130, 20, 66, 66),
    "more/d.png": (23, 151, 56, 56),
    "more/e.png": (231, 37, 60, 60),
    "more/f.png": (107, 99, 62, 62),
}
TILES = {
    "a.png": (210, 140, 50, 50),
    "b.png": (30, 30, 50, 50),
    "c.png": (30, 160, 50, 50),
    "more/d.png": (240, 60, 50, 50),
    "more/e.png": (90, 170, 50, 50),
    "more/f.png": (250, 170, 50, 50),
}


def ground(seed, width=WIDTH, height=HEIGHT):
    noise = np.random.default_rng(seed).normal(size=(height, width, 3)).astype(np.float32)
    return (
        (cv2.GaussianBlur(noise, (0, 0), 2) * 50 + noise * 3 + (120, 150, 110)).clip(0, 255).astype(np.uint8)
    )


def scene(name):
    pixels = ground(list(BALLS).index(name))
    x, y, side, _ = BALLS[name]
    rows, columns = np.indices((side, side))
    inside = np.hypot(rows - side / 2, columns - side / 2) < side / 2 - 3
    pixels[y : y + side, x : x + side][inside] = np.where(
        rows[inside, None] % 8 < 4, (220, 40, 40), (150, 20, 30)
    )
    x, y, side, _ = TILES[name]
    squares = (np.indices((side - 6, side - 6)) // 4).sum(axis=0)[:, :, None] % 2
    pixels[y + 3 : y + side - 3, x + 3 : x + side - 3] = np.where(squares, (30, 50, 200), (200, 210, 240))
    return pixels


def write_scenes(folder):
    for name in BALLS:
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(scene(name)).save(folder / name)
    return folder
