// The version. Meson, CMake, Conan and vcpkg all read it from here.
#pragma once

#define LANEWISE_VERSION_MAJOR 0
#define LANEWISE_VERSION_MINOR 2
#define LANEWISE_VERSION_PATCH 0

/// One number to compare in `#if`: version 1.2.3 is 10203.
#define LANEWISE_VERSION (LANEWISE_VERSION_MAJOR * 10000 + LANEWISE_VERSION_MINOR * 100 + LANEWISE_VERSION_PATCH)
