"""Writes data/model.onnx: the network of train.py, which refers to the weights in the files beside it. Also writes the
first test image as input.npy, and PyTorch's answer to it as output.npy. Needs ONNX."""

from pathlib import Path

import numpy as np
import onnx

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
fashion_mnist (float[1, 1, 28, 28] image) => (float[1, 10] probabilities) <float zero = {0}, float six = {6}> {
  conv1 = Conv <pads = [1, 1, 1, 1]> (image, conv1_weight, conv1_bias)
  relu = Relu (conv1)
  pool1 = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (relu)
  lrn = LRN <size = 5, alpha = 0.5, beta = 0.75, bias = 1.0> (pool1)
  conv2 = Conv <pads = [1, 1, 1, 1]> (lrn, conv2_weight, conv2_bias)
  norm = BatchNormalization (conv2, norm_weight, norm_bias, norm_running_mean, norm_running_var)
  relu6 = Clip (norm, zero, six)
  pool2 = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (relu6)
  conv3 = Conv <pads = [1, 1, 1, 1]> (pool2, conv3_weight, conv3_bias)
  swish = HardSwish (conv3)
  flat = Flatten (swish)
  dense = Gemm <transB = 1> (flat, dense_weight, dense_bias)
  probabilities = Softmax (dense)
}
"""
SHAPES = {
    "conv1.weight": [32, 1, 3, 3],
    "conv1.bias": [32],
    "conv2.weight": [64, 32, 3, 3],
    "conv2.bias": [64],
    **{f"norm.{name}": [64] for name in ("weight", "bias", "running_mean", "running_var")},
    "conv3.weight": [32, 64, 3, 3],
    "conv3.bias": [32],
    "dense.weight": [10, 32 * 7 * 7],
    "dense.bias": [10],
}


def main() -> None:
    model = onnx.parser.parse_model(GRAPH)
    for node in model.graph.node:
        node.name = node.output[0]
    for name, shape in SHAPES.items():
        weights = model.graph.initializer.add(name=name.replace(".", "_"), dims=shape, data_type=onnx.TensorProto.FLOAT)
        weights.data_location = onnx.TensorProto.EXTERNAL
        weights.external_data.add(key="location", value=f"{name}.f32")
    data = Path(__file__).parent / "data"
    onnx.save(model, data / "model.onnx")
    pixels = np.fromfile(data / "images.u8", np.uint8, 28 * 28)
    np.save(data / "input.npy", pixels.reshape(1, 1, 28, 28).astype(np.float32) / 255)
    np.save(data / "output.npy", np.fromfile(data / "probabilities.f32", np.float32, 10).reshape(1, 10))


if __name__ == "__main__":
    main()
