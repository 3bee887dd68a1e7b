#!/usr/bin/env python3
"""Compiles the models that `record` exported into one program, which must give what run_model gave."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

DTYPES = {"F32": "f4", "QASYMM8": "u1", "QASYMM8_SIGNED": "i1", "QS8": "i1", "QS16": "i2", "QSYMM16": "i2"}
DTYPES |= {"I32": "i4", "I64": "i8", "Bool": "u1"}


def ports(case):
    """The kind, the number, the dtype and the size of each."""
    header = " ".join((case / f"{case.name}.hpp").read_text().split())
    found = re.findall(
        r"TensorInfo<lanewise::(\w+)[^>]*> (input|output)_(\d+)\{(?:lanewise::Shape)?\{([\d, ]*)\}", header
    )
    return [
        (kind, k, dtype, int(np.prod([int(n) for n in re.findall(r"\d+", shape)]))) for dtype, kind, k, shape in found
    ]


def features(case):
    """Each operator with its dtypes, each of its options, and each way to place a tensor."""
    source = (case / f"{case.name}.cpp").read_text().partition("std::span<const std::byte> weights();")[0]
    found = set(re.findall(r"Place::\w+|add_\w+|no_weights|WeightOrder::\w+", source))
    for whole, name, arguments in re.findall(r"schedule\.add<((\w+)[^(]*)\(([^;]*);", source):
        found |= {whole, *(f"{name}{option}" for option in re.findall(r"\.[a-z_]+ =|\w+::\w+\(", arguments))}
    return found


def cover(cases):
    """Few cases that have all the features among them."""
    left = {case: features(case) for case in sorted(cases, key=lambda case: (case / "flags").read_text())}
    while (best := max(left, key=lambda case: len(left[case]))) and (new := left[best]):
        yield best
        left = {case: own - new for case, own in left.items()}


def write_buffers(case):
    for position, (kind, k, dtype, size) in enumerate(ports(case)):
        given, values = case / f"given_{k}", np.full(size, kind == "output", DTYPES[dtype])
        if kind == "input" and given.exists():
            is_npy = given.read_bytes().startswith(b"\x93NUMPY")
            values = np.load(given).astype(values.dtype) if is_npy else np.fromfile(given, values.dtype)
        values.tofile(case / f"buffer_{position}")


def agrees(case, exact):
    """Another compiler or processor may round a float, or a quantised value, the other way."""
    for position, (kind, k, dtype, _) in enumerate(ports(case)):
        if kind == "input":
            continue
        ours, theirs = (np.fromfile(case / name, DTYPES[dtype]) for name in (f"result_{position}", f"output_{k}.bin"))
        limit = 1e-5 * np.abs(theirs[np.isfinite(theirs)]).max(initial=1) if dtype == "F32" else int(dtype[0] == "Q")
        if not np.array_equal(ours, theirs, equal_nan=True) and (
            exact or not np.allclose(ours, theirs, 0, limit, True)
        ):
            return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("compiler", type=shlex.split, help="with its flags")
    parser.add_argument("--cover", action="store_true", help="only enough cases to have each operator and option")
    parser.add_argument("--exact", action="store_true", help="the same bits, as the same compiler and flags give")
    parser.add_argument("--emulator", default="")
    arguments = parser.parse_args()
    cases = sorted(arguments.folder.resolve().glob("Model*"))
    cases = list(cover(cases)) if arguments.cover else cases
    for case in cases:
        write_buffers(case)
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch, "all.cpp"), Path(scratch, "all")
        includes = [Path(__file__).resolve().with_name("host.hpp"), *(case / f"{case.name}.cpp" for case in cases)]
        calls = [f'host::check<{case.name}>("{case}", 0);' for case in cases]
        source.write_text("\n".join([*(f'#include "{path}"' for path in includes), "int main() {", *calls, "}\n"]))
        subprocess.run([*arguments.compiler, source, "-o", program], check=True)
        subprocess.run([*shlex.split(arguments.emulator), program], check=True)
    wrong = [case for case in cases if not agrees(case, arguments.exact)]
    for case in wrong:
        print(f"{case} differs: {(case / 'flags').read_text().strip()}")
    print(f"{len(cases) - len(wrong)} of {len(cases)} exported models agree with run_model")
    return 1 if wrong or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
