"""write_model.py GAIN: writes gain.onnx, which multiplies four numbers, with its weights in gain.onnx.data. Also writes
samples to calibrate it on, and an input with its answer. Files that exist are left alone, but for the weights and the
answer."""

import sys
from pathlib import Path

import numpy as np
import onnx

np.full(1, float(sys.argv[1]), np.float32).tofile("gain.onnx.data")
x = np.arange(4, dtype=np.float32)[:, None]
np.save("output.npy", x * float(sys.argv[1]))
if not Path("gain.onnx").exists():
    np.save("input.npy", x)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> gain (float[4, 1] x) => (float[4, 1] y) { y = MatMul (x, gain) }'
    )
    gain = model.graph.initializer.add(name="gain", dims=[1, 1], data_type=onnx.TensorProto.FLOAT)
    gain.data_location = onnx.TensorProto.EXTERNAL
    gain.external_data.add(key="location", value="gain.onnx.data")
    onnx.save(model, "gain.onnx")

    Path("samples [1]").mkdir()
    for name, top in ("small", 1), ("large", 100):
        np.save(f"samples [1]/{name}.npy", np.linspace(0, top, 4, dtype=np.float32)[:, None])
