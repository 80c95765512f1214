"""Whisper's encoder on ONNX Runtime, for a window of any length and with 8-bit matrix products.

The graph is built from model.safetensors when it is loaded, in a fraction of a second.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import safetensors

from vocevt.arrays import Array, Features, Samples
from vocevt.features.onnx_graph import RUNTIME_DOMAIN, Graph
from vocevt.features.whisper_spectrum import Spectrum

_HEAD_WIDTH = 64

Read = Callable[[str], Array]


class Encoder:
    """Turns audio into the states of some layers. Threads may call it at once, and each call uses one."""

    def __init__(
        self, path: Path, layers: Sequence[int], bandwidth_hz: int, halve_after: int | None = None
    ) -> None:
        self.state_frames = 2 if halve_after is None else 4
        with safetensors.safe_open(path, "numpy") as file:

            def read(name: str) -> Array:
                return np.asarray(file.get_tensor(f"model.encoder.{name}"), np.float32)

            self._spectrum = Spectrum(read("conv1.weight").shape[1], bandwidth_hz)
            self._positions = read("embed_positions.weight")
            model = _build_model(read, layers, halve_after)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each length of window
        options.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def encode(self, samples: Samples) -> Features:
        """Compute a row for each `state_frames` of `samples`: the layers' states, side by side."""
        log_mel = self._spectrum.log_mel(samples)
        inputs = {"log_mel": log_mel[None], "positions": self._positions[: (log_mel.shape[1] + 1) // 2]}
        (states,) = self._session.run(None, inputs)
        return np.asarray(states[0])


def _build_model(read: Read, layers: Sequence[int], halve_after: int | None) -> bytes:
    """Build the graph from a spectrum to the (1, n_states, n_layers * width) states after `layers`."""
    graph = Graph()
    width, n_bands, _ = read("conv1.weight").shape
    states = graph.add_input("log_mel", [1, n_bands, None])
    for stride, name in enumerate(("conv1", "conv2"), 1):
        kernel, bias = read(f"{name}.weight"), read(f"{name}.bias")
        states = graph.apply("Gelu", graph.apply("Conv", states, kernel, bias, pads=[1, 1], strides=[stride]))
    states = graph.apply("Add", _transpose(graph, states), graph.add_input("positions", [None, width]))
    outputs = []
    for n_done in range(max(layers)):
        if n_done == halve_after:
            states = _halve(graph, states)
        states = _layer(graph, read, f"layers.{n_done}", states)
        if n_done + 1 in layers:
            # A few states grow a hundredfold to soak up attention; unscaled, they would rule any learner.
            outputs.append(graph.apply("LayerNormalization", states, np.ones(width, np.float32)))
    return graph.serialise(graph.apply("Concat", *outputs, axis=-1), [1, None, len(layers) * width])


def _transpose(graph: Graph, states: str) -> str:
    return graph.apply("Transpose", states, perm=[0, 2, 1])


def _halve(graph: Graph, states: str) -> str:
    """Average the states in pairs. A last odd state stays as it is."""
    means = graph.apply("AveragePool", _transpose(graph, states), kernel_shape=[2], strides=[2], ceil_mode=1)
    return _transpose(graph, means)


def _layer(graph: Graph, read: Read, layer: str, states: str) -> str:
    """Add a transformer layer: self-attention and then a perceptron, each added to the states."""

    def parameters(name: str) -> tuple[Array, Array]:
        return read(f"{layer}.{name}.weight"), read(f"{layer}.{name}.bias")

    query_bias, value_bias = (read(f"{layer}.self_attn.{part}_proj.bias") for part in "qv")
    projected = _linear(
        graph,
        graph.apply("LayerNormalization", states, *parameters("self_attn_layer_norm")),
        np.concatenate([read(f"{layer}.self_attn.{part}_proj.weight") for part in "qkv"]),
        np.concatenate([query_bias, np.zeros_like(query_bias), value_bias]),
    )
    attended = graph.apply(
        "MultiHeadAttention",
        *graph.split(projected, 3),
        domain=RUNTIME_DOMAIN,
        num_heads=len(query_bias) // _HEAD_WIDTH,
    )
    states = graph.apply("Add", states, _linear(graph, attended, *parameters("self_attn.out_proj")))
    normalised = graph.apply("LayerNormalization", states, *parameters("final_layer_norm"))
    hidden = graph.apply("Gelu", _linear(graph, normalised, *parameters("fc1")))
    return graph.apply("Add", states, _linear(graph, hidden, *parameters("fc2")))


def _linear(graph: Graph, rows: str, weight: Array, bias: Array) -> str:
    """Add x W' + b, with each row of x rounded to 8 bits and each row of W to 7.

    Without VNNI, x86 adds pairs of products in 16 bits, which an eighth bit of W would overflow. The operator
    gives all of x one scale, so each row is first mapped onto [0, 1]: else a few huge rows would drown the rest.
    """
    steps = np.abs(weight).max(axis=1).clip(min=1e-20) / 63
    levels = np.rint(weight / steps[:, None]).astype(np.int8)
    low, high = (
        graph.apply(extreme, rows, np.array([-1], np.int64)) for extreme in ("ReduceMin", "ReduceMax")
    )
    span = graph.apply("Max", graph.apply("Sub", high, low), np.array(1e-20, np.float32))
    mapped = graph.apply("Div", graph.apply("Sub", rows, low), span)
    product = graph.apply("DynamicQuantizeMatMul", mapped, levels.T, steps, domain=RUNTIME_DOMAIN)
    product_of_low = graph.apply("Mul", low, levels.sum(axis=1, dtype=np.float32) * steps)
    return graph.apply("Add", graph.apply("Add", graph.apply("Mul", product, span), product_of_low), bias)
