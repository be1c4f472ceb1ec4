"""From an example's box to its shape, and from the shapes to the sizes that are looked for."""

import numpy as np

from gdl_gui.finding.detector import ellipses, settings
from gdl_gui.finding.detector.augmentation import Specimens
from gdl_gui.finding.detector.features import SQUARE
from gdl_gui.finding.detector.patches import Colours, Patch
from gdl_gui.finding.detector.scene import Scales, Scene

_MOST_LEAN, _CLEAR_LEAN = 0.85, 0.4
_MIDDLE = np.exp(-np.square(np.square(SQUARE.points).sum(axis=0)[1:-1, 1:-1] / 0.55))


def specimen_of(patch: Patch, colours: Colours) -> Specimens:
    """A long thing that lies along a diagonal has a square box. Its edges show that it leans."""
    upright = ellipses.inscribed(patch.box[None])
    scales, picture = scales_for(upright, largest=1.42), patch.picture
    scene = Scene(picture, np.array([0, 0, picture.width, picture.height]), scales, colours)
    (pixels,) = scene.pixels(upright[:, ellipses.CENTRE], 0.7 * ellipses.matrices(upright), SQUARE)
    gradients = np.array(
        [pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2], pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]]
    )
    (across, mixed), (_, down) = np.einsum("icyx,jcyx,yx->ij", gradients, gradients, _MIDDLE)
    lean = np.clip(-mixed / np.sqrt(across * down + 1e-9), -_MOST_LEAN, _MOST_LEAN)
    # A slight lean is noise, and a narrow box leaves no room for any.
    lean *= min(abs(lean) / _CLEAR_LEAN, 1) * min(2 * patch.box[2:].min() / patch.box[2:].max(), 1) ** 2
    return Specimens(scene, ellipses.inscribed(patch.box[None], lean))


def scales_for(shapes: np.ndarray, largest: float = settings.LARGEST_SIZE) -> Scales:
    """A range round the typical example, widened to take in nearly all of them."""
    sizes = np.exp(ellipses.windows_on(shapes, 0)[:, ellipses.LOG_SIZE])
    small, typical, large = np.percentile(sizes, [5, 50, 95])
    excess = float(np.median(ellipses.excess_elongation(shapes)))
    return Scales.between(
        min(settings.SMALLEST_SIZE * typical, small), max(largest * typical, 1.4 * large), excess
    )
