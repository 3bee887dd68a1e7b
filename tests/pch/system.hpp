// Precompiled for the checks that parse many files. It holds nothing of lanewise but the choice of instruction set.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <random>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "lanewise/simd/isa.hpp"
