"""Writes small ONNX models, and checks what run_model gives or says for them."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper
from runner import Refused, Wrong, compare, run

ort.disable_telemetry_events()
ort.set_default_logger_severity(4)
random = np.random.default_rng(1)


def floats(*shape):
    return random.standard_normal(shape).astype(np.float32)


def stored(dtype, *shape, most=None):
    limits = np.iinfo(dtype)
    return random.integers(max(limits.min, -(most or 2**31)), most or limits.max, shape, dtype, endpoint=True)


def f32(values):
    return np.array(values, np.float32)


def i64(values):
    return np.array(values, np.int64)


def node(kind, inputs, outputs="y", **attributes):
    """Names are apart by spaces, and _ is one that is left out."""
    names = [["" if name == "_" else name for name in side.split()] for side in (inputs, outputs)]
    return helper.make_node(kind, *names, **attributes)


def graph(nodes, inputs=None, constants=None, outputs="y"):
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in (inputs or {}).items()
    ]
    tensors = [
        value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value), name)
        for name, value in (constants or {}).items()
    ]
    return helper.make_graph(nodes, "g", ports, [onnx.ValueInfoProto(name=name) for name in outputs.split()], tensors)


def model(nodes, inputs, constants=None, outputs="y", opset=21, functions=()):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1), helper.make_opsetid("com.microsoft", 1)]
    whole = graph(nodes, inputs, constants, outputs)
    return helper.make_model(whole, opset_imports=imports, ir_version=10, functions=functions)


class Bench:
    def __init__(self, runner, folder, keep):
        self.runner, self.folder, self.keep, self.count = runner, folder, keep, 0

    def save(self, content):
        if isinstance(content, Path):
            return content
        self.count += 1
        data = content if isinstance(content, bytes) else content.SerializeToString()
        for folder in filter(None, (self.keep, self.folder)):
            path = folder / f"{self.count}.onnx"
            path.write_bytes(data)
        return path

    def gives(self, content, inputs, expected=None, steps=0, **options):
        """8-bit results may be off by `steps`."""
        path = self.save(content)
        if expected is None:
            settings = ort.SessionOptions()
            settings.intra_op_num_threads = 1
            settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
            expected = ort.InferenceSession(path, settings).run(None, inputs)
        outputs = run(self.runner, path, inputs, **options)
        if steps:
            outputs, expected = ([each.astype(np.float32) for each in side] for side in (outputs, expected))
        compare(outputs, expected, 1e-5, steps or 2e-5)

    def agrees(self, kind, x, *constants, opset=21, outputs="y", expected=None, steps=0, **attributes):
        """One node, whose inputs after the first are constants or None."""
        given = {f"c{k}": value for k, value in enumerate(constants) if value is not None}
        names = " ".join(f"c{k}" if f"c{k}" in given else "_" for k in range(len(constants)))
        whole = model([node(kind, f"x {names}", outputs, **attributes)], {"x": x}, given, outputs, opset)
        self.gives(whole, {"x": x}, None if expected is None else [expected], steps)

    def refuses(self, content, *words, inputs=None, without=(), **options):
        try:
            run(self.runner, self.save(content), inputs or {}, **options)
        except Refused as error:
            if any(word not in str(error) for word in words) or any(word in str(error) for word in without):
                raise Wrong(f"the message is '{error}'; expected {words} without {without}") from error
        else:
            raise Wrong(f"it ran; expected {words}")
