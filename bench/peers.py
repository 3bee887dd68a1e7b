"""The runtimes that bench/models.py races, behind one interface.

As a program, it loads one model in one of them, and prints the milliseconds and the growth in peak memory.
"""

import argparse
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter

Array = npt.NDArray[Any]

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)


@dataclass(frozen=True)
class Session:
    run: Callable[[], object]
    first_output: Callable[[], Array]


def open_litert(model: Path, inputs: list[Array], threads: int) -> Session:
    peer = Interpreter(model_path=str(model), num_threads=threads)
    for port, values in zip(peer.get_input_details(), inputs, strict=True):
        if tuple(port["shape"]) != values.shape:
            peer.resize_tensor_input(port["index"], values.shape)
    peer.allocate_tensors()
    for port, values in zip(peer.get_input_details(), inputs, strict=True):
        peer.set_tensor(port["index"], values)
    return Session(peer.invoke, lambda: peer.get_tensor(peer.get_output_details()[0]["index"]))


def open_onnxruntime(model: Path, inputs: list[Array], threads: int, exact_sums: bool = False) -> Session:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_sums)))
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or its threads would slow the next turn.
    peer = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    feed = {port.name: values for port, values in zip(peer.get_inputs(), inputs, strict=True)}
    return Session(lambda: peer.run(None, feed), lambda: peer.run(None, feed)[0])


def open_openvino(model: Path, inputs: list[Array], threads: int) -> Session:
    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({port: list(values.shape) for port, values in zip(graph.inputs, inputs, strict=True)})
    # Without the hint, it computes in bfloat16 wherever the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": True}
    request = core.compile_model(graph, "CPU", settings | {"ENABLE_CPU_PINNING": False}).create_infer_request()
    for k, values in enumerate(inputs):
        request.set_input_tensor(k, openvino.Tensor(values))
    return Session(lambda: request.infer(share_outputs=True), lambda: request.get_output_tensor(0).data.copy())


PEERS = {"litert": open_litert, "onnxruntime": open_onnxruntime, "openvino": open_openvino}


def peers_of(model: Path) -> list[str]:
    """The format's own runtime comes first."""
    return ["litert" if model.suffix == ".tflite" else "onnxruntime", "openvino"]


def reference_output(model: Path, inputs: list[Array]) -> Array:
    """That of the format's own runtime. Without VNNI, ONNX Runtime saturates its 8-bit sums unless told not to."""
    is_tflite = model.suffix == ".tflite"
    session = open_litert(model, inputs, 1) if is_tflite else open_onnxruntime(model, inputs, 1, exact_sums=True)
    session.run()
    return session.first_output()


def input_ports(model: Path) -> list[tuple[str, list[int], type]]:
    """The name, shape and element type of each input. An open extent is 1."""
    if model.suffix == ".tflite":
        ports = Interpreter(model_path=str(model)).get_input_details()
        return [(port["name"], list(port["shape"]), port["dtype"]) for port in ports]
    return [
        (
            port.name,
            [extent if isinstance(extent, int) else 1 for extent in port.shape],
            np.dtype(re.sub(r"tensor\((.*)\)", r"\1", port.type.replace("(float)", "(float32)"))).type,
        )
        for port in onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"]).get_inputs()
    ]


def resident_mb(field: str) -> float:
    """VmRSS, or VmHWM, which is its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("threads", type=int)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=np.load, nargs="*")
    arguments = parser.parse_args()
    before, start = resident_mb("VmRSS"), time.perf_counter()
    session = PEERS[arguments.peer](arguments.model, arguments.inputs, arguments.threads)
    load_ms = 1000 * (time.perf_counter() - start)
    session.run()
    print(load_ms, resident_mb("VmHWM") - before)


if __name__ == "__main__":
    main()
