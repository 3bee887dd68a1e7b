"""Models whose extents vary or depend on data, written as TensorFlow's converter writes them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import lstm_cases
import numpy as np
from cases import SAME, TANH, VALID, layer_inputs
from model import Model, Tensor


class Series(Model):
    """A model that is built once, and run at several sizes."""

    def __init__(self, name: str, dtype: str = "float32", oracle: str = "reference") -> None:
        super().__init__(name, dtype, oracle)
        self.ranges: dict[int, list[tuple[int, int]]] = {}  # The least and the most of each extent of an input.
        self.multiple = 1  # What the extents that vary must be multiples of.
        self.streams = False  # Whether the runs are blocks of one signal, along axis 1.
        self.refusal = ""  # Words of the error, if the build or one of the runs must fail.

    def varying(self, shape: str, dtype: str | None = None) -> int:
        """An input of a shape such as "1x2..9x3". The file stores 1 for an extent that varies."""
        ranges = [(int(part.split("..")[0]), int(part.split("..")[-1])) for part in shape.split("x")]
        index = self.input([least if least == most else 1 for least, most in ranges], dtype=dtype)
        self.tensors[index].signature = [least if least == most else -1 for least, most in ranges]
        self.ranges[index] = ranges
        self.flags += ["--shape", f"t{index}={shape}"]
        return index

    def stream(self, x: int) -> Series:
        self.streams = True
        self.flags += ["--stream", f"t{x}_1"]
        return self

    def give(self, name: str, inputs: list[int], *dtypes: str | None, table: str = "", **options: Any) -> Series:
        self.last(name, inputs, [self.ranged(dtype=dtype) for dtype in dtypes or [None]], table, **options)
        return self

    def number(self, name: str, *inputs: int, **options: Any) -> int:
        """The int32 output of an operator."""
        return self.then(name, inputs, "int32", **options)

    def shape(self, x: int) -> int:
        return self.number("SHAPE", x, table="Shape", outType=2)

    def extent(self, x: int, axis: int) -> int:
        bounds = (self.integers([n]) for n in (axis, axis + 1, 1))
        return self.number("STRIDED_SLICE", self.shape(x), *bounds, table="StridedSlice", shrinkAxisMask=1)

    def pack(self, *items: int) -> int:
        return self.number("PACK", *items, table="Pack", valuesCount=len(items))

    def shortfall(self, extent: int, block: int) -> int:
        """What an extent lacks of a multiple of the block."""
        return self.number("FLOOR_MOD", self.number("NEG", extent), self.integers(block))


Cases = Iterator[Series]


def arithmetic(dtype: str) -> Cases:
    m = Series("flatten_pixels", dtype)
    x = m.varying("1..3x1..7x2..6x3")
    pixels = m.number("MUL", m.extent(x, 1), m.extent(x, 2), table="Mul")
    yield m.give("RESHAPE", [x, m.pack(m.extent(x, 0), pixels, m.integers(-1))])
    m = Series("merged_by_einsum", dtype)
    x = m.varying("1..3x1..7x2x3")
    merged = m.number("UNSORTED_SEGMENT_PROD", m.shape(x), m.integers([0, 1, 2, 2]), m.integers([3]))
    inputs = layer_inputs(m, m.then("RESHAPE", [x, merged]), [5, 6], 0, "plain")
    yield m.give("FULLY_CONNECTED", inputs, table="FullyConnected", keepNumDims=True)
    m = Series("pad_to_blocks", dtype)
    x, none = m.varying("1x1..11x1..9x2"), m.integers([0, 0])
    sides = [m.pack(m.integers(0), m.shortfall(m.extent(x, axis), 4)) for axis in (1, 2)]
    padded = m.then("PAD", [x, m.pack(none, *sides, none)])
    yield m.give("SPACE_TO_DEPTH", [padded], table="SpaceToDepth", blockSize=4)
    m = Series("tile_and_broadcast", dtype)
    x, column = m.varying("1x1..6"), m.varying("1..4x1")
    m.give("TILE", [x, m.pack(m.extent(x, 1), m.integers(2))])
    yield m.give("BROADCAST_TO", [x, m.number("BROADCAST_ARGS", m.shape(x), m.shape(column))])
    for name, table in ("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"):
        m = Series(f"scaled_{name}", dtype, "float")
        x = m.varying("1x1..9x2..7x3")
        size = m.then("CAST", [m.pack(m.extent(x, 1), m.extent(x, 2))], "float32")
        size = m.number("CAST", m.then("MUL", [size, m.integers(1.5, "float32")], "float32", "Mul"))
        m.give(name, [x, size], table=table, halfPixelCenters=True)
        yield m.give(name, [x, m.integers([4, 5])], table=table)


def sources() -> Cases:
    m = Series("positions")
    x = m.varying("1..9x2..5")
    rows, columns = m.extent(x, 0), m.extent(x, 1)
    positions = m.number("RANGE", m.integers(0), rows, m.integers(1))
    m.give("ONE_HOT", [positions, columns, m.constant([]), m.constant([])], table="OneHot", axis=-1)
    m.give("RANGE", [rows, m.integers(-2), m.integers(-3)], "int32")
    m.give("FILL", [m.pack(columns, rows), m.constant([])])
    m.give("TOPK_V2", [x, m.number("MINIMUM", columns, m.integers(3))], None, "int32")
    yield m.give("MEAN", [x, m.integers([0])], table="Reducer")


def pieces(dtype: str) -> Cases:
    slices: list[tuple[list[list[int]], dict[str, int]]] = [
        ([[1, -3], [-1, 99], [1, 1]], {}),
        ([[-1, 1], [0, 0], [1, 2]], {"shrinkAxisMask": 1, "endMask": 2}),
        ([[0, -4], [0, -99], [-1, -2]], {"beginMask": 1, "endMask": 1}),
        ([[0, 0, 2], [0, 0, 5], [1, 1, 1]], {"ellipsisMask": 1, "newAxisMask": 2}),
    ]
    for k, (bounds, options) in enumerate(slices):
        m = Series(f"varying_slice_{k}", dtype)
        yield m.give(
            "STRIDED_SLICE", [m.varying("2..7x1..9"), *map(m.integers, bounds)], table="StridedSlice", **options
        )
    m = Series("diagonal_of_any_matrix", dtype)
    x = m.varying("1..7x2..5")
    shorter = m.pack(m.number("MINIMUM", m.extent(x, 0), m.extent(x, 1)))
    yield m.give("MATRIX_SET_DIAG", [x, m.then("SLICE", [m.input([5]), m.integers([0]), shorter])])
    m = Series("halves", dtype)
    x, m.multiple = m.varying("2..8x4..12"), 2
    half = m.number("FLOOR_DIV", m.extent(x, 1), m.integers(2))
    m.give("SLICE", [x, m.pack(m.integers(1), half), m.pack(m.integers(-1), half)])
    m.give("SPLIT", [m.integers(0), x], None, None, table="Split", numSplits=2)
    sizes = m.pack(m.integers(1), m.integers(-1), half)
    yield m.give("SPLIT_V", [x, sizes, m.integers(1)], None, None, None, table="SplitV", numSplits=3)


def transposed(dtype: str) -> Cases:
    """An output is twice its input, or else as large as an earlier tensor, which makes its cuts vary."""
    for padding, taps, doubled in itertools.product([SAME, VALID], [2, 3], [False, True]):
        m = Series(f"varying_transpose_conv_{padding}_{taps}_{doubled}", dtype)
        x = m.varying("1..2x3..10x4..9x3")
        window = {"padding": padding, "strideH": 2, "strideW": 2}
        small = m.then("MAX_POOL_2D", [x], None, "Pool2D", filterHeight=taps, filterWidth=taps, **window)
        size = [m.extent(small if doubled else x, axis) for axis in (1, 2)]
        if doubled:
            extra = m.integers(taps - 2 if padding == VALID else 0)
            size = [m.number("ADD", m.number("ADD", n, n, table="Add"), extra, table="Add") for n in size]
            m.unprinted = ["slice"]
        _, weights, bias = layer_inputs(m, small, [4, taps, taps, 3], 0, "plain")
        inputs = [m.pack(m.extent(x, 0), *size, m.integers(4)), weights, small, bias]
        yield m.give("TRANSPOSE_CONV", inputs, table="TransposeConv", **window)


def conv1d(m: Series, x: int, dilation: int, before: int, after: int = 0) -> int:
    """Keras's Conv1D, of three taps and four channels."""
    x = m.then("PAD", [x, m.integers([[0, 0], [before, after], [0, 0]])])
    if dilation > 1:
        block, extra = m.integers([dilation]), m.pack(m.pack(m.integers(0), m.shortfall(m.extent(x, 1), dilation)))
        x = m.then("SPACE_TO_BATCH_ND", [x, block, extra])
    inputs = layer_inputs(m, m.then("EXPAND_DIMS", [x, m.integers(-3)]), [4, 1, 3, 4], 0, "plain")
    y = m.then("CONV_2D", inputs, None, "Conv2D", padding=VALID, strideH=1, strideW=1)
    y = m.then("RESHAPE", [y, m.integers([dilation, -1, 4])])
    return m.then("BATCH_TO_SPACE_ND", [y, block, extra]) if dilation > 1 else y


def dilated(dtype: str) -> Cases:
    for streams in False, True:
        m = Series(f"causal_{streams}", dtype)
        m.unprinted = ["transpose"]
        y = x = m.varying("1x1..12x4")
        for dilation in (1, 2, 3) if dtype == "float32" else (3,):  # In 8 bits, roundings would add up.
            y = conv1d(m, y, dilation, 2 * dilation)
        m.outputs = [y]
        yield m.stream(x) if streams else m
    m = Series("blocks_around_a_pool", dtype)
    x, blocks = m.varying("1..2x4..11x6..10x3"), m.integers([2, 3])
    extra = m.pack(*(m.pack(m.integers(0), m.shortfall(m.extent(x, axis), axis + 1)) for axis in (1, 2)))
    window = {"strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 2, "padding": VALID}
    pooled = m.then("MAX_POOL_2D", [m.then("SPACE_TO_BATCH_ND", [x, blocks, extra])], None, "Pool2D", **window)
    yield m.give("BATCH_TO_SPACE_ND", [pooled, blocks, extra])


def lstm(name: str, shape: str) -> Series:
    m = Series(name)
    lstm_cases.add_lstm(m, "batch_major", lstm_cases.lstm_inputs(m, m.varying(shape), set(), False), TANH, False)
    return m


def recurrent() -> Cases:
    yield lstm("streamed_lstm", "2x1..9x5").stream(0)
    m = Series("streamed_rnn")
    x, state = m.varying("2x1..9x5"), m.add(Tensor("float32", [2, 6], variable=True))
    inputs = [x, m.constant([6, 5]), m.constant([6, 6], -0.4, 0.4), m.constant([6]), state]
    yield m.give("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, table="SequenceRNN", fusedActivationFunction=TANH).stream(x)


def selections() -> Cases:
    for dtype in "bool", "int32":
        m = Series("where", dtype)
        yield m.give("WHERE", [m.varying("1..4x3x1..5")], "int64")
    for threshold in 0, 9:
        m = Series(f"boolean_mask_{threshold}")
        x = m.varying("1..20x3")
        sums = m.then("SUM", [x, m.integers([1])], None, "Reducer")
        mask = m.then("GREATER", [sums, m.integers(threshold, "float32")], "bool")
        rows = m.then("RESHAPE", [m.then("WHERE", [mask], "int64"), m.integers([-1])], "int64")
        yield m.give("TANH", [m.then("GATHER", [x, rows], None, "Gather")])
    for dtype, (index, code) in itertools.product(["int32", "int8", "float32"], [("int32", 2), ("int64", 4)]):
        m = Series(f"unique_{index}", dtype)
        x = m.varying("1..60")
        x = m.then("FLOOR", [x]) if dtype == "float32" else x
        yield m.give("UNIQUE", [x], None, index, table="Unique", idxOutType=code)
    for sigma, limit in itertools.product([None, 0, 0.5], ["constant", "data"]):
        m = Series(f"suppression_{sigma}_{limit}")
        m.flags = ["--bound", "8"] if limit == "data" else []
        inputs = [m.varying("1..40x4"), m.varying("1..40"), m.given(6, "int32") if limit == "data" else m.integers(6)]
        inputs += [m.integers(value, "float32") for value in (0.3, 0.5, sigma) if value is not None]
        name, dtypes = ("V4", ["int32"]) if sigma is None else ("V5", ["int32", "float32"])
        yield m.give(f"NON_MAX_SUPPRESSION_{name}", inputs, *dtypes, "int32")
    m = Series("suppression_at_the_threshold")
    inputs = [m.given([[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]), m.given([3, 2, 1]), m.integers(3)]
    yield m.give("NON_MAX_SUPPRESSION_V4", [*inputs, m.given(0.5), m.given(1)], "int32", "int32")


def numbers_from_data() -> Cases:
    m = Series("bounded_by_an_input")
    x, pair = m.varying("4..6x6"), m.given([1, 3], "int32")
    m.give("SLICE", [x, pair, m.given([-1, 2], "int32")])
    m.give("STRIDED_SLICE", [x, pair, m.given([-1, 0], "int32"), m.integers([1, -1])], table="StridedSlice")
    m.give("RESHAPE", [x, m.given([-1, 3], "int32")])
    m.give("SPLIT_V", [x, m.given([-1, 2], "int32"), m.integers(1)], None, None, table="SplitV", numSplits=2)
    m.give("DYNAMIC_UPDATE_SLICE", [x, m.input([2, 2]), m.given([3, 1], "int32")])
    yield m.give("TOPK_V2", [x, m.given(2, "int32")], None, "int32")
    for bound, refusal in (None, "--bound"), (3, "beyond its bound"), (9, ""):
        m = Series(f"bounded_by_{bound}")
        m.flags, m.refusal = ["--bound", str(bound)] if bound else [], refusal
        x, pair = m.input([1, 2, 3, 2]), m.given([5, 2], "int32")
        m.give("FILL", [pair, m.constant([])])
        m.give("RANGE", [m.given(0.5), m.given(3), m.given(0.5)])
        m.give("TILE", [m.input([2, 3]), pair])
        m.give("PAD", [m.input([3]), m.given([[4, 1]], "int32")])
        m.give("RESIZE_BILINEAR", [x, pair], table="ResizeBilinear")
        m.give("SEGMENT_SUM", [m.input([4, 2]), m.given([0, 1, 1, 2], "int32")])
        _, weights, bias = layer_inputs(m, x, [4, 3, 3, 2], 0, "plain")
        inputs = [m.given([1, 3, 6, 4], "int32"), weights, x, bias]
        yield m.give("TRANSPOSE_CONV", inputs, table="TransposeConv", padding=SAME, strideH=2, strideW=2)


def refused(m: Series, words: str) -> Series:
    m.refusal = words
    return m


def refusals() -> Cases:
    yield refused(lstm("lstm_of_any_batch", "1..3x4x5"), "UNIDIRECTIONAL_SEQUENCE_LSTM with a batch that varies")
    m = Series("squeeze_of_any_rank")
    yield refused(m.give("SQUEEZE", [m.varying("1..3x2")], table="Squeeze"), "SQUEEZE with no axes")
    m = Series("uneven_halves")
    m.give("SPLIT", [m.integers(0), m.varying("2..5")], None, None, table="Split", numSplits=2)
    yield refused(m, "do not suit node")
    m = Series("slice_past_the_end")
    yield refused(m.give("SLICE", [m.varying("2..5"), m.integers([1]), m.integers([3])]), "do not suit node")
    m = Series("looks_ahead")
    x = m.varying("1x1..12x4")
    m.outputs = [conv1d(m, x, 2, 2, 2)]
    yield refused(m.stream(x), "looks 2 steps ahead")


def draws() -> tuple[Series, Any]:
    """Each random operator, and the probabilities of the classes that the last one draws."""
    m, chances = Series("draws"), np.array([[0.1, 0.6, 0.3], [0.5, 0.0, 0.5]])
    shape = m.shape(m.varying("100..200x100"))
    for name in "RANDOM_UNIFORM", "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL":
        m.give(name, [shape], table="Random", seed=1, seed2=2)
    logits = m.integers(np.log(chances + 1e-30) + 3, "float32")
    return m.give("MULTINOMIAL", [logits, m.integers(10000)], "int64", table="Random"), chances


def all_cases() -> Cases:
    for family, dtype in itertools.product([arithmetic, pieces, transposed, dilated], ["float32", "int8"]):
        yield from family(dtype)
    yield from itertools.chain(sources(), recurrent(), selections(), numbers_from_data(), refusals())
