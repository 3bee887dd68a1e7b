// Compiles one part of the registry. Include it in one source file.
#pragma once

#include "lanewise/catalogue/parts.hpp"

template void lanewise::detail::register_part<lanewise::detail::Part::byte_layers>(lanewise::Registry&);
