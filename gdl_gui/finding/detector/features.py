"""What the networks see of a window: colour and edges, pooled in the cells of a square or a polar grid."""

from typing import NamedTuple

import numpy as np

from gdl_gui.base.compiled import kernel
from gdl_gui.spd.factors import factorize

# The proposer sees an object across this many pixels.
LEVEL_PIXELS = 16
RINGS, ANGLES, HARMONICS = 6, 16, 7
# A cell holds three colours; the strength of its edges, and two harmonics of their direction; the strength
# of its colour edges; and how evenly edges fill it. The square grid does without the second harmonic.
COLOURS, EDGES, FIRST_HARMONIC, COLOUR_EDGES, EVENNESS, SECOND_HARMONIC = slice(3), 3, 4, 6, 7, 8
_CHANNELS = 10
_POLAR_REACH = 0.95
_COVARIANCE_RINGS, _COVARIANCE_RIDGE = 4, 0.01
_COVARIANCE_CHANNELS = [0, 1, 2, EDGES, FIRST_HARMONIC, COLOUR_EDGES, EVENNESS]
_COVARIANCE_WEIGHTS = np.array([1.5, 3, 3, 3, 3, 3, 3], np.float32)
# The numbers in one of `covariance_factors`.
FACTOR_LENGTH = 45


class Grid(NamedTuple):
    # (2, rows, columns): x and y in units of the object's size, with a border of one for the gradients.
    points: np.ndarray
    # For each inner row, the step between rows over the step between columns.
    aspects: np.ndarray
    cell: int
    channels: int
    points_across: float


def _polar_grid() -> Grid:
    """Rows are radii and columns are angles, so gradients are radial and tangential, and a turn is a roll."""
    step, turn = _POLAR_REACH / (3 * RINGS + 0.5), 2 * np.pi / (3 * ANGLES)
    radii, angles = np.arange(3 * RINGS + 2) * step, np.arange(-2, 3 * ANGLES) * turn
    points = np.array([np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))], np.float32)
    return Grid(points, (step / (radii[1:-1] * turn)).astype(np.float32), 3, _CHANNELS, 22)


_STEPS = (np.arange(26) - 12.5) / LEVEL_PIXELS
SQUARE = Grid(np.array(np.meshgrid(_STEPS, _STEPS), np.float32), np.ones(24, np.float32), 4, 8, LEVEL_PIXELS)
POLAR = _polar_grid()
_PHASES = np.outer(np.arange(HARMONICS), np.arange(ANGLES) * 2 * np.pi / ANGLES)
# (2 HARMONICS, ANGLES): the real and the imaginary part of each harmonic in turn.
FOURIER = np.stack([np.cos(_PHASES), -np.sin(_PHASES)], axis=1).reshape(-1, ANGLES).astype(np.float32)


def cells_of(pixels: np.ndarray, grid: Grid) -> np.ndarray:
    """(n, rows, columns, channels) for (n, 3, h, w) pixels, which on a square grid may be of any size."""
    rows, columns = ((side - 2) // grid.cell for side in pixels.shape[2:])
    out = np.empty((len(pixels), rows, columns, grid.channels), np.float32)
    _pool_cells(pixels, np.resize(grid.aspects, pixels.shape[2]), grid.cell, out)
    return out


def ring_harmonics(pixels: np.ndarray) -> np.ndarray:
    """(n, HARMONICS, 2 × features) for pixels on the polar grid: real parts, then imaginary parts.

    Edges are divided by their strength in the whole window, and brightness comes a second time with its
    mean and contrast taken out.
    """
    cells, count = cells_of(pixels, POLAR), len(pixels)
    flat = cells.reshape(count, RINGS * ANGLES, _CHANNELS)
    strength = np.sqrt(np.square(flat[:, :, EDGES]).mean(axis=1)) + 0.1
    gains = np.ones((count, 1, _CHANNELS), np.float32)
    gains[:, 0, EDGES:COLOUR_EDGES] = gains[:, 0, SECOND_HARMONIC:] = 1 / strength[:, None]
    light = flat[:, :, :1] - flat[:, :, :1].mean(axis=1, keepdims=True)
    light /= np.sqrt(np.square(light).mean(axis=1, keepdims=True) + 0.003)
    rings = np.concatenate([flat * gains, light], axis=2).reshape(count, RINGS, ANGLES, _CHANNELS + 1)
    by_angle = rings.transpose(0, 2, 1, 3).reshape(count, ANGLES, RINGS * (_CHANNELS + 1))
    return (FOURIER / 4 @ by_angle).reshape(count, HARMONICS, 2 * RINGS * (_CHANNELS + 1))


def covariance_factors(pixels: np.ndarray) -> np.ndarray:
    """Packed 9×9 second moments of the inner cells' features, radius and a constant. No turn changes them."""
    cells = cells_of(pixels, POLAR)[:, :_COVARIANCE_RINGS]
    rings, side = np.arange(_COVARIANCE_RINGS), len(_COVARIANCE_CHANNELS) + 2
    rows = np.ones((*cells.shape[:3], side))
    rows[..., :-2], rows[..., -2] = (
        cells[..., _COVARIANCE_CHANNELS] * _COVARIANCE_WEIGHTS,
        0.3 * rings[:, None],
    )
    rows *= np.sqrt((rings + 1) / (rings + 1).sum() / ANGLES)[:, None, None]
    rows = rows.reshape(len(cells), _COVARIANCE_RINGS * ANGLES, side)
    return factorize(rows.transpose(0, 2, 1) @ rows + np.diag([_COVARIANCE_RIDGE] * (side - 1) + [0]))


@kernel
def _pool_cells(pixels: np.ndarray, aspects: np.ndarray, cell: int, out: np.ndarray) -> None:
    """Each loop over a row does little enough to be vectorised."""
    single = np.float32
    width, channels, share = out.shape[2] * cell, out.shape[3], single(1 / cell**2)
    sums = np.empty((_CHANNELS, width), single)
    dx, dy, slope = np.empty(width, single), np.empty(width, single), np.empty(width, single)
    for number in range(len(pixels)):
        for cell_row in range(out.shape[1]):
            for channel in range(_CHANNELS):
                for x in range(width):
                    sums[channel, x] = 0
            for y in range(cell_row * cell, cell_row * cell + cell):
                aspect = aspects[y]
                for x in range(width):
                    slope[x] = 0
                # Brightness comes last, so that its gradient is what remains in dx and dy.
                for channel in range(2, -1, -1):
                    plane = pixels[number, channel]
                    up, row, down = plane[y], plane[y + 1], plane[y + 2]
                    for x in range(width):
                        dx[x], dy[x] = (row[x + 2] - row[x]) * aspect, down[x + 1] - up[x + 1]
                    for x in range(width):
                        sums[channel, x] += row[x + 1]
                    if channel:
                        for x in range(width):
                            slope[x] += dx[x] * dx[x] + dy[x] * dy[x]
                for x in range(width):
                    sums[COLOUR_EDGES, x] += np.sqrt(slope[x])
                for x in range(width):
                    across, along = dx[x], dy[x]
                    square = across * across + along * along + single(1e-10)
                    inverse = single(1) / square
                    slope[x] = np.sqrt(square)
                    dx[x] = (across * across - along * along) * inverse
                    dy[x] = single(2) * across * along * inverse
                for x in range(width):
                    sums[EDGES, x] += slope[x]
                    sums[FIRST_HARMONIC, x] += slope[x] * dx[x]
                    sums[FIRST_HARMONIC + 1, x] += slope[x] * dy[x]
                for x in range(width):
                    sums[EVENNESS, x] += np.sqrt(slope[x])
                if channels > SECOND_HARMONIC:
                    for x in range(width):
                        sums[SECOND_HARMONIC, x] += slope[x] * (dx[x] * dx[x] - dy[x] * dy[x])
                        sums[SECOND_HARMONIC + 1, x] += slope[x] * single(2) * dx[x] * dy[x]
            for column in range(out.shape[2]):
                pooled, first = out[number, cell_row, column], np.uint64(column * cell)
                for channel in range(channels):
                    line = sums[channel]
                    total = line[first] + line[first + np.uint64(1)] + line[first + np.uint64(2)]
                    pooled[channel] = share * (total + line[first + np.uint64(3)] if cell == 4 else total)
                # Roots keep strong edges from drowning faint ones.
                damping = single(1) / np.sqrt(pooled[EDGES] + single(0.02))
                for channel in range(EDGES, COLOUR_EDGES):
                    pooled[channel] *= damping
                for channel in range(SECOND_HARMONIC, channels):
                    pooled[channel] *= damping
                pooled[COLOUR_EDGES] = np.sqrt(pooled[COLOUR_EDGES] + single(0.005))
