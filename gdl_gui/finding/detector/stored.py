"""Detectors as named arrays. Recipes hold them, so the names and what they mean are part of that format."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from gdl_gui.descriptors.appearance import Appearance
from gdl_gui.descriptors.catalogue import descriptor_named
from gdl_gui.finding.detector.features import FACTOR_LENGTH
from gdl_gui.finding.detector.judge import Judge
from gdl_gui.finding.detector.lesson import Detector
from gdl_gui.finding.detector.likeness import Likeness
from gdl_gui.finding.detector.network import Network
from gdl_gui.finding.detector.patches import Colours
from gdl_gui.finding.detector.proposer import Proposer
from gdl_gui.finding.detector.scene import Scales
from gdl_gui.finding.detector.textures import TextureDetector
from gdl_gui.finding.detector.tokens import GrowingDetector, TokenSource
from gdl_gui.finding.detector.windows import WindowDetector

Arrays = Mapping[str, Any]
Kind = TypeVar("Kind", bound=Network)

_NUMBERS = (
    "excess_elongation",
    "distance_weight",
    "usual_distance",
    "counter_weight",
    "usual_likeness",
    "least_proposed",
    "threshold",
)
_VECTORS = ("mean_proportions", "variance_of_proportions", "token_weights")
_REFERENCES = ("examples", "counterexamples")


def arrays_of(detector: Detector) -> Arrays:
    if isinstance(detector, TextureDetector):
        channels = detector.descriptor.channels
        return {**detector._asdict(), "kind": "texture", "descriptor": channels}
    if isinstance(detector, GrowingDetector):
        signatures = {"signature": detector.signature, "counter_signatures": detector.counter_signatures}
        return {"kind": "growing", **_source_arrays(detector.source), **signatures}
    assert isinstance(detector, WindowDetector)
    likeness = detector.likeness
    arrays = {"kind": "window", "likeness_mean": likeness.mean, "likeness_whitening": likeness.whitening}
    for name, (factors, layouts) in zip(_REFERENCES, likeness.references, strict=True):
        arrays |= {f"{name}_factors": factors, f"{name}_layouts": layouts}
    for name, network in (("proposer", detector.proposer), ("judge", detector.judge)):
        arrays |= {f"{name}_{part}": getattr(network, part) for part in ("mean", "whitening", "weights")}
    return {
        **arrays,
        **detector.colours._asdict(),
        **detector.scales._asdict(),
        **_source_arrays(detector.token_source),
        **{name: getattr(detector, name) for name in (*_NUMBERS, *_VECTORS)},
    }


def detector_from(arrays: Arrays) -> Detector:
    """Raises KeyError, ValueError or TypeError unless they fit together, since kernels check no bounds."""
    if not all(np.isfinite(one).all() for one in arrays.values() if one.dtype.kind in "fc"):
        raise ValueError("not finite")
    if arrays["kind"] == "growing":
        return GrowingDetector(_source(arrays), arrays["signature"], arrays["counter_signatures"])
    if arrays["kind"] == "texture":
        descriptor = Appearance(int(arrays["descriptor"]))
        factors = _shaped(arrays["factors"], -1, descriptor.side * (descriptor.side + 1) // 2)
        return TextureDetector(descriptor, _shaped(arrays["size"], 2), factors, float(arrays["reach"]))
    scales, white = Scales(_shaped(arrays["sizes"], -1), int(arrays["finer"])), _shaped(arrays["white"], -1)
    if not 0 <= scales.finer < len(scales.sizes) or scales.sizes.min() < 0.25:
        raise ValueError("no sizes")
    fields: dict[str, Any] = {name: float(arrays[name]) for name in _NUMBERS}
    fields |= {name: _shaped(arrays[name], -1) for name in _VECTORS}
    detector = WindowDetector(
        Colours(white, _shaped(arrays["mixing"], 3, len(white))),
        scales,
        _network(Proposer, arrays, "proposer"),
        _network(Judge, arrays, "judge"),
        _source(arrays),
        **fields,
    )
    references = [
        (_shaped(arrays[f"{name}_factors"], -1, FACTOR_LENGTH), arrays[f"{name}_layouts"])
        for name in _REFERENCES
    ]
    detector.likeness = Likeness(arrays["likeness_mean"], arrays["likeness_whitening"], references)
    return detector


def _network(kind: type[Kind], arrays: Arrays, name: str) -> Kind:
    shape = kind.features(np.zeros((1, 3, *kind.grid.points.shape[1:]), np.float32)).shape[1:]
    mean, whitening = _shaped(arrays[f"{name}_mean"], *shape), arrays[f"{name}_whitening"]
    network = kind(mean, _shaped(whitening, *shape, shape[-1]), np.random.default_rng(0))
    network.weights[:] = _shaped(arrays[f"{name}_weights"], len(network.weights))
    return network


def _shaped(array: np.ndarray, *shape: int) -> np.ndarray:
    """−1 stands for any length."""
    pairs = zip(array.shape, shape, strict=True)
    if array.dtype.kind != "f" or any(wanted not in (-1, own) for own, wanted in pairs):
        raise ValueError("wrong shape")
    return array


def _source_arrays(source: TokenSource) -> Arrays:
    return {"descriptor": source.descriptor.name, "object_size": source.size}


def _source(arrays: Arrays) -> TokenSource:
    return TokenSource(descriptor_named(str(arrays["descriptor"])), float(arrays["object_size"]))
