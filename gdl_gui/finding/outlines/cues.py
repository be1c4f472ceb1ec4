"""What a patch's pixels say of the object in it. A box is left, top, w, h in the patch."""

import math

import numpy as np

from gdl_gui.base.compiled import kernel, routine

COLOURS = 16
# To a pixel's four neighbours.
DOWN, ACROSS = np.array([0, 0, 1, -1]), np.array([1, -1, 0, 0])

# How far the ellipses that fit a box may lean, as the correlation of x and y.
_LEANS = np.linspace(-0.9, 0.9, 19)
_COSINES, _SINES = (turn(np.arange(48) * np.pi / 24) for turn in (np.cos, np.sin))
_MIRROR_ANGLES = 48
# With a smaller share of itself mirrored, an object is not taken to be symmetric.
_LEAST_SYMMETRY = 0.5


@routine
def _apart(values: np.ndarray, y: int, x: int, other_y: int, other_x: int) -> float:
    total = 0.0
    for c in range(values.shape[2]):
        total += (values[y, x, c] - values[other_y, other_x, c]) ** 2
    return total


@kernel
def standardise(values: np.ndarray, box: np.ndarray) -> None:
    """Puts each channel in units of its noise, so that a dim stain counts and an empty channel does not."""
    height, width, channels = values.shape
    for c in range(channels):
        low = high = values[box[1], box[0], c]
        for y in range(box[1], box[1] + box[3]):
            for x in range(box[0], box[0] + box[2]):
                low, high = min(low, values[y, x, c]), max(high, values[y, x, c])
        span = max(high - low, 1e-30)
        total = squares = steps = 0.0
        for y in range(height):
            for x in range(width):
                # A far brighter neighbour must not use up the palette.
                values[y, x, c] = value = min(max((values[y, x, c] - low) / span, -0.25), 1.25)
                total, squares = total + value, squares + value * value
                steps += (value - values[y, max(x - 1, 0), c]) ** 2
                steps += (value - values[max(y - 1, 0), x, c]) ** 2
        count = height * width
        variance, noise = squares / count - (total / count) ** 2 + 1e-9, steps / (4 * count) + 1e-9
        gain = math.sqrt(max(1 - noise / variance, 0.01) / noise)
        for y in range(height):
            for x in range(width):
                values[y, x, c] *= gain


@kernel
def fill_palette(
    planes: np.ndarray, as_ground: np.ndarray, numbers: np.ndarray, around: np.ndarray, colours: np.ndarray
) -> None:
    """Picks pixels that are far apart in colour, and numbers every pixel by the nearest of them.

    planes, as_ground: (channels, n) values, and how much each of the n pixels counts as background.
    numbers, around, colours: zeros. They get each pixel's number, each colour's weight in the background,
        and its mean less the background's median colour.
    """
    channels, count = planes.shape
    least, gaps, pick = np.zeros(count), np.zeros(count), count // 2
    for number in range(COLOURS):
        for c in range(channels):
            picked = planes[c, pick]
            for n in range(count):
                gaps[n] += (planes[c, n] - picked) ** 2
        widest = 0.0
        for n in range(count):
            is_nearer = (gaps[n] < least[n]) | (number == 0)
            numbers[n] = number if is_nearer else numbers[n]
            least[n], gaps[n] = gaps[n] if is_nearer else least[n], 0.0
        for n in range(count):
            if least[n] > widest:
                pick, widest = n, least[n]
    members = np.zeros(COLOURS)
    for n in range(count):
        own = numbers[n]
        members[own] += 1
        around[own] += as_ground[n]
        for c in range(channels):
            colours[own, c] += (planes[c, n] - colours[own, c]) / members[own]
    median, nearest = 0, np.inf
    for number in range(COLOURS):
        total = 0.0
        for other in range(COLOURS):
            squared = 0.0
            for c in range(channels):
                squared += (colours[number, c] - colours[other, c]) ** 2
            total += around[other] * math.sqrt(squared)
        if members[number] and total < nearest:
            median, nearest = number, total
    for c in range(channels):
        level = colours[median, c]
        for number in range(COLOURS):
            colours[number, c] -= level


@kernel
def best_ellipse(values: np.ndarray, box: np.ndarray) -> tuple[float, float]:
    """The lean of the ellipse in the box that edges follow best, and how well they do, from 0 to 1."""
    height, width, channels = values.shape
    half_w, half_h = box[2] / 2, box[3] / 2
    best_lean = best = 0.0
    for lean in _LEANS:
        upright, total = math.sqrt(1 - lean * lean), 0.0
        for point in range(len(_SINES)):
            u, v = _COSINES[point], lean * _COSINES[point] + upright * _SINES[point]
            normal_x, normal_y = (u - lean * v) / half_w, (v - lean * u) / half_h
            crossing, energy = 0.0, 2.0 * channels
            for reach in (0.85, 0.97):
                x, y = int(box[0] + half_w * (1 + reach * u)), int(box[1] + half_h * (1 + reach * v))
                for c in range(channels):
                    dx = values[y, min(x + 1, width - 1), c] - values[y, max(x - 1, 0), c]
                    dy = values[min(y + 1, height - 1), x, c] - values[max(y - 1, 0), x, c]
                    crossing += (dx * normal_x + dy * normal_y) ** 2
                    energy += dx * dx + dy * dy
            total += crossing / (normal_x**2 + normal_y**2) / energy
        support = total / len(_SINES) - 0.1 * lean * lean
        if support > best:
            best_lean, best = lean, support
    return best_lean, best


@kernel
def fill_steps(values: np.ndarray, box: np.ndarray, steps: np.ndarray) -> None:
    """`steps` is (h, w, 4): the squared change of colour from each pixel of the box to each neighbour."""
    height, width, _ = values.shape
    for y in range(box[1], box[1] + box[3]):
        for x in range(box[0], box[0] + box[2]):
            for side in range(4):
                other_y = min(max(y + DOWN[side], 0), height - 1)
                other_x = min(max(x + ACROSS[side], 0), width - 1)
                steps[y - box[1], x - box[0], side] = _apart(values, y, x, other_y, other_x)


@kernel
def fill_barriers(tolls: np.ndarray, barriers: np.ndarray) -> None:
    """The least sum of (h, w, 4) `tolls` on a way in from outside the box. `barriers` has a rim of zeros."""
    h, w, _ = tolls.shape
    for sweep in range(4):
        for row in range(h):
            y = h - row if sweep % 2 else row + 1
            for column in range(w):
                x = w - column if 0 < sweep < 3 else column + 1
                for side in range(4):
                    through = barriers[y + DOWN[side], x + ACROSS[side]] + tolls[y - 1, x - 1, side]
                    barriers[y, x] = min(barriers[y, x], through)


@routine
def _reflected(belief: np.ndarray, y: int, x: int, cos: float, sin: float, offset: float) -> float:
    twice = 2 * (x * cos + y * sin - offset)
    row, column = int(y - twice * sin + 0.5), int(x - twice * cos + 0.5)
    return float(belief[min(max(row, 0), belief.shape[0] - 1), min(max(column, 0), belief.shape[1] - 1)])


@kernel
def fill_mirrored(belief: np.ndarray, ys: np.ndarray, xs: np.ndarray, mirrored: np.ndarray) -> bool:
    """`belief` in the mirror that lays most of the object's points `ys`, `xs` on the object, if any does."""
    height, width = belief.shape
    centre_x = centre_y = 0.0
    for point in range(len(xs)):
        centre_x, centre_y = centre_x + xs[point] / len(xs), centre_y + ys[point] / len(xs)
    best, best_cos, best_sin, best_offset = 0.0, 1.0, 0.0, 0.0
    for angle in range(_MIRROR_ANGLES):
        cos, sin = math.cos(angle * math.pi / _MIRROR_ANGLES), math.sin(angle * math.pi / _MIRROR_ANGLES)
        for shift in range(-2, 3):
            offset, total = centre_x * cos + centre_y * sin + shift * math.sqrt(width * height) / 40, 0.0
            for point in range(len(xs)):
                total += _reflected(belief, ys[point], xs[point], cos, sin, offset)
            if total > best:
                best, best_cos, best_sin, best_offset = total, cos, sin, offset
    for y in range(height):
        for x in range(width):
            mirrored[y, x] = _reflected(belief, y, x, best_cos, best_sin, best_offset)
    return best > _LEAST_SYMMETRY * len(xs)
