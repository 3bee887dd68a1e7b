// A model, exported by lanewise. Compile Streamed.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

#ifdef Streamed
#error "Streamed is a macro here. Export the model under another name."
#endif

class Streamed {
 public:
  // The shape, the dtype and any quantisation of each input and output. A shape that varies is at its largest.
  // "dry": [1, 1, block]
  static constexpr lanewise::TensorInfo<lanewise::F32> input_0{{1, 1, 8}};
  // "wet": [1, 1, 1..4]
  static constexpr lanewise::TensorInfo<lanewise::F32> output_0{{1, 1, 4}};

  // What each run may choose. An extent that the sizes of the inputs settle may be left out.
  struct Extents {
    std::optional<std::size_t> block{};  // 2 to 8, a multiple of 2
  };

  // Packs the weights for this processor.
  explicit Streamed(const lanewise::ExportedOptions& options = {});

  // A copy shares the packed weights. It has its own arena and its own state, which starts as the original's is.
  Streamed(const Streamed&);
  Streamed& operator=(const Streamed&);
  Streamed(Streamed&&) noexcept;
  Streamed& operator=(Streamed&&) noexcept;
  ~Streamed();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
  // An output whose shape varies is written at the start of its buffer, which may be larger.
  bool run(std::span<const float> dry, std::span<float> wet, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});
  bool run(const Extents& extents, std::span<const float> dry, std::span<float> wet,
      const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});

  // If a run's extents do not suit the model or the buffers, the outputs and the state are untouched. `run` raises that
  // error, and this returns it. An index out of range is returned as an error too, but that run is carried through.
  lanewise::Status try_run(std::span<const float> dry, std::span<float> wet, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});
  lanewise::Status try_run(const Extents& extents, std::span<const float> dry, std::span<float> wet,
      const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});

  // An output's shape in the last run that succeeded.
  const lanewise::Shape& output_shape(std::size_t output_index) const;

  // Puts all that the model keeps between runs back as it was at the start.
  void reset_state();

  // A state's elements, to read or to set between runs. The view is valid until the next run. Their names are below.
  template <lanewise::DataType StateDtype = lanewise::F32, lanewise::Layout StateLayout = lanewise::Plain>
  lanewise::View<StateDtype, StateLayout> state(std::string_view state_name) {
    return find_state(state_name).as<StateDtype, StateLayout>("state");
  }

  // A copy of every state, by name. Restoring one allocates nothing, and sets the states that it names.
  lanewise::SavedState save_state() const;
  void restore_state(const lanewise::SavedState& saved_state);

  // The bytes that `run` needs if you give it an arena.
  std::size_t arena_size() const;

 private:
  lanewise::TensorMemory find_state(std::string_view state_name);

  std::unique_ptr<lanewise::Schedule> schedule_;
};

// The states of Streamed:
//   "wet#3/history": F32 [1, 2, 1]
//   "wet#3/position": I64 [1]
