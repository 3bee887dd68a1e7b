"""Estimates the AArch64 matrix and depthwise inner loops with llvm-mca. Arguments are added to the compiler's.

The share is the time of a loop's multiply-adds alone over that of the whole loop, and is followed by the products in a
cycle. A spill is a vector on the stack.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

NEWER_CPUS = ["neoverse-v1", "neoverse-n2", "neoverse-v2"]
CPUS = {
    "armv8-a": ["neoverse-n1", *NEWER_CPUS],
    "armv8.2-a+dotprod": ["neoverse-n1", *NEWER_CPUS],
    "armv8.2-a+dotprod+i8mm": NEWER_CPUS,
}
MULTIPLY = re.compile(r"\s*(fmla|sdot|smmla|smlal2?)\s")
PRODUCTS = {"fmla": 4, "smlal": 4, "smlal2": 4, "sdot": 16, "smmla": 32}
KERNELS = re.compile(r"multiply_tiles<[56]ul, 4ul, [\w ]+|(convolve_blocks|sweep_rows)<[^(]*(, \dul)+, [\w ]+")


def inner_loops(assembly: str) -> Iterator[tuple[str, list[str]]]:
    """Each kernel's loop with no label inside it and the most multiply-adds."""
    for function in assembly.split("\t.type\t"):
        kernel = KERNELS.search(function.partition("\n")[0])
        loops = re.findall(r"^(\.L\d+):\n((?:[\t#/].*\n)*?)\t\S+\t\1$", function, re.M)
        if kernel and loops:
            lines = max((loop.splitlines() for _, loop in loops), key=lambda loop: len(multiplies(loop)))
            yield re.sub(r"<.*>, ", "<", kernel[0]).replace("ul,", ",") + ">", lines


def multiplies(lines: list[str]) -> list[str]:
    return [line for line in lines if MULTIPLY.match(line)]


def cycles(lines: list[str], cpu: str) -> float:
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=200"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 200


def main() -> None:
    source = Path(__file__).with_name("kernels.cpp")
    for arch, cpus in CPUS.items():
        command = ["aarch64-linux-gnu-g++", "-std=c++20", "-O2", f"-march={arch}", "-Wno-psabi", "-Iinclude"]
        assembly = subprocess.check_output([*command, *sys.argv[1:], "-S", "-o-", str(source)])
        for name, lines in inner_loops(subprocess.check_output(["c++filt"], input=assembly).decode()):
            spills = sum(bool(re.search(r"\b[qd]\d+, \[sp", line)) for line in lines)
            products = sum(PRODUCTS[line.split()[0]] for line in multiplies(lines))
            times = {cpu: cycles(lines, cpu) for cpu in cpus}
            shares = [
                f"{cpu} {cycles(multiplies(lines), cpu) / time:.0%} {products / time:.0f}"
                for cpu, time in times.items()
            ]
            print(f"{arch:23} {name:52} {spills} spills  {'  '.join(shares)}")


if __name__ == "__main__":
    main()
