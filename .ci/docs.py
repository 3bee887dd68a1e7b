"""Checks the Markdown files: each local link has a target, and each C++ block compiles.

A block with a `main` is a complete program, which is also run. The other blocks of a page continue one function.
A block that includes an exported model, in quotes, is left to .ci/guides. Arguments are added to the compiler's.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PRELUDE = """
#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
"""


def headings(page: Path) -> set[str]:
    """As they are spelt in links."""
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page: Path) -> list[str]:
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    problems = []
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        if not target.exists():
            problems.append(f"{page}: no such file: {name}")
        elif heading and heading not in headings(target):
            problems.append(f"{page}: no such heading: {name}#{heading}")
    return problems


def as_function(fragments: list[str]) -> str:
    """Each fragment sees the names of those before it, and may reuse them."""
    text = "".join("{\n" + fragment for fragment in fragments) + "}" * len(fragments)
    include = re.compile(r"^#include .*$", re.MULTILINE)
    return PRELUDE + "\n".join(include.findall(text)) + "\nvoid page() " + include.sub("", text)


def compile_blocks(page: Path, flags: list[str]) -> None:
    blocks = re.findall(r"^```cpp\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    blocks = [block for block in blocks if '#include "' not in block]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-Iinclude", *flags, "-x", "c++", "-"]
    for program in (block for block in blocks if "int main(" in block):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*command, "-o", f"{folder}/program"], input=program, text=True, check=True)
            subprocess.run([f"{folder}/program"], check=True)
    if fragments := [block for block in blocks if "int main(" not in block]:
        subprocess.run([*command, "-fsyntax-only"], input=as_function(fragments), text=True, check=True)


def main() -> None:
    pages = [Path(name) for name in subprocess.check_output(["git", "ls-files", "*.md"], text=True).splitlines()]
    if problems := [problem for page in pages for problem in broken_links(page)]:
        sys.exit("\n".join(problems))
    for page in pages:
        print(page, flush=True)
        compile_blocks(page, sys.argv[1:])


if __name__ == "__main__":
    main()
