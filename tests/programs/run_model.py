#!/usr/bin/env python3
"""run_model's flags, and the files that it reads and writes. The argument is its command."""

import os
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


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def spellings(path):
    """Other paths to a file."""
    links = Path(tempfile.mkdtemp(dir=FOLDER))
    (links / "soft").symlink_to(path)
    (links / "hard").hardlink_to(path)
    (links / "folder").symlink_to(path.parent)
    indirect = [links / "folder" / path.name, links / "absent" / ".." / "folder" / path.name]
    return [path, os.path.relpath(path), links / "soft", links / "hard", *indirect]


def reads_many_files(name):
    """A folder with a file of every kind that the programs read, and the arguments that read them all."""
    folder = FOLDER / name
    (folder / "samples").mkdir(parents=True)
    layer = onnx.load(model("(float[2, 3] x, float[3] b) => (float[2, 3] y) { p = MatMul(x, w) y = Add(p, b) }"))
    layer.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(3, dtype="f4"), "w"))
    onnx.save(layer, folder / "model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    for stem, array in {"x": X, "b": np.ones(3), "y": X + 1, "samples/0": X, "samples/1": -X}.items():
        np.save(folder / stem, array)
    flags = ["--input", folder / "x.npy", "--fix", f"b={folder / 'b.npy'}", "--expect", folder / "y.npy"]
    return folder, [folder / "model.onnx", *flags, "--calibrate", folder / "samples"]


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
    refuses("given twice for 'width'", add, "--shape", "width=5", "--shape", "width=6")
    refuses("given twice for 'a'", add, "--shape", "a=2x3", "--shape", "a=2x3")
    gives(2 * X, add, "--shape", "a=2x3", "--input", raw, "--input", raw)
    gives(2 * X, add, "--input", raw, "--input", npy(X))
    gives(X + 1, add, "--fix", f"a={npy(np.ones((2, 3)))}", "--input", raw)
    refuses("has shape [6]; input 'a' needs [batch, width]", add, *["--input", npy(X.ravel())] * 2)
    refuses("needs [3, 2], by --shape", add, "--shape", "a=3x2", *["--input", npy(X)] * 2)
    refuses("got 2 input files; the model has 1 inputs: 'b'", add, "--fix", f"a={npy(X)}", *["--input", raw] * 2)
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


def runs(**folders):
    """A folder for --runs, from the names of its subfolders and their inputs."""
    parent = Path(tempfile.mkdtemp(dir=FOLDER))
    for name, arrays in folders.items():
        (parent / name).mkdir()
        for k, array in enumerate(arrays):
            np.save(parent / name / f"input_{k}.npy", array)
    return parent


def test_ranges():
    negate = model("(float[rows, 3] x) => (float[rows, 3] y) { y = Neg(x) }")
    for shape in ("rows=1..4", "x=1..4x3"):
        prints("input 0: x F32 [1..4, 3] output 0: y F32 [1..4, 3]", negate, "--shape", shape)
        gives(-X, negate, "--shape", shape, "--input", npy(X))
    prints("matches", negate, "--shape", "rows=1..4", "--input", npy(X), "--expect", npy(-X))
    refuses("the extent 'rows' is 2; expected 3 to 4", negate, "--shape", "rows=3..4", "--input", npy(X))
    refuses("expected the least before the most", negate, "--shape", "rows=4..1")
    refuses("expected [rows, 3]", negate, "--shape", "x=1..4x2..3")
    for shape in ("1..", "..4", "1...4", "1..2..3", "1..-4"):
        refuses("expected up to six extents", negate, "--shape", f"rows={shape}")
    refuses("no input has an open extent 'time' to stream", negate, "--stream", "time")
    for flag, value in (("--bound", 0), ("--bound", "many"), ("--seed", -1)):
        refuses(flag, negate, flag, value)


def test_runs():
    total = model("(float[N] x, float[1] h) => (float[1] y, float[1] n) { s = ReduceSum(x) n = Add(s, h) y = Neg(n) }")
    flags, out = [total, "--shape", "N=1..3", "--state", "n=h"], FOLDER / "series"
    given = runs(step10=[X[1]], step9=[X[0, :2]])
    result = call(*flags, "--runs", given, "--output-dir", out, "--repeat", 2)
    timed = [line.partition(": median_ms: ")[0] for line in result.stdout.splitlines() if "median_ms" in line]
    assert timed == ["run step9", "run step10"], result
    assert [np.load(out / name / "output_0.npy")[0] for name in ("step9", "step10")] == [3, -3]

    refuses("is not a folder", *flags, "--runs", FOLDER / "absent")
    refuses("has no subfolders", *flags, "--runs", runs())
    refuses("--runs and --input are both given", *flags, "--runs", given, "--input", npy(X[0]))
    refuses("run b has 0 files", *flags, "--runs", runs(a=[X[0]], b=[]))
    refuses("run b has 2 files", *flags, "--runs", runs(a=[X[0]], b=[X[0], X[0]]))
    refuses("b/input_0.npy has shape [2, 3]", *flags, "--runs", runs(a=[X[0]], b=[X]))
    late = runs(a=[X[0]], b=[X.ravel()])
    refuses("run b: network: the extent 'N' is 6", *flags, "--runs", late, "--output-dir", FOLDER / "never")
    assert not (FOLDER / "never").exists()

    start = ["--initial", f"h={npy(np.ones(1))}"]
    gives(np.float32([2]), *flags, *start, "--input", npy(X[0]))
    refuses("is given --initial twice", *flags, *start, *start)
    refuses("is not a state", total, "--shape", "N=3", *start)
    refuses("input 'h' needs [1]", *flags, "--initial", f"h={npy(X[0])}")
    refuses("expected NAME=FILE", *flags, "--initial", "h")
    refuses("no output's name matches 'z*'", total, "--state", "z*=h*")


def test_indices():
    gather = model("(float[2, 3] x, int64 i) => (float[3] y) { y = Gather(x, i) }")
    gives(X[1], gather, "--input", npy(X), "--input", npy(1))
    refuses("an index out of range", gather, "--input", npy(X), "--input", npy(2))


def test_files_that_were_read_are_kept():
    folder, arguments = reads_many_files("read by run_model")
    before = contents(folder)
    for path in before:
        for spelling in spellings(path):
            refuses("cannot write", *arguments, "--graph", spelling)
        for name in ("output_0.npy", "output_0.bin"):
            out = Path(tempfile.mkdtemp(dir=FOLDER))
            (out / name).symlink_to(path)
            refuses(f"another file that was read, {path}", *arguments, "--output-dir", out)
    assert contents(folder) == before


def test_only_its_own_files_are_replaced():
    negate, out = model("(float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"), FOLDER / "twice"
    out.mkdir()
    flags = ["--output-dir", out, "--graph", out / "graph.dot"]
    for given in (X, X[:1]):
        prints("load_ms", negate, "--input", npy(given), *flags)
        np.testing.assert_array_equal(np.load(out / "output_0.npy"), -given)
    ours = contents(out)
    for name in ("output_0.npy", "output_0.bin"):
        refuses("another file that was read", negate, "--input", out / name, *flags)
    for path in ours:
        path.write_bytes(npy(X).read_bytes() if path.suffix == ".npy" else b"digraph mine {}")
        before = contents(out)
        refuses("this program did not write it", negate, *flags)
        assert contents(out) == before
        path.write_bytes(ours[path])
    (out / "output_0.bin").unlink()
    refuses("output_0.npy: it exists, and this program did not write it", negate, *flags)
    prints("digraph network", negate, "--graph", "/dev/stdout")


def expecting(actual, expected, dtype="float"):
    """The arguments for a model that gives `actual`."""
    axes = ", ".join(map(str, np.shape(actual)))
    same = model(f"({dtype}[{axes}] x) => ({dtype}[{axes}] y) {{ y = Identity(x) }}")
    return same, "--input", npy(np.array(actual)), "--expect", npy(np.array(expected))


def test_expect():
    # Two ways to turn a square of pixels into channels, as a right and a wrong exporter might write it.
    image = np.arange(32, dtype="f4").reshape(1, 2, 4, 4)
    squares = image.reshape(1, 2, 2, 2, 2, 2)
    right, wrong = (squares.transpose(0, *order, 2, 4).reshape(1, 8, 2, 2) for order in ((3, 5, 1), (1, 3, 5)))
    unshuffle = model("(float[1, 2, 4, 4] x) => (float[1, 8, 2, 2] y) { y = SpaceToDepth<blocksize = 2>(x) }")
    arguments = [unshuffle, "--input", npy(image), "--expect"]
    for same in (npy(right), npy(right.astype("f8")), npy(right.astype("f2")), file(right.tobytes())):
        prints("output 0, 'y', matches", *arguments, same)
    refuses("24 of 32 elements are wrong. The worst, at [0, 1, 0, 0], is 16; expected 1. ", *arguments, npy(wrong))
    refuses("the file was written wrongly", *arguments, npy(wrong))
    refuses("it is F32 [1, 8, 2, 2], and the file has shape [32]", *arguments, npy(right.ravel()))
    refuses("has complex64 elements", *arguments, npy(right.astype("c8")))
    refuses("got 2 --expect files; the model has 1 outputs: 'y'", *arguments, npy(right), "--expect", npy(right))
    refuses("--expect needs the --input files", unshuffle, "--expect", npy(right))
    refuses("--tolerance needs --expect", unshuffle, "--tolerance", 0.1)
    refuses("expected a share", *arguments, npy(right), "--tolerance", -1)

    two = model("(float[2, 3] x) => (float[2, 3] a, float[2, 3] b) { a = Neg(x) b = Abs(x) }")
    refuses("output 1, 'b', differs", two, "--input", npy(X), "--expect", npy(-X), "--expect", npy(X))
    stateful = model("(float[2, 3] x, float[2, 3] s) => (float[2, 3] y, float[2, 3] t) { y = Add(x, s) t = Neg(x) }")
    prints("matches", stateful, "--state", "t=s", "--input", npy(X), "--expect", npy(X))


def test_expect_tolerance():
    noise = np.random.default_rng(0).normal(size=(2, 100))
    for scale in (1e-12, 1, 1e6):
        prints("matches", *expecting(scale * noise[0], scale * (noise[0] + 1e-5 * noise[1])))
        refuses("are wrong", *expecting(scale * noise[0], scale * (noise[0] + 1e-3 * noise[1])))
    prints("matches", *expecting(noise[0], noise[0] + 1e-3 * noise[1]), "--tolerance", 0.01)
    # Neither a mask nor an outlier excuses another element.
    refuses("at [9], is 1; expected 1.01", *expecting([-1e9] * 9 + [1], [-1e9] * 9 + [1.01]))
    refuses("at [1], is 1; expected 1.01", *expecting([1e9, 1], [1e9 + 64, 1.01]))
    mask = np.where(np.arange(100) % 4 == 0, -1e4, 0)
    refuses("are wrong", *expecting(noise[0] + mask, -noise[0] + mask))
    boxes_and_scores = np.abs(noise) * [[640], [0.2]]
    refuses("100 of 200", *expecting(boxes_and_scores * (1 + 1e-6), boxes_and_scores + [[0], [0.1]]))
    sigmoid = model("(float[1] x) => (float[1] y) { y = Sigmoid(x) }")
    prints("matches", sigmoid, "--input", npy([-14.0]), "--expect", npy([np.exp(-14) + 1e-7]))
    refuses("are wrong", sigmoid, "--input", npy([-14.0]), "--expect", npy([np.exp(-13)]))
    special = [np.nan, np.inf, -np.inf, 1]
    prints("matches", *expecting(special, special))
    refuses("4 of 4 elements are wrong", *expecting(special, np.roll(special, 1)))
    refuses(f"is {2**60}; expected {2**60 + 1}", *expecting([2**60], [2**60 + 1], "int64"))


def test_expect_of_a_quantised_file():
    scales = "<float s = {0.5}, int8 z = {3}>"
    rounds = model(
        f"(float[2, 3] x) => (float[2, 3] y) {scales} {{ q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }}"
    )
    prints("matches", rounds, "--input", npy(X), "--expect", npy(X + 0.5))
    refuses("are wrong", rounds, "--input", npy(X), "--expect", npy(X + 2))
    conv = [file(refusals.conv()), "--input", npy(np.arange(32, dtype="i1").reshape(1, 4, 4, 2))]
    prints("load_ms", *conv, "--output-dir", FOLDER / "out")
    stored = np.load(FOLDER / "out" / "output_0.npy").astype("i4")
    prints("matches", *conv, "--expect", npy(stored + 1))
    refuses("are wrong", *conv, "--expect", npy(stored + 6))
    rounded_weights = model(
        "(float[1, 2] x) => (float[1, 2] y) <int8[2, 2] w = {127, 3, -60, 5}, float s = {0.01}>"
        "{ d = DequantizeLinear(w, s) y = MatMul(x, d) }"
    )
    prints("matches", rounded_weights, "--input", npy([[1.0, 1]]), "--expect", npy([[0.673, 0.077]]))
    refuses("are wrong", rounded_weights, "--input", npy([[1.0, 1]]), "--expect", npy([[0.7, 0.08]]))
    m = refusals.Model("rounded weights")
    x, w = m.input([1, 8]), m.symmetric([4, 8])
    m.last("FULLY_CONNECTED", [x, w, -1], [m.ranged()], "FullyConnected")
    exact = m.inputs[x] @ m.tensors[w].data.T * m.tensors[w].scales[0]
    widened = [file(m.serialise()), "--input", npy(m.inputs[x]), "--expect"]
    prints("matches", *widened, npy(exact * 1.005))
    refuses("are wrong", *widened, npy(exact * 1.05))
    # Bytes that are only cast, such as pixels, do not make a file a quantised one.
    pixels = model("(uint8[2, 3] x) => (float[2, 3] y) { y = Cast<to = 1>(x) }")
    refuses("are wrong", pixels, "--input", npy(X.astype("i4") + 2), "--expect", npy(X + 2.01))


def test_passes_can_be_turned_off():
    silu = model("(float[2, 3] x) => (float[2, 3] y) { s = Sigmoid(x) y = Mul(x, s) }")

    def nodes(*names):
        flags = [word for name in names for word in ("--no-pass", name)]
        result = call(silu, "--profile", "--input", npy(X), "--expect", npy(X / (1 + np.exp(-X))), *flags)
        assert result.returncode == 0, result
        return [line.split()[2] for line in result.stdout.partition(" node\n")[2].splitlines()]

    assert nodes() == nodes("fuse_chains") == ["activation"]
    assert nodes("recover_activations") == ["chain"]
    assert nodes("recover_activations", "fuse_chains") == nodes("all") == ["activation", "elementwise"]
    refuses("got fold; expected one of all, drop_dead_nodes, recover_activations", silu, "--no-pass", "fold")


def test_limits():
    wide = model("(float[1000] x) => (float[1000] y) { a = Neg(x) b = Exp(a) y = Add(a, b) }")
    refuses("memory limit of 4096 bytes", wide, "--max-memory", "4K")
    refuses("--max-memory, --max-tensors", wide, "--max-tensors", 2)
    prints("load_ms", wide, "--max-memory", "1M", "--max-tensors", 9)
    many = " ".join(f"t{k + 1} = Neg(t{k})" for k in range(33000))
    long = model(f"(float[1] t0) => (float[1] t33000) {{ {many} }}")
    refuses("32768", long)
    prints("load_ms", long, "--max-tensors", "40K", "--no-pass", "all")

    folded = model("(float[2] x) => (float[2] y) <float[2] c = {1, 2}> { s = Sin(c) y = Add(x, s) }")
    assert "unary" not in call(folded, "--profile", "--no-pass", "all").stdout
    prints("unary", folded, "--profile", "--no-pass", "all", "--max-folding", 0)
    loop = file(refusals.loop(lambda m: None))
    prints("load_ms", loop)
    refuses("unrolling it is beyond the limit", loop, "--max-unrolling", 2)
    refuses("nested deeper than the limit", loop, "--max-nesting", 0)
    refuses("nested deeper than the limit", file(refusals.loop(refusals.recursive)), "--max-nesting", 256)
    for flag, value in (
        ("memory", "G"),
        ("memory", "1.5G"),
        ("memory", f"{2**60}K"),
        ("tensors", -1),
        ("nesting", 257),
    ):
        refuses("expected a whole number up to", wide, f"--max-{flag}", value)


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
