"""Races run_model against OpenVINO, and LiteRT or ONNX Runtime, on each model under a folder. It writes a CSV."""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import peers
from peers import Array, Session

TURN_SECONDS = 0.1
# The greatest difference from the format's own runtime, as a share of the output's range. Rounding alone moves the
# outputs of a quantised model by several percent.
FLOAT_GAP, QUANTISED_GAP = 1e-3, 0.15


def median_ms(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def write_inputs(model: Path, folder: Path) -> tuple[list[Path], list[str]]:
    """The model's input_K.npy, or else seeded noise, and run_model's flags. Those named in fixed.txt are fixed."""
    listed = model.parent / "fixed.txt"
    fixed = listed.read_text().split() if listed.exists() else []
    paths, flags = [], []
    for k, (name, shape, dtype) in enumerate(peers.input_ports(model)):
        path = model.parent / f"input_{k}.npy"
        if not path.exists():
            path = folder / path.name
            noise = np.random.default_rng(k).uniform(0, 127 if np.dtype(dtype).itemsize == 1 else 1, shape)
            np.save(path, noise.astype(dtype))
        paths.append(path)
        flags += ["--fix", f"{name}={path}"] if name in fixed else ["--input", str(path)]
    return paths, flags


def gap(output: Array, reference: Array) -> float:
    output = output.reshape(reference.shape)
    if reference.ndim == 3 and reference.shape[-1] == 4:  # Of a detector's boxes, only the best has a certain place.
        output, reference = output[:, 0], reference[:, 0]
    span = 255 if reference.itemsize == 1 else float(np.abs(reference).max())
    return float(np.abs(output.astype(np.float64) - reference).max()) / (span or 1)


def agreeing_peers(model: Path, inputs: list[Array], threads: int, ours: Array, limit: float) -> dict[str, Session]:
    """Stops the race if our output is wrong. OpenVINO is left out if it cannot read the model, or if its output
    is wrong and saturated sums cannot be the cause."""
    judge, other = peers.peers_of(model)
    reference = peers.reference_output(model, inputs)
    if not (ours_gap := gap(ours, reference)) <= limit:
        raise SystemExit(f"{model}: the outputs disagree by {ours_gap:.2%} of their range")
    if np.ptp(reference) == 0 and reference.size > 1:
        print(f"{model}: its output is constant, so agreement shows little", file=sys.stderr)
    sessions = {judge: peers.PEERS[judge](model, inputs, threads)}
    sessions[judge].run()
    if (own_gap := gap(sessions[judge].first_output(), reference)) > FLOAT_GAP:
        print(f"{model}: {judge} saturates its sums, which moves its output by {own_gap:.2%}", file=sys.stderr)
    try:
        session = peers.PEERS[other](model, inputs, threads)
        session.run()
        if not (other_gap := gap(session.first_output(), reference)) <= limit:
            if limit != QUANTISED_GAP:
                raise ValueError(f"its output is off by {other_gap:.2%}")
            print(f"{model}: the output of {other} is off by {other_gap:.2%}", file=sys.stderr)
        sessions[other] = session
    except Exception as error:  # OpenVINO's errors have no narrower base.
        print(f"{model}: {other} is left out: {str(error).strip().splitlines()[-1][:120]}", file=sys.stderr)
    return sessions


def growth_mb(command: list[str]) -> float:
    """In peak resident memory, from just before loading."""
    report = subprocess.check_output([*command, "--memory"], text=True)
    return float(re.findall(r"peak_growth_kb: (\S+)", report)[0]) / 1024


def peer_costs(name: str, threads: int, model: Path, inputs: list[Path], rounds: int) -> tuple[float, float]:
    """The median milliseconds of loading and growth in megabytes, each time in a new process, as ours are."""
    command = [sys.executable, peers.__file__, name, str(threads), model, *inputs]
    reports = [subprocess.check_output(command, stderr=subprocess.DEVNULL).split() for _ in range(rounds)]
    return median(float(load) for load, _ in reports), median(float(growth) for _, growth in reports)


def race(runner: Path, peak: Path, model: Path, threads: int, rounds: int, folder: Path) -> dict[str, str | float]:
    """A row of the results. Ratios are taken within each round, since a machine's speed drifts."""
    paths, flags = write_inputs(model, folder)
    command = [str(runner), str(model), *flags, f"--threads={threads}"]
    profile = subprocess.check_output([*command, "--profile", "--output-dir", str(folder)], text=True)
    is_float = "QASYMM8" not in profile
    limit = FLOAT_GAP if is_float else QUANTISED_GAP
    sessions = agreeing_peers(
        model, [np.load(path) for path in paths], threads, np.load(folder / "output_0.npy"), limit
    )
    judge = next(iter(sessions))
    repeats = max(int(1000 * TURN_SECONDS / median_ms(sessions[judge].run, 2)), 2)
    command.append(f"--repeat={repeats}")

    times: dict[str, list[float]] = {name: [] for name in ("ours", "load", *sessions)}
    for _ in range(rounds):
        report = subprocess.check_output(command, text=True)
        times["ours"].append(float(re.findall(r"median_ms: (\S+)", report)[0]))
        times["load"].append(float(re.findall(r"load_ms: (\S+)", report)[0]))
        for name, session in sessions.items():
            times[name].append(median_ms(session.run, repeats))
    fastest = min(sessions, key=lambda name: median(times[name]))

    # Winograd's method takes fewer multiply-adds than are counted, so a share can pass 1.
    multiply_adds = float(re.findall(r"multiply_adds: (\S+)", profile)[0])
    peak_ms = 1000 * multiply_adds / (threads * float(subprocess.check_output([peak])))
    costs = {name: peer_costs(name, threads, model, paths, min(rounds, 3) if name == judge else 1) for name in sessions}
    return {
        # Letters and digits first, so that a spreadsheet never takes a name for a formula.
        "model": re.sub(r"^\W+|[^\w.-]", "_", model.parent.name if model.stem == "model" else model.stem),
        "ours_ms": median(times["ours"]),
        "fastest_peer": fastest,
        "peer_ms": median(times[fastest]),
        "speedup": median(theirs / ours for ours, theirs in zip(times["ours"], times[fastest], strict=True)),
        "share_of_peak": peak_ms / median(times["ours"]) if is_float else "",
        "load_ms": median(times["load"]),
        "load_speedup": costs[judge][0] / median(times["load"]),
        "peak_mb": growth_mb(command),
        "leanest_peer_mb": min(growth for _, growth in costs.values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path)
    parser.add_argument("peak", type=Path, help="the program of peak.cpp")
    parser.add_argument("models", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--threads", type=int, default=1, help="for each side")
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    models = sorted(path for path in arguments.models.rglob("*") if path.suffix in (".onnx", ".tflite"))
    if not models:
        raise SystemExit(f"{arguments.models} holds no .onnx or .tflite file")
    print(", ".join(f"{name} {version(name)}" for name in ("ai-edge-litert", "onnxruntime", "openvino")))
    speedups: list[float] = []
    with arguments.results.open("w", newline="") as file:
        for model in models:
            with tempfile.TemporaryDirectory() as folder:
                row = race(arguments.runner, arguments.peak, model, arguments.threads, arguments.rounds, Path(folder))
            cells = [f"{value:.4g}" if isinstance(value, float) else value for value in row.values()]
            for name, *fields in [cells] if speedups else [list(row), cells]:
                csv.writer(file).writerow([name, *fields])
                print(f"{name:28}" + "".join(f"{field:>16}" for field in fields), flush=True)
            speedups.append(float(row["speedup"]))
    print(f"speedup over the fastest peer: mean {geometric_mean(speedups):.2f}, least {min(speedups):.2f}")


if __name__ == "__main__":
    main()
