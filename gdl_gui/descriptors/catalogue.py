"""The named descriptors. The window lists them before any is imported."""

from typing import TYPE_CHECKING

from gdl_gui.base.errors import InputError
from gdl_gui.descriptors.semantic.weights import DOWNLOAD_MEGABYTES

if TYPE_CHECKING:
    from gdl_gui.descriptors.descriptor import Descriptor

DEFAULT_DESCRIPTOR = "appearance"
# How many windows a picture gets, against the usual number.
DENSITIES = {"sparse": 0.4, "normal": 1.0, "dense": 4.0, "finest": 16.0}
# Named after the data sets of the paper's experiments, and not after what they are best at.
PAPER_DESCRIPTORS = ("objects", "texture", "faces")
PURPOSES = {
    "appearance": "Same colour and texture: cells, defects, terrain, materials.",
    "appearance-any-angle": "As appearance, for things that may lie at any angle.",
    "semantic": f"For photographs: the same kind of thing, such as a dog. Downloads {DOWNLOAD_MEGABYTES} MB.",
    "objects": "The paper's 7×7 covariance of colour and gradients. It does not recognise objects.",
    "texture": "The paper's 5×5 covariance of position, brightness and gradients.",
    "faces": "The paper's 40×40 covariance of Gabor filters. Slow to index.",
}


def descriptor_named(name: str, channels: int = 3) -> "Descriptor":
    """`channels` is that of the images; grey counts as three."""
    from gdl_gui.descriptors import appearance, paper
    from gdl_gui.descriptors.semantic.descriptor import Semantic

    for own_channels in (appearance.Appearance, appearance.UnorientedAppearance):
        if name == own_channels.name:
            return own_channels(3 if channels == 1 else channels)
    for fixed in (Semantic, paper.Objects, paper.Texture, paper.Faces):
        if name == fixed.name:
            return fixed()
    raise InputError(f"There is no descriptor called {name!r}; choose from {', '.join(PURPOSES)}.")
