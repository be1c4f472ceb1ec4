"""Takes out of features what typical windows have in common, so that what is unusual stands out."""

import numpy as np

from gdl_gui.finding.detector.features import COLOUR_EDGES, EVENNESS

# Added to the variances of standardised features.
_RIDGE = 0.9


def whitening_of_cells(features: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (n, cells × channels) features, and the matrix to multiply by once it is taken away."""
    mean = features.mean(axis=0)
    spreads = np.resize(_channel_spreads(features - mean, channels), len(mean))
    return mean, _inverse_root((features - mean) / spreads, _RIDGE) / spreads[:, None]


def whitening_of_harmonics(
    features: np.ndarray, rings: int, ridge: float = _RIDGE
) -> tuple[np.ndarray, np.ndarray]:
    """The same for `ring_harmonics`, with a matrix for each harmonic. It commutes with turning."""
    count = features.shape[2] // 2
    mean = np.zeros(features.shape[1:], np.float32)
    mean[0] = features[:, 0].mean(axis=0)
    centred = (features - mean).transpose(1, 0, 2)
    spreads = np.tile(_channel_spreads(centred, count // rings) * np.float32(2**0.5), rings)
    root = (
        _inverse_root((centred[..., :count] + 1j * centred[..., count:]) / spreads, ridge) / spreads[:, None]
    )
    return mean, np.block([[root.real, root.imag], [-root.imag, root.real]])


def _channel_spreads(centred: np.ndarray, channels: int) -> np.ndarray:
    """With floors, so that the colour noise of a grey picture is not blown up."""
    spreads = np.sqrt(np.square(centred).reshape(-1, channels).mean(axis=0))
    spreads[1:3] = np.maximum(spreads[1:3], 0.2 * spreads[0])
    spreads[COLOUR_EDGES] = max(spreads[COLOUR_EDGES], 0.3 * spreads[EVENNESS])
    return spreads + np.float32(1e-3)


def _inverse_root(rows: np.ndarray, ridge: float) -> np.ndarray:
    """Of the covariance of real or complex rows."""
    values, vectors = np.linalg.eigh(rows.conj().swapaxes(-1, -2) @ rows / rows.shape[-2])
    return (vectors / np.sqrt(values + ridge)[..., None, :]) @ vectors.conj().swapaxes(-1, -2)
