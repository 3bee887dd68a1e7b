"""The Conan 2 recipe. It packages the checkout that holds it."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Lanewise(ConanFile):
    name = "lanewise"
    description = "Header-only C++20 neural-network operators"
    license = "MIT"
    topics = ("neural-network", "inference", "simd", "header-only")
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"tflite": [True, False], "exporter": [True, False]}
    default_options = {"tflite": False, "exporter": False, "xtensor/*:xsimd": False}  # Its xsimd would clash with ours.
    options_description = {
        "tflite": "Bring FlatBuffers, for the reader of TFLite models",
        "exporter": "Bring FlatBuffers and xtensor, so that lanewise_add_model can build export_model",
    }
    no_copy_source = True

    @property
    def _checkout(self) -> Path:
        return Path(self.recipe_folder).parent.parent

    def _wants(self, option: str) -> bool:
        return bool(self.options.get_safe(option))  # type: ignore[attr-defined]  # Conan replaces the dictionary.

    def set_version(self) -> None:
        header = (self._checkout / "include/lanewise/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define LANEWISE_VERSION_[A-Z]+ (\d+)", header))

    def export_sources(self) -> None:
        for pattern in ("include/*", "tools/*", "packaging/lanewise-models.cmake", "LICENSE"):
            copy(self, pattern, str(self._checkout), self.export_sources_folder)

    def requirements(self) -> None:
        self.requires("xsimd/[>=14.1 <15]")
        if self._wants("tflite") or self._wants("exporter"):
            self.requires("flatbuffers/[>=24]")
        if self._wants("exporter"):
            self.requires("xtensor/[>=0.26]")

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, str(Path(self.package_folder) / "licenses"))
        source, share = Path(self.source_folder), Path(self.package_folder) / "share/lanewise"
        copy(self, "lanewise-models.cmake", str(source / "packaging"), str(share))
        copy(self, "*", str(source / "tools"), str(share / "exporter"))

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        self.cpp_info.set_property("cmake_build_modules", ["share/lanewise/lanewise-models.cmake"])
        if self._wants("tflite"):
            self.cpp_info.set_property("cmake_target_aliases", ["lanewise::tflite"])
