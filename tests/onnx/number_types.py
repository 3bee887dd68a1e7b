"""Doubles, 16-bit floats, and the operators whose results depend on the type. models.py runs these too."""

import numpy as np
from harness import f32, floats, graph, i64, model, node, random
from onnx import TensorProto, helper

DOUBLE, FLOAT, INT64 = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64
HALF, BFLOAT = TensorProto.FLOAT16, TensorProto.BFLOAT16


def f64(values):
    return np.array(values, np.float64)


def gives_both_ways(b, nodes, inputs, constants, expected):
    """At run time, and with the inputs fixed so that everything is folded."""
    for fixed in ((), tuple(inputs)):
        b.gives(model(nodes, inputs, constants), inputs, [expected], fixed=fixed)


def in_doubles(b, kind, x, *constants, expected, **attributes):
    """The node gets doubles that no float holds. The model magnifies its error, of which a float's would show."""
    given = {f"c{k}": value for k, value in enumerate(constants)}
    high = {"x": f32(x)}
    nodes = [
        node("Cast", "x", "high", to=DOUBLE),
        node("Add", "high low", "wide"),
        node(kind, " ".join(["wide", *given]), "result", **attributes),
        node("Cast", "result", "real", to=DOUBLE),
        node("Sub", "real wanted", "error"),
        node("Mul", "error gain"),
    ]
    given |= {"low": x - high["x"], "wanted": f64(expected), "gain": f64(1e8)}
    gives_both_ways(b, nodes, high, given, np.zeros(np.shape(expected), np.float32))


def test_arithmetic_in_doubles(b):
    x, w = random.uniform(0.5, 3, (2, 4, 5))
    pairs = {"Add": x + w, "Sub": x - w, "Mul": x * w, "Div": x / w, "Pow": x**w, "Mean": (x + w) / 2}
    for kind, expected in (pairs | {"Max": np.maximum(x, w), "PRelu": x}).items():
        in_doubles(b, kind, x, w, expected=expected)
    for kind, function in (("Sqrt", np.sqrt), ("Exp", np.exp), ("Sin", np.sin), ("Tanh", np.tanh), ("Relu", abs)):
        in_doubles(b, kind, x, expected=function(x))
    in_doubles(b, "Mod", x, w, fmod=1, expected=np.fmod(x, w))
    in_doubles(b, "Pow", x, f64(2 + 1e-9), expected=x ** (2 + 1e-9))
    in_doubles(b, "Clip", x, f64(1.1), f64(2.1), expected=np.clip(x, 1.1, 2.1))
    in_doubles(b, "CumSum", x, i64(0), expected=x.cumsum(0))
    in_doubles(b, "ReduceMean", x, i64([1]), keepdims=0, expected=x.mean(1))
    in_doubles(b, "ReduceL2", x, i64([0]), keepdims=0, expected=np.linalg.norm(x, axis=0))
    in_doubles(b, "Einsum", x, w, equation="ij,ij->ij", expected=x * w)


def test_order_and_rounding_of_doubles(b):
    close = 1 + f64([0, 2, -1, 1]) * 1e-12
    in_doubles(b, "Greater", close, f64(1), expected=[0, 1, 0, 1])
    in_doubles(b, "ArgMax", close, expected=[1])
    in_doubles(b, "Floor", close, expected=[1, 1, 0, 1])
    in_doubles(b, "Round", close / 2, expected=[0, 1, 0, 1])
    x = {"x": f32([1, np.inf, np.nan])}
    for kind, expected in (("IsInf", [False, True, False]), ("IsNaN", [False, False, True])):
        nodes = [node("Cast", "x", "d", to=DOUBLE), node("Mul", "d huge", "t"), node(kind, "t")]
        gives_both_ways(b, nodes, x, {"huge": f64(1.7e308)}, np.array(expected))


def test_moving_doubles(b):
    x = random.uniform(0.5, 3, (3, 4))
    in_doubles(b, "Transpose", x, expected=x.T)
    in_doubles(b, "Concat", x, x, axis=1, expected=np.hstack([x, x]))
    in_doubles(b, "Gather", x, i64([2, 0]), expected=x[[2, 0]])
    in_doubles(b, "Trilu", x, expected=np.triu(x))
    for fill in (0.1, 2.5):
        in_doubles(b, "Pad", x, i64([1, 1, 1, 1]), f64(fill), expected=np.pad(x, 1, constant_values=fill))


def test_doubles_decide_integers_and_shapes(b):
    stamps = i64([1700000039, 1700000040, 1700000099])
    nodes = [node("Cast", "x", "a", to=DOUBLE), node("Div", "a k", "b"), node("Floor", "b", "c")]
    gives_both_ways(b, [*nodes, node("Cast", "c", to=INT64)], {"x": stamps}, {"k": f64(60)}, stamps // 60)
    x, bounds = {"x": f32(1)}, {"a": f64(0), "b": f64(0.3), "c": f64(0.1)}
    nodes = [node("Range", "a b c", "r"), node("CastLike", "r x", "t"), node("Add", "t x")]
    b.gives(model(nodes, x, bounds), x, [f32([1, 1.1, 1.2])])


def test_layers_and_ports_of_doubles_are_floats(b):
    x, w, bias = {"x": f64(floats(1, 2, 4))}, random.standard_normal((4, 4)), random.standard_normal(4)
    product = x["x"] @ w + bias
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "s"), node("MaxPool", "s", kernel_shape=[4])]
    b.gives(model(nodes, x, {"w": w, "b": bias}), x, [f32(product.max(2, keepdims=True))])
    nodes = [node("Einsum", "x w", "p", equation="bij,jk->bik"), node("Add", "p b")]
    b.gives(model(nodes, x, {"w": w, "b": bias}), x, [f32(product)])
    x = {"x": f64([2**24])}
    b.gives(model([node("Add", "x one", "t"), node("Sub", "t x")], x, {"one": f64(1)}), x, [f32([1])])


def test_casts_to_16_bits(b):
    def rounds(x, to, expected):
        nodes = [node("Cast", "x", "h", to=to), node("Cast", "h", "t", to=FLOAT), node("Mul", "t gain")]
        gives_both_ways(b, nodes, {"x": x}, {"gain": f32(2**24)}, f32(expected) * 2**24)

    rounds(f32([2049, 2051, 65519, -65520, 2**-25, 3 * 2**-25]), HALF, [2048, 2052, 65504, -np.inf, 0, 2**-23])
    rounds(np.int32([2049, 70000]), HALF, [2048, np.inf])
    rounds(f32([257, 259]), BFLOAT, [256, 260])
    rounds(i64([2**60 + 2**52, 2**60 + 2**52 + 1]), BFLOAT, [2**60, 2**60 + 2**53])
    x = {"x": f32([2049])}
    nodes = [node("Cast", "x", "d", to=DOUBLE), node("Add", "d tiny", "t"), node("Cast", "t", to=HALF)]
    gives_both_ways(b, nodes, x, {"tiny": f64(1e-9)}, f32([2050]))


def test_cast_like_follows_the_type_through_the_graph(b):
    inputs = {"x": f32([2049]), "h": np.float16([1])}
    constants = {"w": helper.make_tensor("w", BFLOAT, [1], [1]), "yes": np.True_, "zero": i64(0)}
    branch = graph([node("Neg", "h", "inner")], outputs="inner")
    for nodes, expected in (
        ([node("Add", "h h", "s"), node("Where", "yes s s", "like")], 2048),
        ([node("If", "yes", "like", then_branch=branch, else_branch=branch)], 2048),
        ([node("SequenceConstruct", "w", "s"), node("SequenceAt", "s zero", "like")], 2048),
        ([node("Cast", "h", "s", to=FLOAT), node("Neg", "s", "like")], 2049),
        ([node("Pow", "x h", "like")], 2049),
    ):
        b.gives(model([*nodes, node("CastLike", "x like")], inputs, constants), inputs, [f32([expected])])


def test_powers_of_integers(b):
    inputs = {"x": i64([5001, 3, -3, 49, 2, -1, 2**62 + 1]), "e": f32([2, 39, 21, 0.5, -1, -3, 1])}
    gives_both_ways(b, [node("Pow", "x e")], inputs, {}, i64([5001**2, 3**39, (-3) ** 21, 7, 0, -1, 2**62 + 1]))
    inputs = {"x": np.int32([46339, 3]), "e": f32([2, 19])}
    gives_both_ways(b, [node("Pow", "x e")], inputs, {}, np.int32([46339**2, 3**19]))
    inputs = {"x": f32([-1, 2]), "e": i64([2**24 + 1, 3])}
    gives_both_ways(b, [node("Pow", "x e")], inputs, {}, f32([-1, 8]))


def test_missing_bounds_of_clip(b):
    x, most = f32([-np.inf, 1, np.inf, np.nan]), np.finfo(np.float32).max
    b.agrees("Clip", x, None, f32(2), expected=f32([-most, 1, 2, np.nan]))
    b.agrees("Clip", x, opset=9, min=0.0, expected=f32([0, 1, most, np.nan]))
    b.agrees("Clip", np.float16(x), expected=f32([-65504, 1, 65504, np.nan]))
    b.gives(model([node("Add", "x x", "t"), node("Clip", "t")], {"x": x}), {"x": x}, [f32([-most, 2, most, np.nan])])
    inputs = {"x": x, "low": f32(0)}
    gives_both_ways(b, [node("Clip", "x low")], inputs, {}, f32([0, 1, most, np.nan]))
