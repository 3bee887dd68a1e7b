#!/usr/bin/env python3
"""export_model's flags and files, and calibration. It takes run_model, export_model and a compiler's command."""

import re
import resource
import shlex
import subprocess
import sys

import numpy as np
import onnx
from run_model import FOLDER, X, call, model, npy, prints, refuses

EXPORTER, COMPILER = sys.argv[2], shlex.split(sys.argv[3])
LAYER = "<float[3, 2] w = {1, 2, 3, 4, 5, 6}>"
PRODUCT = model(f"(float[N, 3] x) => (float[N, 2] y) {LAYER} {{ y = MatMul(x, w) }}")


def export(path, name, *flags, **options):
    command = [EXPORTER, path, "--name", name, "--output-dir", FOLDER / "made", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, **options)


def refuses_export(words, *arguments, **options):
    result = export(*arguments, **options)
    assert result.returncode == 1 and words in result.stderr, (words, result)


def build(main, *names):
    """With no warning. The main file sees no kernel."""
    source = FOLDER / "made" / "main.cpp"
    source.write_text("".join(f'#include "{name}.hpp"\n' for name in names) + main)
    assert "xsimd" not in subprocess.check_output([*COMPILER, "-M", source], text=True)
    subprocess.run(
        [*COMPILER, source, *(source.with_stem(name) for name in names), "-o", FOLDER / "program"], check=True
    )
    return lambda *arguments: (
        subprocess.run([FOLDER / "program", *arguments], capture_output=True, text=True, cwd=FOLDER).stdout
    )


def samples(name, arrays):
    for path, array in arrays.items():
        (FOLDER / name / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(FOLDER / name / path, array)
    return FOLDER / name


def test_names_stay_text():
    names = [
        "*/ #error /*",
        'a"b',
        "back\\",
        "line\n#error here\n",
        "class",
        "??/",
        "@name @x",
        "\u202e\r#error",
        "x" * 71 + "\\\\",
    ]
    hostile = onnx.load(model("(float[2] x) => (float[2] y) { y = Neg(x) }"))
    del hostile.graph.node[:]
    for k in range(len(names) - 1):
        hostile.graph.node.append(onnx.helper.make_node("CumSum", [names[k], "axis"], [names[k + 1]], names[k]))
    hostile.graph.initializer.append(onnx.numpy_helper.from_array(np.array(0), "axis"))
    hostile.graph.input[0].name, hostile.graph.output[0].name = names[0], names[-1]
    onnx.save(hostile, FOLDER / "hostile.onnx")
    # The class may have the name of one of the library's.
    assert export(FOLDER / "hostile.onnx", "Schedule").returncode == 0
    main = """#include <cstdio>
      int main() { float x[] = {1, 2}, y[2]; Schedule model; model.run(x, y); std::printf("%g %g", y[0], y[1]); }"""
    assert build(main, "Schedule")() == "1 10"
    for name in ("class", "run", "input_0", "2x", "a b", "../up", "a__b", ""):
        refuses_export("name", PRODUCT, name)


def test_weights_file():
    odd = FOLDER / 'a "b"\\.weights'
    assert export(PRODUCT, "Apart", "--weights", odd).returncode == 0
    other = model("(float[1, 3] x) => (float[1, 2] y) <float[3, 2] w = {1, 2, 3, 4, 5, 7}> { y = MatMul(x, w) }")
    assert export(other, "Other", "--weights", FOLDER / "other.weights").returncode == 0
    main = """#include <cstdio>
      int main(int argc, char** argv) {
        auto loaded = argc > 1 ? Apart::load(argv[1]) : Apart();
        if (!loaded) return std::puts(loaded.message().c_str());
        float x[] = {1, 1, 1}, y[2];
        std::move(loaded).value().run(x, y);
        std::printf("%g %g %s", y[0], y[1], Apart::load(std::as_bytes(std::span(x))).message().c_str());
      }"""
    program, whole = build(main, "Apart"), odd.read_bytes()
    assert program() == program(odd) == "9 12 this is not a file of lanewise weights"
    for words, contents in [
        ("cut short: there are 0 bytes", b""),
        ("not a file of lanewise weights", PRODUCT.read_bytes()),
        ("cut short: there are 30 bytes", whole[:30]),
        (f"cut short: there are {len(whole) - 1} bytes; expected {len(whole)}", whole[:-1]),
        ("format version 2", whole[:16] + b"\2" + whole[17:]),
        ("another model", (FOLDER / "other.weights").read_bytes()),
        ("checksum is wrong", whole[:70] + b"\1" + whole[71:]),
        ("more bytes follow", whole + b"\0"),
    ]:
        (FOLDER / "bad.weights").write_bytes(contents)
        assert re.match(f"bad.weights: .*{words}", program("bad.weights")), words
    assert program("absent") == "absent: No such file or directory\n"
    assert program("made") == "made: the file cannot be read\n"


def test_failures_leave_files_whole():
    assert export(PRODUCT, "Kept").returncode == 0
    before = {path: path.read_bytes() for path in [PRODUCT, *(FOLDER / "made").iterdir()]}
    refuses_export("does not support", model("(float[2] x) => (float[2] y) { y = Det(x) }"), "Kept")
    refuses_export("cannot make the folder", PRODUCT, "Kept", "--weights", PRODUCT / "w")
    refuses_export("not an ordinary file", PRODUCT, "Kept", "--weights", FOLDER)
    refuses_export("it is the model", PRODUCT, "Kept", "--weights", PRODUCT)
    refuses_export("another of the files", PRODUCT, "Kept", "--weights", FOLDER / "made" / "Kept.hpp")
    header = (FOLDER / "made" / "Kept.hpp").stat().st_size
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (header + 9, header + 9))}
    refuses_export("Kept.cpp: File too large", PRODUCT, "Kept", "--shape", "N=7", **full)
    assert before == {path: path.read_bytes() for path in [PRODUCT, *(FOLDER / "made").iterdir()]}


def test_calibration():
    folder = samples("good", {"a.npy": X, "b.npy": -X.astype(np.float64)})
    (folder / "._a.npy").write_text("macOS")
    (folder / "notes.txt").write_text("")
    for dtype, most in ("QASYMM8_SIGNED", 0.3), ("QASYMM8", 0.3), ("QS8", 0.5), ("QS16", 0.002):
        flags = ["--calibrate", folder, "--dtype", dtype, "--input", npy(X), "--output-dir", FOLDER / "out"]
        prints(f"fully_connected {dtype} [2, 2] {dtype}", PRODUCT, *flags, "--profile")
        np.testing.assert_allclose(np.load(FOLDER / "out" / "output_0.npy"), X @ [[1, 2], [3, 4], [5, 6]], atol=most)
    prints("quantised 1 nodes to QASYMM8_SIGNED on 2 samples", PRODUCT, "--calibrate", folder)
    prints("quantised 0 nodes", PRODUCT, "--calibrate", folder, "--keep-float", "fully_connected")
    assert "100%" in call(PRODUCT, "--calibrate", folder, "--ranges", "percentile", "--percentile", 99).stderr
    assert export(PRODUCT, "Small", "--calibrate", folder).returncode == 0
    assert "add<FullyConnected<QASYMM8_SIGNED>>" in (FOLDER / "made" / "Small.cpp").read_text()

    refuses("--dtype needs --calibrate", PRODUCT, "--dtype", "QS8")
    refuses("expected one of QASYMM8_SIGNED", PRODUCT, "--calibrate", folder, "--dtype", "int8")
    refuses("cannot read the folder", PRODUCT, "--calibrate", FOLDER / "absent")
    (FOLDER / "empty").mkdir()
    refuses("has no samples", PRODUCT, "--calibrate", FOLDER / "empty")
    refuses("b.npy has shape [3, 2]", PRODUCT, "--calibrate", samples("shape", {"a.npy": X, "b.npy": X.T}))
    refuses(
        "b.npy': element 0 for input 'x' is NaN",
        PRODUCT,
        "--calibrate",
        samples("nan", {"a.npy": X, "b.npy": X * np.nan}),
    )


def test_several_inputs():
    two = model(f"(float[2, 3] x, float[2] b) => (float[2, 2] y) {LAYER} {{ p = MatMul(x, w) y = Add(p, b) }}")
    bias = np.ones(2, np.float32)
    folder = samples("pairs", {"named/b.npy": bias, "named/x.npy": X, "in order/9.npy": X, "in order/10.npy": bias})
    prints("on 2 samples", two, "--calibrate", folder)
    refuses("expected a subfolder with x.npy, b.npy", two, "--calibrate", folder / "named")


def test_memory_does_not_grow_with_the_samples():
    large = np.ones((100_000, 3), np.float32)
    growth = []
    for count in 4, 40:
        folder = samples(f"{count} samples", {f"{k}.npy": large for k in range(count)})
        growth.append(
            int(re.findall(r"peak_growth_kb: (\d+)", call(PRODUCT, "--calibrate", folder, "--memory").stdout)[0])
        )
    assert growth[1] < growth[0] + large.nbytes / 1024, growth


if __name__ == "__main__":
    for name, test in list(globals().items()):
        if name.startswith("test_"):
            test()
    print("export_model takes every flag, and both programs calibrate")
