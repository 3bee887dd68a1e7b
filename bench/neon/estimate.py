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
ITERATIONS = 200
PRODUCTS = {"fmla": 4, "smlal": 4, "smlal2": 4, "sdot": 16, "smmla": 32}
KERNELS = re.compile(r"multiply_tiles<[56]ul, 4ul, [\w ]+|(convolve_blocks|sweep_rows)<[^(]*(, \dul)+, [\w ]+")


def straight_loops(function: str) -> Iterator[list[str]]:
    """The loops with no label inside them."""
    for _, loop in re.findall(r"^(\.L\d+):\n((?:[\t#/].*\n)*?)\t\S+\t\1$", function, re.M):
        yield loop.splitlines()


def ways_round(function: str) -> Iterator[list[str]]:
    """Each way round a loop that has branches inside it, as its instructions without those branches."""
    lines = function.splitlines()
    labels = {line[:-1]: at for at, line in enumerate(lines) if re.fullmatch(r"\.L\d+:", line)}

    def follow(start: int, at: int, seen: set[int], taken: list[str]) -> Iterator[list[str]]:
        while at < len(lines) and at not in seen and lines[at] != "\tret":
            seen, words = seen | {at}, lines[at].split()
            if words and words[-1] in labels:
                yield from follow(start, labels[words[-1]], seen, taken)
                if words[0] == "b":
                    return
            elif re.match(r"\t[a-z]", lines[at]):
                taken = [*taken, lines[at]]
            at += 1
        if at == start:
            yield taken

    for start in labels.values():
        yield from follow(start, start, set(), [])


def inner_loops(assembly: str) -> Iterator[tuple[str, list[str]]]:
    """Each kernel's loop with the most multiply-adds. A sweep's is its way through the middle of a row."""
    for function in assembly.split("\t.type\t"):
        if not (kernel := KERNELS.search(function.partition("\n")[0])):
            continue
        loops = list(ways_round(function) if kernel[1] == "sweep_rows" else straight_loops(function))
        if loops:
            lines = max(loops, key=lambda loop: (len(multiplies(loop)), sum("\tst" in line for line in loop)))
            yield re.sub(r"<.*>, ", "<", kernel[0]).replace("ul,", ",") + ">", lines


def multiplies(lines: list[str]) -> list[str]:
    return [line for line in lines if MULTIPLY.match(line)]


def estimate(lines: list[str], cpu: str, field: str) -> float:
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return float(re.findall(rf"{field}: +(\S+)", report)[0])


def rates(lines: list[str], cpu: str) -> str:
    cycles = estimate(lines, cpu, "Total Cycles") / ITERATIONS
    products = sum(PRODUCTS[line.split()[0]] for line in multiplies(lines))
    return f"{cpu} {estimate(multiplies(lines), cpu, 'Block RThroughput') / cycles:.0%} {products / cycles:.0f}"


def main() -> None:
    source = Path(__file__).with_name("kernels.cpp")
    for arch, cpus in CPUS.items():
        command = ["aarch64-linux-gnu-g++", "-std=c++20", "-O2", f"-march={arch}", "-Wno-psabi", "-Iinclude"]
        assembly = subprocess.check_output([*command, *sys.argv[1:], "-S", "-o-", str(source)])
        loops = list(inner_loops(subprocess.check_output(["c++filt"], input=assembly).decode()))
        if not loops:
            raise SystemExit(f"no inner loop was found for {arch}")
        for name, lines in loops:
            spills = sum(bool(re.search(r"\b[qd]\d+, \[sp", line)) for line in lines)
            shares = [rates(lines, cpu) for cpu in cpus]
            print(f"{arch:23} {name:52} {spills} spills  {'  '.join(shares)}")


if __name__ == "__main__":
    main()
