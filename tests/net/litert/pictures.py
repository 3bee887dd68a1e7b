#!/usr/bin/env python3
"""Gives detect one picture and one list of labels in every form that people have them."""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from model import Model
from PIL import Image


def brightness_detector():
    """Class k scores the brightness of quarter k of the picture, so the best class says which is lit."""
    m = Model("quarters")
    image, grey, scores = m.input([1, 2, 2, 3]), m.ranged(), m.ranged()
    m.op("MEAN", [image, m.integers([3])], [grey], "Reducer")
    m.op("RESHAPE", [grey, m.integers([1, 1, 4])], [scores])
    options = {"max_detections": 1, "max_classes_per_detection": 1, "num_classes": 4, "nms_iou_threshold": 0.5}
    options |= {f"{axis}_scale": 1.0 for axis in "yxhw"}
    inputs = [m.constant([1, 1, 4], 0, 0), scores, m.constant([1, 4], 0.5, 0.5)]
    return m.last("TFLite_Detection_PostProcess", inputs, [m.ranged() for _ in "abcd"], "", **options).serialise()


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


def pictures(folder):
    """Each shows a top right quarter at 0.8 of white, which is 0.6 to the model."""
    pixels = np.zeros((64, 96), np.uint8)
    pixels[:32, 48:] = 204
    grey = Image.fromarray(pixels)
    forms = {f"{mode}.png": grey.convert(mode) for mode in ("L", "LA", "P", "RGB", "RGBA")}
    forms |= {f"{mode}.jpg": grey.convert(mode) for mode in ("L", "RGB", "CMYK")}
    forms["16.png"] = Image.fromarray(pixels.astype(np.uint16) * 257)
    forms["tiny.png"] = grey.resize((2, 2), Image.Resampling.BOX)
    forms["veiled.png"] = Image.merge("LA", [Image.new("L", grey.size), Image.fromarray(255 - pixels)])
    for name, image in forms.items():
        image.save(folder / name, quality=100)
        yield folder / name
    turns = Image.Transpose
    undo = [turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE, turns.ROTATE_90]
    for orientation, turn in enumerate([*undo, turns.TRANSVERSE, turns.ROTATE_270], 2):
        for form, options in (("JPEG", {"quality": 100, "progressive": True}), ("PNG", {})):
            grey.transpose(turn).save(folder / "turned.png", form, exif=exif_of(orientation), **options)
            yield folder / "turned.png"
    for orientation in (0, 1, 9):  # Only 2 to 8 turn a picture.
        grey.save(folder / "upright[1].jpg", quality=100, exif=exif_of(orientation))
        yield folder / "upright[1].jpg"


def bad_pictures(folder):
    """The bytes of each, and words of its message."""
    noise = Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 96, 3), np.uint8))
    for name, options in (("whole.png", {}), ("whole.jpg", {"progressive": True}), ("whole.jpg", {})):
        noise.save(folder / name, **options)
        data = (folder / name).read_bytes()
        for size in (60, len(data) // 2, len(data) - 100):
            yield data[:size], "damaged or cut short"
    yield data[: len(data) // 2] + b"\xff\xd9", "damaged or cut short"
    at = data.index(b"\xff\xc0") + 5
    yield data[:at] + struct.pack(">HH", 12000, 12000) + data[at + 4 :], "12000 by 12000 pixels; the limit is"
    yield data[:at] + struct.pack(">HH", 9000, 9000) + data[at + 4 :], "damaged or cut short"
    yield b"", "not a JPEG or a PNG"
    yield b"GIF89a", "not a JPEG or a PNG"


# Each names class 1 of 4 "lit".
GOOD_LABELS = [
    *(end.join(["a", "lit", "c", "d", ""]) for end in ("\n", "\r\n", "\r", "\n\n", "\r\r\n", " \t\n", ",,\n")),
    *(f"{first}\na\nlit\nc\nd" for first in ("???", "background", "__background__", "Background", "")),
    "\ufeff???\r\na\r\nlit\r\nc\r\nd\r\n\r\n",
    '"a"\n"lit"\n"c"\n"d"',
    "a\nlit\n\nd",
    "???\n\nlit\nc\nd",
    "7 up\nlit\nc\nd",
    *(f"0{gap}a\n1{gap}lit\n3{gap}d" for gap in (" ", "  ", "\t", ",", ";", ": ", ". ")),
    '"0","a"\n"1","lit"\n"3","d"',
    "3 d\n1 lit\n0 a",
    "1 a\n2 lit\n4 d",
    "0 background\n1 a\n2 lit\n4 d",
]

BAD_LABELS = {
    "\n \n": "holds no labels",
    "a\nlit\nc": "has 3 labels; the model has 4 classes",
    "name\na\nlit\nc\nd": "has 5 labels",
    "background\na\nlit\nc": "may be the background or class 0",
    "0 ???\n1 a\n3 c": "may be the background or class 0",
    "1 a\n2 b\n3 c": "run from 1 to 3",
    "0 a\n4 e": "run from 0 to 4",
    "0 a\n0 b\n3 d": "two lines have the number 0",
    "0 a\n1 b\nc\n3 d": "the line 'c' is not a number and a name",
    "a\0\n\0": "not UTF-8 text",
}


def main(folder):
    model, labels, drawn = folder / "model.tflite", folder / "labels.txt", folder / "drawn.png"
    model.write_bytes(brightness_detector())

    def detect(picture, *flags):
        command = [sys.argv[1], model, picture, "--labels", labels, *flags]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return result.returncode, " ".join((result.stdout + result.stderr).split())

    def refuses(words, *arguments):
        code, message = detect(*arguments)
        assert code == 1 and words in message, (words, message)

    plain, bad = folder / "L.png", folder / "bad.jpg"
    labels.write_text("a\n<100%s> lit\nc\nd\n")
    for picture in pictures(folder):
        code, message = detect(picture, "--output", drawn)
        assert code == 0 and message.startswith("<100%s> lit score 0.60"), (picture, message)
        assert Image.open(drawn).size in ((96, 64), (2, 2)) and Image.open(drawn).getexif().get(0x112, 1) == 1
    assert (255, 220, 0) in [colour for _, colour in Image.open(drawn).getcolors(96 * 64)]
    for data, words in bad_pictures(folder):
        bad.write_bytes(data)
        refuses(words, bad)

    refuses("cannot write", plain, "--output", folder / "absent" / "drawn.png")
    refuses("image: File does not exist", folder / "absent")
    refuses("--threshold: Value 0,5 is not a number", plain, "--threshold", "0,5")
    refuses("--threshold: its value is missing", plain, "--threshold")
    refuses("--labels: given twice", plain, "--labels", labels)
    refuses("not expected: --colour", plain, "--colour")
    refuses("not expected: more", plain, "more")
    assert detect(plain, "--threshold=0.7") == (0, "nothing scores 0.7 or more")
    assert "--threshold SCORE" in detect(plain, "-h")[1]

    for data in [*(text.encode() for text in GOOD_LABELS), "a\r\nlit\r\nc\r\nd".encode("utf-16")]:
        labels.write_bytes(data)
        assert detect(plain)[1].startswith("lit score"), (data, detect(plain))
    labels.write_text("0 a\n3 d")
    assert detect(plain)[1].startswith("class 1 score")
    for text, words in BAD_LABELS.items():
        labels.write_bytes(text.encode())
        refuses(words, plain)
    print("detect reads every form")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
