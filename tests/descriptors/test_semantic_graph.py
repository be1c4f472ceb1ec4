from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import erf, softmax

from gdl_gui.descriptors.semantic.network import Network

WIDTH, HEADS, LAYERS, TRAINED_SIDE = 128, 2, 5, 4


@pytest.fixture(scope="module")
def tensors():
    random = np.random.default_rng(0)
    shapes = {"embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14), "layernorm": (WIDTH,)}
    found = {
        "embeddings.cls_token": random.normal(size=(1, 1, WIDTH)),
        "embeddings.position_embeddings": random.normal(size=(1, 1 + TRAINED_SIDE**2, WIDTH)),
    }
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.mlp.fc1"], shapes[f"{layer}.mlp.fc2"] = (4 * WIDTH, WIDTH), (WIDTH, 4 * WIDTH)
        for half in (1, 2):
            shapes[f"{layer}.norm{half}"] = (WIDTH,)
            found[f"{layer}.layer_scale{half}.lambda1"] = random.normal(size=WIDTH)
    for name, shape in shapes.items():
        found[f"{name}.weight"] = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        found[f"{name}.bias"] = random.normal(0, 0.3, shape[0])
    found["encoder.layer.4.norm1.weight"][0] = found["encoder.layer.4.layer_scale2.lambda1"][0] = 0
    return {name: values.astype(np.float32) for name, values in found.items()}


def bicubic_matrix(count):
    """Keys' kernel with a = −0.75 between pixel centres, the edge values repeated."""
    matrix = np.zeros((count, TRAINED_SIDE))
    for row in range(count):
        centre = (row + 0.5) * TRAINED_SIDE / count - 0.5
        for tap in int(np.floor(centre)) + np.arange(-1, 3):
            gap = abs(tap - centre)
            cubic = [1.25, -2.25, 0, 1] if gap <= 1 else [-0.75, 3.75, -6, 3]
            matrix[row, np.clip(tap, 0, TRAINED_SIDE - 1)] += np.polyval(cubic, gap)
    return matrix


def plain_forward(tensors, colours):
    def linear(values, name):
        matrix = tensors[f"{name}.weight"]
        return values @ matrix.reshape(len(matrix), -1).T + tensors[f"{name}.bias"]

    def norm(values, name):
        scores = (values - values.mean(1, keepdims=True)) / np.sqrt(values.var(1, keepdims=True) + 1e-6)
        return scores * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    rows, columns = colours.shape[0] // 14, colours.shape[1] // 14
    pixels = (colours - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = pixels.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
    positions = tensors["embeddings.position_embeddings"][0]
    stretched = np.kron(bicubic_matrix(rows), bicubic_matrix(columns)) @ positions[1:]
    embedded = linear(patches, "embeddings.patch_embeddings.projection") + stretched
    tokens = np.vstack([tensors["embeddings.cls_token"][0] + positions[0], embedded])
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        roles = (
            np.hsplit(linear(norm(tokens, f"{layer}.norm1"), f"{layer}.attention.attention.{role}"), HEADS)
            for role in ("query", "key", "value")
        )
        heads = np.hstack([softmax(q @ k.T / 8, axis=1) @ v for q, k, v in zip(*roles, strict=True)])
        tokens += linear(heads, f"{layer}.attention.output.dense") * tensors[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(norm(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden *= (1 + erf(hidden / np.sqrt(2))) / 2
        tokens += linear(hidden, f"{layer}.mlp.fc2") * tensors[f"{layer}.layer_scale2.lambda1"]
    return norm(tokens, "layernorm")


def noise(rows, columns):
    return np.random.default_rng(1).random((14 * rows, 14 * columns, 3), np.float32)


@pytest.mark.parametrize("shape", [(4, 4), (3, 7), (9, 2), (1, 1)])
def test_float_graph_agrees_with_numpy(tensors, shape):
    found = Network(tensors, quantised=False).tokens(noise(*shape))
    np.testing.assert_allclose(found, plain_forward(tensors, noise(*shape)), atol=2e-4)


def test_quantised_graph_is_rounded_but_close(tensors):
    expected = plain_forward(tensors, noise(5, 6))
    errors = np.linalg.norm(Network(tensors).tokens(noise(5, 6)) - expected, axis=1)
    assert 1e-3 < (errors / np.linalg.norm(expected, axis=1)).max() < 0.05


def test_threads_share_a_network(tensors):
    network, inputs = Network(tensors), [noise(rows, 5) for rows in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        for found, colours in zip(pool.map(network.tokens, inputs), inputs, strict=True):
            np.testing.assert_array_equal(found, network.tokens(colours))
