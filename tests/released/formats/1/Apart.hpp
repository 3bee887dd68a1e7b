// A model, exported by lanewise. Compile Apart.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

class Apart {
 public:
  // The shape, the dtype and any quantisation of each input and output.
  // "image"
  static constexpr lanewise::TensorInfo<lanewise::F32> input_0{{1, 2, 4, 4}};
  // "scores"
  static constexpr lanewise::TensorInfo<lanewise::F32> output_0{{1, 3}};

  // Reads the weights from "Apart.weights", and packs them for this processor. It raises any error.
  explicit Apart(const lanewise::ExportedOptions& options = {});

  // From another path, or from the file's bytes. These return any error.
  static lanewise::Result<Apart> load(const std::string& path, const lanewise::ExportedOptions& options = {});
  static lanewise::Result<Apart> load(std::span<const std::byte> file, const lanewise::ExportedOptions& options = {});

  Apart(Apart&&) noexcept;
  Apart& operator=(Apart&&) noexcept;
  ~Apart();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
  bool run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});

  // Sets all that the model keeps between runs to 0, as at the start.
  void reset_state();

  // The bytes that `run` needs if you give it an arena.
  std::size_t arena_size() const;

 private:
  Apart(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options);

  std::unique_ptr<lanewise::Schedule> schedule_;
};
