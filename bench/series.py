"""Races one network with ranges, over a series of sizes, against ONNX Runtime and against a fixed build for each size.

    series.py RUN_MODEL MODEL.onnx RUNS [FLAG...]

RUNS is a folder for run_model's --runs, and the flags are run_model's. ONNX Runtime gets zeros for any state.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime

Feed = dict[str, npt.NDArray[Any]]
TURNS, REPEAT = 7, 5


def medians(command: list[str]) -> list[float]:
    printed = subprocess.run([*command, "--repeat", str(REPEAT)], check=True, capture_output=True, text=True).stdout
    return [float(ms) for ms in re.findall(r"median_ms: (\S+)", printed)]


def without_ranges(flags: list[str]) -> list[str]:
    pairs = zip(flags[::2], flags[1::2], strict=True)
    return [word for name, value in pairs if ".." not in value for word in (name, value)]


def input_flags(files: list[Path]) -> list[str]:
    return [word for file in files for word in ("--input", str(file))]


def feed_of(peer: onnxruntime.InferenceSession, files: list[Path]) -> Feed:
    given, states = peer.get_inputs()[: len(files)], peer.get_inputs()[len(files) :]
    feed = {port.name: np.load(file) for port, file in zip(given, files, strict=True)}
    return feed | {port.name: np.zeros(port.shape, np.float32) for port in states}


def check_agreement(command: list[str], expected: npt.NDArray[Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "--output-dir", folder], check=True, capture_output=True)
        ours = np.load(Path(folder, "output_0.npy"))
    if ours.shape != expected.shape or not np.allclose(ours, expected, 0, 1e-3 * np.abs(expected).max(initial=0)):
        sys.exit(f"the output differs from ONNX Runtime's: {' '.join(command)}")


def peer_pass(peer: onnxruntime.InferenceSession, feeds: list[Feed]) -> list[float]:
    times = []
    for feed in feeds:
        start = time.perf_counter()
        peer.run(None, feed)
        times.append((time.perf_counter() - start) * 1e3)
    return times


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    run_model, model, runs, *flags = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    files = [sorted(folder.glob("input_*.npy")) for folder in sorted(Path(runs).iterdir())]
    feeds = [feed_of(peer, own) for own in files]
    for own, feed in zip(files, feeds, strict=True):
        check_agreement([run_model, model, *flags, *input_flags(own)], peer.run(None, feed)[0])

    ranged, fixed, theirs = [], [], []
    for _ in range(TURNS):
        ranged.append(medians([run_model, model, *flags, "--runs", runs]))
        theirs.append(np.median([peer_pass(peer, feeds) for _ in range(REPEAT)], axis=0))
        fixed.append([medians([run_model, model, *without_ranges(flags), *input_flags(own)])[0] for own in files])
    speedups = np.median(np.divide(theirs, ranged), axis=0)
    costs = np.median(np.divide(ranged, fixed), axis=0)
    print(f"{'first input':24} {'ms':>9} {'speedup':>8} {'over fixed':>11}")
    for own, ms, speedup, cost in zip(files, np.median(ranged, axis=0), speedups, costs, strict=True):
        print(f"{np.load(own[0]).shape!s:24} {ms:9.4f} {speedup:8.2f} {cost:11.2f}")
    print(f"mean speedup {statistics.geometric_mean(speedups):.2f}, least {min(speedups):.2f}")


if __name__ == "__main__":
    main()
