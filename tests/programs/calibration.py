#!/usr/bin/env python3
"""--calibrate, its flags, and the forms that samples may take. The argument is run_model's command."""

import os
import pty
import re
import subprocess

import numpy as np
from run_model import FOLDER, RUNNER, X, call, model, npy, prints, refuses

LAYER = "<float[3, 2] w = {1, 2, 3, 4, 5, 6}>"
WEIGHTS = np.float32([[1, 2], [3, 4], [5, 6]])
PRODUCT = model(f"(float[N, 3] x) => (float[N, 2] y) {LAYER} {{ y = MatMul(x, w) }}")
ONE_ROW = model(f"(float[1, 3] x) => (float[1, 2] y) {LAYER} {{ y = MatMul(x, w) }}")
TWINS = model(
    f"(float[1, 3] a, float[1, 3] b) => (float[1, 2] y, float[1, 2] z) {LAYER} {{ y = MatMul(a, w) z = MatMul(b, w) }}"
)
ROWS = np.random.default_rng(1).uniform(-1, 1, (12, 3)).astype(np.float32)


def samples(name, arrays):
    for path, array in arrays.items():
        (FOLDER / name / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(FOLDER / name / path, array)
    return FOLDER / name


def outputs(path, folder, *inputs):
    flags = [word for values in inputs for word in ("--input", npy(values))]
    prints("quantised", path, "--calibrate", folder, *flags, "--output-dir", FOLDER / "out")
    return [np.load(FOLDER / "out" / f"output_{k}.npy") for k in range(len(inputs))]


def test_flags():
    folder = samples("good", {"a.npy": X, "b.npy": -X.astype(np.float64)})
    (folder / "._a.npy").write_text("macOS")
    (folder / "notes.txt").write_text("")
    for dtype, most in ("QASYMM8_SIGNED", 0.3), ("QASYMM8", 0.3), ("QS8", 0.5), ("QS16", 0.002):
        flags = ["--calibrate", folder, "--dtype", dtype, "--input", npy(X), "--output-dir", FOLDER / "out"]
        prints(f"fully_connected {dtype} [2, 2] {dtype}", PRODUCT, *flags, "--ranges", "min-max", "--profile")
        np.testing.assert_allclose(np.load(FOLDER / "out" / "output_0.npy"), X @ WEIGHTS, atol=most)
    prints("multiply_adds: 12 ", PRODUCT, "--input", npy(X), "--profile")
    calibrate = [PRODUCT, "--calibrate", folder]
    prints("quantised 1 nodes to QASYMM8_SIGNED on 2 samples. 100.0% of the multiply-adds are 8-bit", *calibrate)
    prints("too few to hold any out", *calibrate, "--ranges", "percentile", "--percentile", 99)
    for budget in "5%", "0.05":
        prints("The budget is 5%", *calibrate, "--max-error", budget)
    for budget in "5", "0", "-1%":
        refuses("expected a percentage", *calibrate, "--max-error", budget)
    refuses("nothing can be quantised", *calibrate, "--max-error", "1e-9")
    refuses("nothing can be quantised", *calibrate, "--keep-float", "fully_connected")
    refuses("--dtype needs --calibrate", PRODUCT, "--dtype", "QS8")
    refuses("expected one of QASYMM8_SIGNED", *calibrate, "--dtype", "int8")


def test_progress_is_drawn_only_on_a_terminal():
    folder = samples("progress", {"a.npy": X, "b.npy": -X})
    assert call(PRODUCT, "--calibrate", folder).stderr == ""
    reader, terminal = pty.openpty()
    subprocess.run([*RUNNER, PRODUCT, "--calibrate", folder], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.write(terminal, b"end")
    drawn = b""
    while not drawn.endswith(b"end"):
        drawn += os.read(reader, 4096)
    assert b"100%" in drawn, drawn


def test_bad_samples():
    refuses("cannot read the folder", PRODUCT, "--calibrate", FOLDER / "absent")
    (FOLDER / "empty").mkdir()
    refuses("has no samples", PRODUCT, "--calibrate", FOLDER / "empty")
    for words, arrays in [
        ("b.npy has shape [3, 2]", {"a.npy": X, "b.npy": X.T}),
        ("b.npy has shape [5, 3]", {"a.npy": X, "b.npy": ROWS[:5]}),
        ("is constant", {f"{k}.npy": np.tile(np.float32([-2.1, -2, -1.8]), (9, 1)) for k in range(3)}),
        ("b.npy': element 0 for input 'x' is NaN", {"a.npy": X, "b.npy": X * np.nan}),
        ("every sample is constant", {"a.npy": X * 0, "b.npy": X * 0 + 1}),
        ("b.npy': its scale is far", {"a.npy": X, "b.npy": X * 255, "c.npy": -X}),
    ]:
        refuses(words, PRODUCT, "--calibrate", samples(words, arrays))


def test_no_batch_axis_and_stacks():
    for path in PRODUCT, ONE_ROW:
        for folder in [
            samples("rows", {f"{k}.npy": row for k, row in enumerate(ROWS)}),
            samples("stack", {"all.npy": ROWS}),
            samples("stack with batches", {"all.npy": ROWS[:, None]}),
            npy(ROWS.astype(np.float64)),
        ]:
            prints("on 12 samples", path, "--calibrate", folder)
            prints("input 0: x F32 [1, 3]", path, "--calibrate", folder)
            np.testing.assert_allclose(outputs(path, folder, ROWS[:1])[0], ROWS[:1] @ WEIGHTS, atol=0.2)
    batches = samples("batches", {"0.npy": ROWS[:5], "1.npy": ROWS[5:10], "2.npy": ROWS[10:]})
    prints("on 12 samples", ONE_ROW, "--calibrate", batches)
    for shape in "N=4", "x=4x3":
        prints("on 3 samples", PRODUCT, "--calibrate", npy(ROWS), "--shape", shape)
    refuses(".npy[5]': element 0", PRODUCT, "--calibrate", npy(np.where(np.arange(12)[:, None] == 5, np.nan, ROWS)))


def test_samples_of_mixed_sizes():
    steps = model(f"(float[N, T, 3] x) => (float[N, T, 2] y) {LAYER} {{ y = MatMul(x, w) }}")
    mixed = samples("mixed", {"0.npy": ROWS[None, :2], "1.npy": ROWS[2:9], "2.npy": ROWS.reshape(4, 3, 3)})
    for shape in "T=1..12", "x=1x1..12x3":
        flags = [steps, "--calibrate", mixed, "--shape", shape]
        prints("on 6 samples", *flags)
        for count in 1, 12:
            prints("F32 [1, 1..12, 2]", *flags, "--input", npy(ROWS[None, :count]), "--output-dir", FOLDER / "out")
            np.testing.assert_allclose(np.load(FOLDER / "out" / "output_0.npy")[0], ROWS[:count] @ WEIGHTS, atol=0.2)
    refuses("1.npy': network: the extent 'T' is 7; expected 1 to 5", steps, "--calibrate", mixed, "--shape", "T=1..5")
    wide = samples("wide", {"0.npy": ROWS[None], "1.npy": ROWS.T[None]})
    refuses("1.npy has shape [1, 3, 12]; input 'x' needs [1, T, 3]", steps, "--calibrate", wide, "--shape", "T=1..12")
    prints("on 2 samples", PRODUCT, "--calibrate", samples("5, 7", {"0": ROWS[:5], "1": ROWS[5:]}), "--shape", "N=1..8")
    prints("on 12 samples", PRODUCT, "--calibrate", npy(ROWS), "--shape", "N=1..8")
    prints("on 1 samples", PRODUCT, "--calibrate", npy(ROWS), "--shape", "N=1..12")


def test_each_file_feeds_its_own_input():
    def pairs(first, second):
        arrays = {f"{k}/{first}.npy": row * 100 for k, row in enumerate(ROWS)}
        arrays |= {f"{k}/{second}.npy": row for k, row in enumerate(ROWS)}
        return samples(f"{first} {second}", arrays)

    stacks = samples("two stacks", {"a.npy": ROWS * 100, "b.npy": ROWS})
    for folder in pairs("a", "b"), pairs("0_image", "1_mask"), pairs("input_9", "input_10"), stacks:
        large, small = outputs(TWINS, folder, ROWS[:1] * 100, ROWS[:1])
        np.testing.assert_allclose(large, ROWS[:1] @ WEIGHTS * 100, atol=20)
        np.testing.assert_allclose(small, ROWS[:1] @ WEIGHTS, atol=0.2)
    numbered = pairs("0_image", "1_mask")
    prints(f"input 'b' the file {numbered / '0' / '1_mask.npy'}", TWINS, "--calibrate", numbered)
    refuses("inputs 'a' and 'b' have one shape", TWINS, "--calibrate", pairs("image", "mask"))
    refuses("expected a subfolder with a.npy, b.npy", TWINS, "--calibrate", numbered / "0")
    refuses("expected a subfolder with a.npy, b.npy", TWINS, "--calibrate", pairs("b", "c"))
    refuses("named after input 'b'", TWINS, "--calibrate", pairs("0_b", "1_a"))
    refuses("expected as many", TWINS, "--calibrate", samples("uneven", {"a.npy": ROWS, "b.npy": ROWS[:5]}))

    biased = model(f"(float[2, 3] x, float[2] b) => (float[2, 2] y) {LAYER} {{ p = MatMul(x, w) y = Add(p, b) }}")
    unlike = samples("unlike", {"0/features.npy": X, "0/offsets.npy": np.ones(2, np.float32)})
    prints("on 1 samples", biased, "--calibrate", unlike)


def test_memory_does_not_grow_with_the_samples():
    large = np.tile(X, (50_000, 1))
    growth = []
    for count in 4, 40:
        folder = samples(f"{count} samples", {f"{k}.npy": large for k in range(count)})
        report = call(PRODUCT, "--calibrate", folder, "--memory").stdout
        growth.append(int(re.findall(r"peak_growth_kb: (\d+)", report)[0]))
    assert growth[1] < growth[0] + large.nbytes / 1024, growth


if __name__ == "__main__":
    for name, test in list(globals().items()):
        if name.startswith("test_"):
            test()
    print("calibration takes each flag and each form of samples")
