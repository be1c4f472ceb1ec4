"""Where in a region its atoms lie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdl_gui.descriptors.descriptor import Descriptor
from gdl_gui.descriptors.filtered import FilteredDescriptor
from gdl_gui.descriptors.picture import Picture
from gdl_gui.dictionary.model import Dictionary
from gdl_gui.inspection.channels import main_level
from gdl_gui.regions.boxes import Box
from gdl_gui.spd.factors import factorize, to_matrices

CELLS = 16
# A cell is described with its surroundings, this share of the box across, so that it has a covariance.
_PART = 0.2


def atoms_in_box(
    descriptor: Descriptor, dictionary: Dictionary, atoms: Sequence[int], picture: Picture, box: Box
) -> np.ndarray:
    """(atoms, CELLS, CELLS): how much of each atom every part of the box brings.

    The parts are coded with these atoms alone. Left free, they would take others, which suit them better but
    say nothing of the whole. Nothing depends on what the matrix's rows mean.
    """
    if not atoms:
        return np.empty((0, CELLS, CELLS))
    area = np.array(box, np.float64)
    if isinstance(descriptor, FilteredDescriptor) and (level := main_level(descriptor, box)):
        # At full size, the parts would be described by finer detail than the whole was.
        picture, area = Picture(picture.level(level), picture.range), area / 2**level
    middles = (np.arange(CELLS) + 0.5) / CELLS
    shares = np.stack(np.meshgrid(middles, middles), axis=-1).reshape(-1, 2)
    near = np.floor(area[:2] + area[2:] * (shares - _PART / 2).clip(0, 1))
    far = np.ceil(area[:2] + area[2:] * (shares + _PART / 2).clip(0, 1))
    parts = np.hstack([near, np.minimum(far, (picture.width, picture.height)) - near]).astype(np.int64)
    factors = factorize(descriptor.describe(picture, parts))
    own = replace(dictionary, atoms=dictionary.atoms[:, list(atoms)])
    # Codes are of matrices divided by their trace, but a part adds to the whole in proportion to that.
    amounts = own.coefficients(factors) * own.correlations(factors)[1][:, None]
    return amounts.T.reshape(-1, CELLS, CELLS)


def atoms_in_matrix(dictionary: Dictionary, atoms: Sequence[int], factor: np.ndarray) -> np.ndarray:
    """(atoms, p, p): how much each atom adds to every entry, once the diagonal is scaled to 1."""
    deviations = np.sqrt(np.diag(to_matrices(factor[None])[0]))
    columns = np.abs(np.linalg.solve(dictionary.whitener, dictionary.atoms[:, list(atoms)]).T) / deviations
    amounts = dictionary.coefficients(factor[None])[0, list(atoms)] * dictionary.correlations(factor[None])[1]
    return amounts[:, None, None] * columns[:, :, None] * columns[:, None, :]
