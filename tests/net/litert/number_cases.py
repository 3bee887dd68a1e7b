"""The mathematical functions, integers, truth values and indices."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from cases import Cases
from model import Model

NUMBERS = ["float32", "int32", "int64"]


def functions() -> Cases:
    ranges = dict.fromkeys(["SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN", "ELU", "EXP"], (-3.0, 1.0))
    ranges |= dict.fromkeys(["LOG", "SQRT", "RSQRT"], (0.2, 3.0))
    for (name, (low, high)), dtype in itertools.product(ranges.items(), ["float32", "int8"]):
        m = Model(name, dtype, "float")
        yield m.last(name, [m.input([3, 37], low, high)], [m.ranged()])
    for dtype in ("float32", "int8"):
        for approximate in (False, True):
            m = Model(f"gelu_{approximate}", dtype, "float")
            yield m.last("GELU", [m.input([3, 37])], [m.ranged()], "Gelu", approximate=approximate)
        m = Model("l2_normalization", dtype, "float")
        yield m.last("L2_NORMALIZATION", [m.input([2, 3, 19])], [m.ranged(-1, 1)], "L2Norm")
    m = Model("pow")
    yield m.last("POW", [m.input([3, 7], 0.1, 3), m.input([7], -2, 2)], [m.ranged()])
    m = Model("bucketize")
    yield m.last("BUCKETIZE", [m.input([3, 7])], [m.ranged(dtype="int32")], "Bucketize", boundaries=[-2, 0, 0.5])


def integers() -> Cases:
    for name in ("NEG", "ABS", "SIGN"):
        m = Model(name, "int32")
        yield m.last(name, [m.input([3, 37], -99, 99)], [m.ranged()])
    binary = ["ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "FLOOR_DIV", "FLOOR_MOD", "SQUARED_DIFFERENCE"]
    for name, sign in itertools.product(binary, [1, -1]):
        m = Model(f"{name}_by_{sign}", "int32")
        options: dict[str, Any] = {"table": name.title(), "fusedActivationFunction": 1 - sign} if len(name) == 3 else {}
        yield m.last(
            name, [m.input([3, 37], -99, 99), m.input([37], *sorted([sign, 9 * sign]))], [m.ranged()], **options
        )
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        m = Model(name)
        yield m.last(name, [m.input([3, 37]), m.input([37], 0.5, 2)], [m.ranged()])
    for name in ("SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"):
        m = Model(name, "int32")
        yield m.last(name, [m.input([3, 5], -9, 9), m.integers([1])], [m.ranged()], "Reducer")
    m = Model("arg_max", "int32")
    yield m.last("ARG_MAX", [m.input([3, 15], -99, 99), m.integers(1)], [m.ranged()], "ArgMax", outputType=2)
    for source, target in itertools.permutations([*NUMBERS, "bool", "uint8"], 2):
        m = Model(f"cast_to_{target}", source)
        yield m.last("CAST", [m.input([3, 37], -1 if source == "bool" else 0, 9)], [m.ranged(dtype=target)])
    for dtype, (exclusive, reverse) in itertools.product(NUMBERS, [(False, False), (True, True)]):
        m = Model(f"cumsum_{reverse}", dtype)
        inputs = [m.input([3, 5, 4]), m.integers(-2)]
        yield m.last("CUMSUM", inputs, [m.ranged()], "Cumsum", exclusive=exclusive, reverse=reverse)


def edges() -> Cases:
    for k, boundaries in enumerate([[-1, 0, 2], []]):
        m = Model(f"bucketize_edges_{k}")
        x = m.given([np.nan, -np.inf, np.inf, 0, 2, -1.5])
        yield m.last("BUCKETIZE", [x], [m.ranged(dtype="int32")], "Bucketize", boundaries=boundaries)
    wide = np.array([300, -300, 128, -129, 256, 32767, -32768, 70000, 2**33 + 5])
    for source, target in itertools.permutations(["int64", "int32", "int16", "int8", "uint8", "bool"], 2):
        if target != "int16":
            m = Model(f"cast_low_bits_to_{target}", source)
            m.lsb = 0
            yield m.last("CAST", [m.given(wide.astype(source))], [m.ranged(dtype=target)])
    m = Model("cast_to_float16")
    m.tolerance = 1e-7
    halves = m.then("CAST", [m.given([2049, 2051, 65519, -0.1, 1 + 2**-11 + 2**-20])], "float16")
    yield m.last("CAST", [halves], [m.ranged()])
    # The first three quotients are just below a whole number, to which a division in float would round them.
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        m = Model(f"{name}_near_whole")
        m.tolerance = 1e-7
        inputs = [m.given([1, 6, 7, -1, 0.3, -1e-30]), m.given([0.1, 0.2, -0.7, 0.1, 0.1, 3])]
        yield m.last(name, inputs, [m.ranged()])


def truths() -> Cases:
    names = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    for name, dtype in itertools.product(names, [*NUMBERS, "int8"]):
        m = Model(name, dtype)
        yield m.last(name, [m.input([3, 37]), m.input([37])], [m.ranged(dtype="bool")])
    for name, count in (("LOGICAL_AND", 2), ("LOGICAL_OR", 2), ("LOGICAL_NOT", 1)):
        m = Model(name, "bool")
        yield m.last(name, [m.input([3, 37]) for _ in range(count)], [m.ranged()])
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        m = Model(name, "bool")
        yield m.last(name, [m.input([30, 2]), m.integers([1])], [m.ranged()], "Reducer", keepDims=True)
    for name, dtype in itertools.product(["SELECT", "SELECT_V2"], ["float32", "int8", "int32"]):
        m = Model(name, dtype)
        yield m.last(name, [m.input([6], dtype="bool"), m.input([6, 6]), m.input([6, 6])], [m.ranged()])


def sources() -> Cases:
    for dtype in NUMBERS:
        m = Model("fill", dtype)
        yield m.last("FILL", [m.integers([2, 3]), m.input([], 2, 9)], [m.ranged()])
        m = Model("zeros_like", dtype)
        yield m.last("ZEROS_LIKE", [m.input([2, 3])], [m.ranged()])
        for k, bounds in enumerate([(2, 11, 3), (5, -4, -2), (0.5, 2.25, 0.25 if dtype == "float32" else 1)]):
            m = Model(f"range_{k}", dtype)
            yield m.last("RANGE", [m.integers(bound, dtype) for bound in bounds], [m.ranged()])
    m = Model("rank")
    yield m.last("RANK", [m.input([2, 3, 1])], [m.ranged(dtype="int32")])
    m = Model("shape")
    yield m.last("SHAPE", [m.input([2, 3, 1])], [m.ranged(dtype="int64")], "Shape", outType=4)
    m = Model("broadcast_args", "int32")
    yield m.last("BROADCAST_ARGS", [m.integers([2, 1, 4]), m.integers([3, 1])], [m.ranged()])


def rearrangements(dtype: str) -> Cases:
    for name, argument in (("TILE", [2, 1, 3]), ("BROADCAST_TO", [2, 3, 4, 5]), ("REVERSE_V2", [-1])):
        m = Model(name, dtype)
        yield m.last(name, [m.input([3, 1, 5]), m.integers(argument)], [m.ranged()])
    for mode in (0, 1):
        m = Model(f"mirror_pad_{mode}", dtype)
        yield m.last(
            "MIRROR_PAD", [m.input([3, 4]), m.integers([[1, 2], [3, 0]])], [m.ranged()], "MirrorPad", mode=mode
        )
    slices: list[tuple[list[list[int]], dict[str, int]]] = [
        ([[0, 1], [9, -1], [2, 3]], {}),
        ([[-1, 5], [-99, 0], [-1, -2]], {}),
        ([[0, 0], [0, 0], [-3, 2]], {"beginMask": 3, "endMask": 3}),
        ([[2, 99], [3, 1], [1, -4]], {"shrinkAxisMask": 1}),
        ([[-99, 0], [0, 9], [-1, 2]], {}),
    ]
    for k, (bounds, options) in enumerate(slices):
        m = Model(f"strided_steps_{k}", dtype)
        inputs = [m.input([5, 9]), *map(m.integers, bounds)]
        yield m.last("STRIDED_SLICE", inputs, [m.ranged()], "StridedSlice", **options)
    for k, (shape, starts) in enumerate([([1, 5, 4], [2, 0, 0]), ([2, 2, 1], [1, 9, -3])]):
        m = Model(f"update_slice_{k}", dtype)
        yield m.last("DYNAMIC_UPDATE_SLICE", [m.input([4, 5, 4]), m.input(shape), m.integers(starts)], [m.ranged()])
    for shape in ([2, 3, 5], [4, 3]):
        m = Model(f"set_diag_{len(shape)}", dtype)
        yield m.last("MATRIX_SET_DIAG", [m.input(shape), m.input([*shape[:-2], 3])], [m.ranged()])
    m = Model("diag", dtype)
    yield m.last("MATRIX_DIAG", [m.input([2, 3])], [m.ranged()])


def indices(dtype: str) -> Cases:
    for axis, batch in ((0, 0), (-1, 0), (2, 1)):
        m = Model(f"gather_{axis}", dtype)
        inputs = [m.input([4, 5, 6]), m.input([4, 2], 0, 4, "int64" if batch else "int32")]
        yield m.last("GATHER", inputs, [m.ranged()], "Gather", axis=axis, batchDims=batch)
    m = Model("gather_nd", dtype)
    yield m.last("GATHER_ND", [m.input([4, 5, 6]), m.input([3, 2], 0, 4, "int32")], [m.ranged()])
    m = Model("top_k", dtype)
    yield m.last("TOPK_V2", [m.input([3, 20]), m.integers(4)], [m.ranged(), m.ranged(dtype="int32")])
    m = Model("sparse_to_dense", dtype)
    inputs = [m.integers([[0, 1], [2, 3]]), m.integers([3, 4]), m.input([2]), m.input([])]
    yield m.last("SPARSE_TO_DENSE", inputs, [m.ranged()], "SparseToDense")
    if dtype == "int8":
        return
    m = Model("one_hot", dtype)
    inputs = [m.input([3, 9], -2, 6, "int32"), m.integers(4), m.constant([], 2, 9), m.constant([], -9, -2)]
    yield m.last("ONE_HOT", inputs, [m.ranged()], "OneHot", axis=1)
    m = Model("scatter_nd", dtype)
    yield m.last("SCATTER_ND", [m.input([9, 1], 0, 4, "int32"), m.input([9, 3]), m.integers([5, 3])], [m.ranged()])
    m = Model("segment_sum", dtype)
    yield m.last("SEGMENT_SUM", [m.input([5, 3]), m.integers([0, 0, 1, 2, 2])], [m.ranged()])
    for kind in ("SUM", "PROD", "MAX", "MIN"):
        m = Model(f"segments_{kind}", dtype)
        m.tolerance = 1e-5 if kind in ("SUM", "PROD") else 0
        inputs = [m.input([6, 3]), m.integers([2, -3, 0, 2, -1, 0]), m.integers([4])]
        yield m.last(f"UNSORTED_SEGMENT_{kind}", inputs, [m.ranged()])
        m = Model(f"segments_from_data_{kind}", dtype)
        inputs = [m.input([6, 3]), m.given([2, -(2**31), 0, 2, -1, 1], "int32"), m.integers([3])]
        yield m.last(f"UNSORTED_SEGMENT_{kind}", inputs, [m.ranged()])
    for steps, batch in ((1, 0), (0, 2)):
        m = Model(f"reverse_sequence_{steps}", dtype)
        inputs = [m.input([5, 5, 5]), m.input([5], 0, 6, "int32")]
        yield m.last("REVERSE_SEQUENCE", inputs, [m.ranged()], "ReverseSequence", seqDim=steps, batchDim=batch)


def pose_head() -> Model:
    """The peak of each heat map as a row and a column, and the offset that is stored there, as MoveNet ends."""
    m = Model("pose_head")
    heat, offsets, width = m.input([1, 48, 5]), m.input([6, 8, 5]), m.integers(8)
    peak = m.then("CAST", [m.then("ARG_MAX", [heat, m.integers(1)], "int64", "ArgMax", outputType=4)], "int32")
    row = m.then("FLOOR_DIV", [peak, width], "int32")
    column = m.then("SUB", [peak, m.then("MUL", [row, width], "int32", "Mul")], "int32", "Sub")
    where = m.then("PACK", [row, column, m.integers([range(5)])], "int32", "Pack", valuesCount=3, axis=-1)
    return m.last("ADD", [m.then("CAST", [row]), m.then("GATHER_ND", [offsets, where])], [m.ranged()], "Add")


def all_cases() -> Cases:
    yield from itertools.chain(functions(), integers(), edges(), truths(), sources(), [pose_head()])
    for family, dtype in itertools.product([rearrangements, indices], ["float32", "int8", "int32"]):
        yield from family(dtype)
