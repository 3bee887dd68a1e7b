#!/usr/bin/env python3
"""run_model's flags, and the files that it reads and writes. The argument is its command."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

sys.path.insert(0, str(Path(__file__).parent.parent / "net" / "litert"))
import refusals

RUNNER = shlex.split(sys.argv[1])
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def file(contents, suffix=""):
    path = FOLDER / f"{len(list(FOLDER.iterdir()))}{suffix}"
    path.write_bytes(contents)
    return path


def npy(array):
    path = file(b"", ".npy")
    np.save(path, array)
    return path


def model(graph):
    return file(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {graph}').SerializeToString())


def call(*arguments):
    return subprocess.run([*RUNNER, *map(str, arguments)], capture_output=True, text=True, timeout=60)


def prints(words, *arguments):
    result = call(*arguments)
    assert result.returncode == 0 and words in " ".join(result.stdout.split()), (words, result)


def refuses(words, *arguments):
    result = call(*arguments)
    assert result.returncode == 1 and words in result.stderr, (words, result)


def gives(expected, *arguments):
    prints("load_ms", *arguments, "--output-dir", FOLDER / "out")
    output = np.load(FOLDER / "out" / "output_0.npy")
    np.testing.assert_array_equal(output, expected, strict=True)
    assert (FOLDER / "out" / "output_0.bin").read_bytes() == output.tobytes()


def test_elements():
    negate = model("(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }")
    for given in (
        X,
        np.asfortranarray(X),
        *(X.astype(dtype) for dtype in ("f2", "f8", ">f4", ">f8", "i1", ">i2", "i8")),
    ):
        gives(-X, negate, "--input", npy(given))
    halves = np.arange(65535, dtype=np.uint16).view(np.float16).reshape(-1, 3)
    gives(-halves.astype(np.float32), negate, "--input", npy(halves))
    gives(X[:0], negate, "--input", npy(X[:0]))
    refuses("out of range at element 0", negate, "--input", npy(X.astype("f8") * 1e300))
    refuses("has complex64 elements", negate, "--input", npy(X.astype("c8")))

    cube = np.arange(24, dtype=np.int32).reshape(2, 3, 4) - 5
    same = model("(int32[A, B, C] x) => (int32[A, B, C] y) { y = Identity(x) }")
    gives(cube, same, "--input", npy(np.asfortranarray(cube.astype("i8"))))
    refuses("needs values that fit int32", same, "--input", npy(cube.astype("i8") << 32))
    refuses("needs values that fit int32", same, "--input", npy(np.full((1, 1, 1), 2**64 - 1, "u8")))
    refuses("has float32 elements; input 'x', I32 [2, 3, 4], needs int32", same, "--input", npy(cube.astype("f4")))

    invert = model("(bool x) => (bool y) { y = Not(x) }")
    for truth in (npy(True), npy(1), file(b"\xff")):
        gives(np.array(False), invert, "--input", truth)
    refuses("needs values that fit bool", invert, "--input", npy(2))


def test_bad_files():
    negate, whole = model("(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"), npy(X).read_bytes()
    for length in (0, 9, 40, len(whole) - 1):
        refuses("is cut short", negate, "--input", file(whole[:length], ".npy"))
    for rows in (2**33, 2**62):
        claim = whole.replace(b"(2, 3), }" + b" " * 20, f"({rows}, 3), }}".encode().ljust(29))
        refuses("is cut short", negate, "--input", file(claim))
    refuses("is not a .npy file of numbers", negate, "--input", npy(np.array(["text"])))
    refuses("is not a .npy file of numbers", negate, "--input", file(X.tobytes(), ".npy"))
    refuses("has 7 axes", negate, "--input", npy(np.zeros([1] * 7)))
    refuses("No such file", negate, "--input", FOLDER / "absent")
    refuses("No such file", FOLDER / "absent")
    refuses("Git LFS pointer", file(b"version https://git-lfs.github.com/spec/v1\n"))


def test_shapes():
    add = model("(float[batch, width] a, float[batch, width] b) => (float[batch, width] y) { y = Add(a, b) }")
    raw = file(X.tobytes())
    refuses("the extent 'width' is open", add)
    prints("output 0: y F32 [1, 5]", add, "--shape", "width=5")
    gives(2 * X, add, "--shape", "a=2x3", "--input", raw, "--input", raw)
    gives(2 * X, add, "--input", raw, "--input", npy(X))
    gives(X + 1, add, "--fix", f"a={npy(np.ones((2, 3)))}", "--input", raw)
    refuses("has shape [6]; input 'a' needs [batch, width]", add, *["--input", npy(X.ravel())] * 2)
    refuses("needs [3, 2], by --shape", add, "--shape", "a=3x2", *["--input", npy(X)] * 2)
    refuses("got 2 --input files; the model has 1 inputs: 'b'", add, "--fix", f"a={npy(X)}", *["--input", raw] * 2)
    refuses("no input 'c'; it has 'a' [batch, width], 'b'", add, "--shape", "c=1")
    refuses("expected NAME=FILE", add, "--fix", raw)
    for shape in ("2x", "x3", "2,3", "-2x3", "1x1x1x1x1x1x1", "9" * 30):
        refuses("expected up to six extents", add, "--shape", f"a={shape}")


def test_cuts_and_states():
    steps = model("(float[2, 3] x, float[2, 3] h) => (float[2, 3] y, float[2, 3] n) { n = Add(x, h) y = Neg(n) }")
    gives(-X, steps, "--state", "n=h", "--input", npy(X), "--repeat", 2)
    gives(2 * X, steps, "--cut", "n", *["--input", npy(X)] * 2)
    refuses("no tensor 'm'", steps, "--cut", "m")
    prints("F32 [2, 3] F32 ", steps, "--profile", "--graph", FOLDER / "graph.dot")
    assert (FOLDER / "graph.dot").read_text().startswith("digraph")
    refuses("cannot write", steps, "--graph", FOLDER / "absent" / "graph.dot")


def test_indices():
    gather = model("(float[2, 3] x, int64 i) => (float[3] y) { y = Gather(x, i) }")
    gives(X[1], gather, "--input", npy(X), "--input", npy(1))
    refuses("an index out of range", gather, "--input", npy(X), "--input", npy(2))


def test_tflite():
    conv = file(refusals.conv(), ".onnx")  # The name does not decide.
    prints("QASYMM8_SIGNED [1, 4, 4, 3]", conv, "--input", npy(np.zeros((1, 4, 4, 2), "i8")))
    refuses("needs int8: its stored values", conv, "--input", npy(np.zeros((1, 4, 4, 2))))
    refuses("needs [1, 4, 4, 2]", conv, "--input", npy(np.zeros((1, 2, 4, 4), "i1")))


if __name__ == "__main__":
    for name, test in list(globals().items()):
        if name.startswith("test_"):
            test()
    print("run_model takes every flag and file")
