"""A Conan recipe that stands in for a public package, with headers that are already on this machine."""

import os
import shutil
from pathlib import Path

from conan import ConanFile


class StandIn(ConanFile):
    package_type = "header-library"
    options = {"xsimd": [True, False]}  # As xtensor's has.
    default_options = {"xsimd": False}

    def package(self) -> None:
        prefix = os.environ["XTENSOR_PREFIX" if self.name == "xtensor" else "STAND_IN_PREFIX"]
        for folder in ("xtensor", "xtl") if self.name == "xtensor" else (self.name,):
            shutil.copytree(Path(prefix) / "include" / folder, Path(self.package_folder) / "include" / folder)
