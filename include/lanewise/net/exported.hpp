// What the header of an exported model needs. It includes no kernel, and no xsimd.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/qsymm16.hpp"
#include "lanewise/core/view.hpp"
#include "lanewise/net/result.hpp"

namespace lanewise {

struct ExportedOptions {
  std::size_t threads = 1;  ///< The most that one run's executor will have.
  bool own_arena = true;    ///< Without one, each run must be given `arena_size()` bytes.
};

class Schedule;     // In net/schedule.hpp.
class WeightsFile;  // In net/weights_file.hpp.

}  // namespace lanewise
