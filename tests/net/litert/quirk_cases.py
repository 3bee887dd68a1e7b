"""What converters write although the schema does not intend it, and LiteRT runs."""

from __future__ import annotations

import itertools

import lstm_cases
from cases import Cases, layer_inputs
from model import Model, Tensor

MOST = 2**31 - 1
LAYERS = {  # The table of options, the input's shape, the weights' shape, and their output axis.
    "CONV_2D": ("Conv2D", [1, 5, 5, 8], [4, 3, 3, 8], 0),
    "DEPTHWISE_CONV_2D": ("DepthwiseConv2D", [1, 5, 5, 4], [1, 3, 3, 4], 3),
    "FULLY_CONNECTED": ("FullyConnected", [3, 40], [4, 40], 0),
}


def layer(m: Model, name: str, weights: str = "channels") -> tuple[Tensor, Tensor]:
    """Adds a layer, and returns its weights and its bias."""
    table, data, shape, axis = LAYERS[name]
    inputs = layer_inputs(m, m.input(data), shape, axis, weights)
    m.last(name, inputs, [m.ranged(-9, 8)], table, **({"strideH": 1, "strideW": 1} if len(data) == 4 else {}))
    return m.tensors[inputs[1]], m.tensors[inputs[2]]


def dead_channels() -> Cases:
    for name, (k, (scale, value)) in itertools.product(LAYERS, enumerate([(0, 77), (1e-8, MOST), (1e-8, -MOST - 1)])):
        m = Model(f"dead_channel_{name}_{k}", "int8", "float")  # LiteRT's own int32 sum would wrap.
        weights, bias = layer(m, name)
        weights.scales = [weights.scales[0], scale, *weights.scales[2:]]
        bias.scales = m.product_scales(0, 1)
        assert bias.data is not None
        bias.data[1] = value
        yield m
    for name in LAYERS:
        m = Model(f"bias_scale_off_{name}", "int8")
        layer(m, name)[1].scales = [1.0] * 4
        yield m


def as_old_hybrid(m: Model) -> Model:
    """Retypes the signed weights in the file that lanewise reads. LiteRT would quantise the float input too."""
    for tensor in m.tensors:
        tensor.typed_as = "uint8" if tensor.dtype == "int8" else None
    return m


def old_hybrids() -> Cases:
    for name in LAYERS:
        m = Model(f"old_hybrid_{name}", oracle="float")
        layer(m, name, "tensor")
        yield as_old_hybrid(m)
    m = Model("old_hybrid_lstm", oracle="float")
    inputs = lstm_cases.lstm_inputs(m, m.input([lstm_cases.BATCH, lstm_cases.INPUTS]), {"projection"}, True)
    lstm_cases.add_lstm(m, "step", inputs, lstm_cases.TANH, clip=False)
    yield as_old_hybrid(m)


def moved_bytes() -> Cases:
    window = {"strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 2}
    movers: list[tuple[str, list[list[int]], str, dict[str, int]]] = [
        ("RESHAPE", [[6, 8]], "", {}),
        ("MAX_POOL_2D", [], "Pool2D", window),
        ("SLICE", [[0, 1, 0, 1], [1, 2, 3, 2]], "", {}),
        ("TRANSPOSE", [[0, 3, 1, 2]], "", {}),
        ("RESIZE_NEAREST_NEIGHBOR", [[5, 7]], "ResizeNearestNeighbor", {}),
    ]
    for (name, constants, table, options), dtype, lacking in itertools.product(
        movers, ["uint8", "int8"], ["input", "output"]
    ):
        m = Model(f"{name}_{lacking}_without_scale", dtype)
        m.lsb = 0
        x, y = m.input([1, 3, 4, 4]), m.ranged()
        m.tensors[x if lacking == "input" else y].scales = ()
        yield m.last(name, [x, *map(m.integers, constants)], [y], table, **options)


def loose_tensors() -> Cases:
    m = Model("long_buffer")
    x, addend = m.input([5]), m.constant([8])
    m.tensors[addend].shape = [5]
    yield m.last("ADD", [x, addend], [m.ranged()], "Add")
    m = Model("empty_constant")
    inputs = [m.add(Tensor("float32", [0, 3])), m.input([2, 3])]
    yield m.last("CONCATENATION", inputs, [m.ranged()], "Concatenation")
    m = Model("stale_shapes")
    inner = m.add(Tensor("float32", [0, 2]))
    m.op("TANH", [m.input([3, 5])], [inner])
    yield m.last("RELU", [inner], [m.add(Tensor("float32", [7]))])


def all_cases() -> Cases:
    return itertools.chain(dead_channels(), old_hybrids(), moved_bytes(), loose_tensors())
