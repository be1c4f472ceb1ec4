"""Runs the model on onnxruntime."""

import threading
from collections.abc import Mapping
from functools import cache

import numpy as np

from gdl_gui.descriptors.semantic import weights

PATCH = 14
# The ImageNet statistics that the model was trained with.
_CHANNEL_MEANS = np.array([0.485, 0.456, 0.406], np.float32)
_CHANNEL_DEVIATIONS = np.array([0.229, 0.224, 0.225], np.float32)
_loading = threading.Lock()


def standardised(colours: np.ndarray) -> np.ndarray:
    """The model's (1, 3, H, W) input for (H, W, 3) RGB from 0 to 1."""
    return np.ascontiguousarray(((colours - _CHANNEL_MEANS) / _CHANNEL_DEVIATIONS).transpose(2, 0, 1))[None]


class Network:
    """Several threads may use one at once; each call stays on its caller's thread."""

    def __init__(self, tensors: Mapping[str, np.ndarray], quantised: bool = True) -> None:
        import onnxruntime

        from gdl_gui.descriptors.semantic import graph

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            graph.assemble(tensors, quantised), options, providers=["CPUExecutionProvider"]
        )
        self._input = graph.INPUT

    def tokens(self, colours: np.ndarray) -> np.ndarray:
        """The class token, then the patch tokens row by row, of float32 RGB whose sides PATCH divides."""
        return self._session.run(None, {self._input: standardised(colours)})[0][0]


def pretrained_tensors() -> dict[str, np.ndarray]:
    weights.require_runtime()
    from safetensors.numpy import load_file

    return load_file(weights.location())


def pretrained() -> Network:
    """The process's one copy of DINOv2-small. Never downloads."""
    with _loading:
        return _load_once()


@cache
def _load_once() -> Network:
    return Network(pretrained_tensors())
