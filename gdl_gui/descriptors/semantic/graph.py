"""The DINOv2 vision transformer as an ONNX graph, assembled from its named weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

INPUT = "pixels"
_FUSED = "com.microsoft"
_HEAD_WIDTH = 64
_EPSILON = 1e-6
# Rounding in the first layers is magnified by all that follow, so these stay in floating point.
_FLOAT_LAYERS = 3
# With a full eight bits, products overflow on x86 processors that lack VNNI.
_LARGEST_WEIGHT = 63

# A matrix of shape (outputs, inputs) and its bias.
Affine = tuple[np.ndarray, np.ndarray]


def assemble(weights: Mapping[str, np.ndarray], quantised: bool) -> bytes:
    """From (1, 3, H, W) standardised pixels to (1, 1 + patches, width) tokens, the class token first."""
    graph = _Graph(weights)
    tokens = graph.embed(INPUT)
    for layer in range(sum(name.endswith("norm1.weight") for name in weights)):
        tokens = graph.block(tokens, f"encoder.layer.{layer}", quantised and layer >= _FLOAT_LAYERS)
    return graph.serialised(
        graph.add("LayerNormalization", tokens, *graph.affine("layernorm"), epsilon=_EPSILON)
    )


class _Graph:
    """Values are referred to by name; every method that adds nodes returns the name of its result."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self.width = len(weights["layernorm.weight"])
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def affine(self, name: str) -> Affine:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def embed(self, pixels: str) -> str:
        kernels, bias = self.affine("embeddings.patch_embeddings.projection")
        patches = self.add("Conv", pixels, kernels, bias, strides=kernels.shape[2:])
        positions = self.weights["embeddings.position_embeddings"]
        side = round(np.sqrt(positions.shape[1] - 1))
        trained = positions[0, 1:].T.reshape(1, self.width, side, side)
        stretched = self.add("Resize", trained, "", "", self.add("Shape", patches), mode="cubic")
        planes = self.add(
            "Reshape", self.add("Add", patches, stretched), np.array([1, self.width, -1], np.int64)
        )
        first = self.weights["embeddings.cls_token"] + positions[:, :1]
        return self.add("Concat", first, self.add("Transpose", planes, perm=(0, 2, 1)), axis=1)

    def block(self, tokens: str, name: str, quantised: bool) -> str:
        def normalised_then(norm: str, *maps: str) -> list[str]:
            gains, folded = _fold_norm(
                self.affine(f"{name}.{norm}"), [self.affine(f"{name}.{m}") for m in maps]
            )
            normalised = self.add("LayerNormalization", tokens, gains, epsilon=_EPSILON)
            return [self._linear(normalised, *affine, quantised) for affine in folded]

        def added_back(values: str, output: str, layer_scale: str) -> str:
            matrix, bias = self.affine(f"{name}.{output}")
            scales = self.weights[f"{name}.{layer_scale}.lambda1"]
            return self.add(
                "Add", tokens, self._linear(values, matrix * scales[:, None], bias * scales, quantised)
            )

        roles = normalised_then(
            "norm1", *(f"attention.attention.{role}" for role in ("query", "key", "value"))
        )
        attended = self.add("MultiHeadAttention", *roles, num_heads=self.width // _HEAD_WIDTH, domain=_FUSED)
        tokens = added_back(attended, "attention.output.dense", "layer_scale1")
        hidden = self.add("Gelu", *normalised_then("norm2", "mlp.fc1"), domain=_FUSED)
        return added_back(hidden, "mlp.fc2", "layer_scale2")

    def serialised(self, output: str) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "dinov2",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, "height", "width"])],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", self.width])],
            self.constants,
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def _linear(self, values: str, matrix: np.ndarray, bias: np.ndarray, quantised: bool) -> str:
        if not quantised:
            return self.add("Add", self.add("MatMul", values, matrix.T), bias)
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-20) / _LARGEST_WEIGHT
        rounded = np.round(matrix.T / steps).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", values, rounded, steps, "", bias, domain=_FUSED)


def _fold_norm(norm: Affine, maps: list[Affine]) -> tuple[np.ndarray, list[Affine]]:
    """New gains for a layer norm without offsets, and the maps after it changed to give the same results.

    Each channel's size is shared evenly between activations and weights, so that both round well.
    """
    gains, offsets = norm
    sizes = np.vstack([matrix for matrix, _ in maps]).std(axis=0) * np.abs(gains)
    shared = np.sqrt(sizes) + 1e-8
    return shared, [(matrix * (gains / shared), bias + matrix @ offsets) for matrix, bias in maps]
