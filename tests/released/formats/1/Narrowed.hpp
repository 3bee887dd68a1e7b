// A model, exported by lanewise. Compile Narrowed.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

class Narrowed {
 public:
  // The shape, the dtype and any quantisation of each input and output.
  // "x"
  static constexpr lanewise::TensorInfo<lanewise::F32> input_0{{1, 3, 4, 4}};
  // "y"
  static constexpr lanewise::TensorInfo<lanewise::F32> output_0{{1, 3}};

  // Packs the weights for this processor.
  explicit Narrowed(const lanewise::ExportedOptions& options = {});

  Narrowed(Narrowed&&) noexcept;
  Narrowed& operator=(Narrowed&&) noexcept;
  ~Narrowed();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
  bool run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});

  // Sets all that the model keeps between runs to 0, as at the start.
  void reset_state();

  // The bytes that `run` needs if you give it an arena.
  std::size_t arena_size() const;

 private:
  std::unique_ptr<lanewise::Schedule> schedule_;
};
