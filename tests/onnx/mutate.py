#!/usr/bin/env python3
"""Writes models that parse but are probably wrong, as seeds for the fuzzer.

Changing bytes at random seldom gets past the decoder. These have odd shapes, types, inputs and attributes instead, so
that they reach the lowerings.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

INTEGERS = [0, 1, 2, 3, 4, 7, -1, -2, -3, -7, 2**16, 2**31 - 1, 2**31, -(2**31), 2**32, 2**62, 2**63 - 1, -(2**63)]
REALS = [0.0, -1.0, 0.3, 1e-40, 1e9, 3e38, np.inf, -np.inf, np.nan]
DTYPES = [np.float32, np.uint8, np.int8, np.int32, np.int64, np.bool_, np.int16, np.float16]


def changed(values, choices):
    """A list with one item fewer, more or different."""
    values, at = list(values), random.randint(0, len(values))
    values[at : at + random.choice([0, 1, 1, 1])] = random.choices(choices, k=random.choice([0, 1, 1, 1]))
    return values


def change_constant(model):
    tensor = random.choice(model.graph.initializer)
    array, way = onnx.numpy_helper.to_array(tensor).copy(), random.random()
    if way < 0.4:
        array = np.resize(array, changed(array.shape, [0, 1, 2, 3]))
    elif way < 0.5:
        array = array.astype(random.choice(DTYPES))
    else:
        array.flat[random.randrange(array.size)] = random.choice(REALS if array.dtype.kind == "f" else INTEGERS)
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))


def change_input(model):
    tensor = random.choice(model.graph.input).type.tensor_type
    if random.random() < 0.2:
        tensor.elem_type = random.randint(1, 11)
        return
    extents = changed([dim.dim_value for dim in tensor.shape.dim], [1, 2, 3, 5])
    del tensor.shape.dim[:]
    tensor.shape.dim.extend(onnx.TensorShapeProto.Dimension(dim_value=extent) for extent in extents)


def change_attribute(model):
    node = random.choice(model.graph.node)
    if not node.attribute or random.random() < 0.3:
        name, schema = random.choice(sorted(onnx.defs.get_schema(node.op_type).attributes.items()))
        node.attribute.insert(0, onnx.AttributeProto(name=name, type=int(schema.type)))
    attribute = random.choice(node.attribute)
    attribute.i, attribute.f = random.choice(INTEGERS), random.choice(REALS)
    attribute.s = bytes(changed(attribute.s, b"ijk.,->"))
    if attribute.type == attribute.INTS:
        attribute.ints[:] = changed(attribute.ints, INTEGERS)


def change_wiring(model):
    node = random.choice(model.graph.node)
    if random.random() < 0.2:
        node.output.append("more")
        model.graph.output.add(name="more")
    else:
        node.input[:] = changed(node.input, ["", *node.input])


def change_opset(model):
    model.opset_import[0].version = random.randint(1, 29)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path, help="a folder of models")
    parser.add_argument("target", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    np.seterr(all="ignore")
    files = [path.read_bytes() for path in sorted(arguments.source.iterdir())]
    changes = [change_constant, change_input, change_attribute] * 3 + [change_wiring, change_opset]
    arguments.target.mkdir(parents=True, exist_ok=True)
    for k in range(arguments.count):
        try:
            model = onnx.load_from_string(random.choice(files))
            for change in random.choices(changes, k=random.randint(1, 2)):
                change(model)
        except (DecodeError, IndexError, OverflowError, TypeError, ValueError, onnx.defs.SchemaError):
            continue  # It is no model, or has nothing to change in that way.
        (arguments.target / f"mutant_{k}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
