// The TFLite reader instantiates every operator, so a program compiles it in one source file and calls it from the
// rest.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "lanewise/net/net.hpp"

lanewise::Result<lanewise::Network> read_model(const std::filesystem::path& path);
lanewise::Result<lanewise::Network> read_model(std::span<const std::byte> bytes,
                                               const lanewise::SizeLimits& limits = {});
