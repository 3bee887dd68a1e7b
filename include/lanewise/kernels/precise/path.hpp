// The precise path: quantised operators in double precision, for parameters that floats are too coarse for.
//
// A quantised result has at most 16 bits, so a float kernel whose error is relative to its result is always good
// enough. Where terms cancel, the error is relative to the terms instead, and may exceed the step of an output with a
// small scale. So each such operator estimates its float kernel's error when it is planned, and takes its kernel from
// this folder if the error is more than half a step. These kernels are compiled once for all dtypes. Sums, resizes and
// norms use vectors of doubles. The rest, which spend their time in the C library's functions, go an element at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "lanewise/core/plan.hpp"
#include "lanewise/simd/double_lanes.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The relative error of one operation on floats.
inline constexpr double float_rounding = 0x1p-24;

// An error that exceeds any output's step, and so forces the precise path.
inline constexpr double unbounded_error = 1e300;

// How a quantised tensor of 8 or 16 bits stores real values.
class Coding {
 public:
  Coding() = default;
  explicit Coding(const Description& info)
      : scale_(info.affine().scale),
        zero_point_(info.affine().zero_point),
        lowest_(info.type->lowest),
        highest_(info.type->highest) {}

  friend bool operator==(const Coding&, const Coding&) = default;

  double scale() const { return scale_; }

  // The greatest magnitude of a real value.
  double reach() const { return scale_ * std::max(zero_point_ - lowest_, highest_ - zero_point_); }

  // Whether every real value is exactly a float, as it is if the scale is a power of two.
  bool exact_in_floats() const { return std::bit_cast<std::uint64_t>(scale_) << 12 == 0; }

  // Whether the scale is moderate enough that a product or a quotient of two real values, each from a tensor that
  // passes this test, stays well inside the range of floats.
  bool moderate() const { return scale_ >= 0x1p-50 && scale_ <= 0x1p45; }

  // Element i's real value divided by the scale, which is a whole number.
  double steps(const void* data, std::size_t i) const {
    const int bits = bytes() ? static_cast<const std::uint8_t*>(data)[i] : static_cast<const std::uint16_t*>(data)[i];
    return (bits > highest_ ? bits + 2 * lowest_ : bits) - zero_point_;
  }

  // Element i's real value, which a double holds exactly.
  double real(const void* data, std::size_t i) const { return steps(data, i) * scale_; }

  // Rounds and saturates. NaN is stored as real 0, and is detected by its bits, as -ffast-math assumes there is none.
  void store(void* data, std::size_t i, double real) const {
    const bool nan = std::bit_cast<std::uint64_t>(real) << 1 > std::uint64_t{0x7ff} << 53;
    const double position = std::clamp<double>((nan ? 0 : real / scale_) + zero_point_, lowest_, highest_);
    const auto stored = static_cast<int>(std::rint(position));
    if (bytes()) static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(stored);
    else static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(stored);
  }

  // `steps` of up to a vector of elements, from element i on and before `end`. The unused lanes are 0.
  template <class Arch>
  LANEWISE_NOINLINE DoubleLanes<Arch> load_steps(const void* data, std::size_t i, std::size_t end) const {
    using I = Ints<Arch>;
    const auto load_lanes = [&](auto count) LANEWISE_INLINE_LAMBDA {
      // Bytes are loaded as unsigned and 16 bits as signed, and then wrapped into the dtype's range.
      const I bits = bytes() ? load_ints<Arch>(static_cast<const std::uint8_t*>(data) + i, count)
                             : load_ints<Arch>(static_cast<const std::int16_t*>(data) + i, count);
      return fill_unused(((bits - I(lowest_)) & I(highest_ - lowest_)) + I(lowest_ - zero_point_), count, I(0));
    };
    return DoubleLanes<Arch>::of(end - i >= I::size ? load_lanes(Full{}) : load_lanes(end - i));
  }

  // As the scalar `store`, for up to a vector of elements from element i on and before `end`. Nothing cancels after the
  // division by the scale, so floats are precise enough for the final rounding.
  template <class Arch>
  LANEWISE_NOINLINE void store(void* data, std::size_t i, std::size_t end, const DoubleLanes<Arch>& reals) const {
    using I = Ints<Arch>;
    const auto position = (reals * (1 / scale_)).clamped(lowest_ - zero_point_, highest_ - zero_point_);
    const I stored = round_nearest(nan_to(position.rounded(), Floats<Arch>(0.0F))) + I(zero_point_);
    const auto store_lanes = [&](auto count) LANEWISE_INLINE_LAMBDA {
      if (bytes()) store_ints(static_cast<std::uint8_t*>(data) + i, stored & I(0xff), count);
      else store_ints(static_cast<std::int16_t*>(data) + i, ((stored + I(0x8000)) & I(0xffff)) - I(0x8000), count);
    };
    if (end - i >= I::size) store_lanes(Full{});
    else store_lanes(end - i);
  }

 private:
  bool bytes() const { return highest_ <= 255; }

  double scale_ = 1;
  int zero_point_ = 0, lowest_ = 0, highest_ = 0;
};

// The test by which every operator chooses between its float kernel and the precise path. `error` is how far the float
// kernel's real result may be from the exact result.
inline bool floats_suffice(const Coding& input, const Coding& output, double error) {
  return input.moderate() && output.moderate() && error <= output.scale() / 2;
}

// The input and the output of one run.
struct PreciseTensors {
  double steps(std::size_t i) const { return input.steps(source, i); }
  double real(std::size_t i) const { return input.real(source, i); }
  void store(std::size_t i, double value) const { output.store(target, i, value); }

  template <class Arch>
  DoubleLanes<Arch> load_steps(std::size_t i, std::size_t end) const {
    return input.load_steps<Arch>(source, i, end);
  }
  template <class Arch>
  void store(std::size_t i, std::size_t end, const DoubleLanes<Arch>& values) const {
    output.store(target, i, end, values);
  }

  Coding input, output;
  const void* source;
  void* target;
};

// The part of a plan that holds its precise kernel, if it needs one. Unless the lanes are quantised it never does, and
// the kernel is not compiled. A kernel has:
//
//   static double float_error(tensors, arguments...)   the error of the operator's float kernel, as a real value
//   Kernel(tensors, arguments...)
//   Work work()
//   void run(precise_tensors, units, scratch)          where `scratch` points to doubles
template <class Lanes, class Kernel>
class PrecisePath {
 public:
  PrecisePath() = default;

  template <class... Arguments>
  explicit PrecisePath([[maybe_unused]] const Signature& tensors, [[maybe_unused]] const Arguments&... arguments) {
    if constexpr (QuantisedLanes<Lanes>) {
      input_ = Coding(tensors.inputs[0]);
      output_ = Coding(tensors.outputs[0]);
      if (!floats_suffice(input_, output_, Kernel::float_error(tensors, arguments...)))
        kernel_.emplace(tensors, arguments...);
    }
  }

  // For a plan whose pack stage has already chosen the path.
  PrecisePath(const Signature& tensors, Kernel kernel)
      : input_(tensors.inputs[0]), output_(tensors.outputs[0]), kernel_(std::move(kernel)) {}

  bool taken() const { return QuantisedLanes<Lanes> && kernel_.has_value(); }

  // Null unless the path is taken.
  const Kernel* kernel() const { return taken() ? &*kernel_ : nullptr; }

  // The kernel's work if the path is taken, and otherwise the float kernel's.
  Work work_or(const Work& floats) const {
    if constexpr (QuantisedLanes<Lanes>) {
      if (kernel_) return kernel_->work();
    }
    return floats;
  }

  // The kernel's `run` is given any further arguments too.
  template <class... More>
  void run([[maybe_unused]] const char* name, [[maybe_unused]] const void* source, [[maybe_unused]] void* target,
           [[maybe_unused]] const Context& context, [[maybe_unused]] const More&... more) const {
    if constexpr (QuantisedLanes<Lanes>) {
      if (!kernel_) return;
      const Kernel& kernel = *kernel_;
      share_out(name, kernel.work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
        kernel.run({input_, output_, source, target}, {first, last}, reinterpret_cast<double*>(scratch), more...);
      });
    }
  }

  void run(const char* name, const Buffers& buffers, const Context& context) const {
    run(name, buffers.inputs[0], buffers.outputs[0], context);
  }

 private:
  Coding input_, output_;
  std::optional<Kernel> kernel_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
