// The part of a plan that maps each element of its input to one of its output.
#pragma once

#include <cstddef>

#include "lanewise/core/plan.hpp"
#include "lanewise/simd/isa.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

class MapPlan {
 public:
  // Converts the elements in `part` of the input to the same elements of the output.
  using Kernel = void (*)(const Buffers&, Interval part);

  MapPlan(const char* name, const Signature& tensors, Kernel kernel)
      : name_(name), chunks_{tensors.inputs[0].shape.elements()}, kernel_(kernel) {}

  void run(const Buffers& buffers, const Context& context) const {
    share_out(name_, chunks_.work(1), context, [&](std::size_t first, std::size_t last, std::byte*) {
      kernel_(buffers, chunks_.elements(first, last));
    });
  }

 private:
  const char* name_;
  Chunks chunks_;
  Kernel kernel_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
