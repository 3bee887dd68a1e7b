"""Runs a model through run_model, and compares what it gives with what is expected."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np


class Refused(Exception):
    """run_model ended with a message and status 1."""


class Wrong(Exception):
    """It gave other values, or crashed."""


def run(runner, model, inputs, fixed=(), flags=(), output_dir=None):
    """The outputs, for inputs given as a dict in the model's order."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [*runner, str(model), "--output-dir", str(output_dir or name), *flags]
        for k, (input_name, array) in enumerate(inputs.items()):
            path = folder / f"input_{k}.npy"
            np.save(path, array)
            command += ["--fix", f"{input_name}={path}"] if input_name in fixed else ["--input", str(path)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, check=False)
        message = result.stderr.strip().replace(f"{model}: ", "")
        if result.returncode == 1 and message and "Sanitizer" not in message and "runtime error" not in message:
            raise Refused(message)
        if result.returncode != 0:
            raise Wrong(f"exit {result.returncode}: {message[-500:]}")
        return [np.load(folder / f"output_{k}.npy") for k in range(len(list(folder.glob("output_*.npy"))))]


def compare(outputs, expected, rtol, atol):
    """Floats are within the tolerances, and all else is exact."""
    if len(outputs) != len(expected):
        raise Wrong(f"{len(outputs)} outputs; expected {len(expected)}")
    for k, (ours, theirs) in enumerate(zip(outputs, map(np.asarray, expected), strict=True)):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            raise Wrong(f"output {k} is {ours.dtype} {ours.shape}; expected {theirs.dtype} {theirs.shape}")
        close = np.isclose(ours, theirs, rtol, atol, equal_nan=True) if ours.dtype.kind == "f" else ours == theirs
        if not close.all():
            raise Wrong(f"output {k} has {ours[~close][:4]}; expected {theirs[~close][:4]}")
