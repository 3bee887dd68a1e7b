// A model, exported by lanewise. Compile Measured.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

#ifdef Measured
#error "Measured is a macro here. Export the model under another name."
#endif

class Measured {
 public:
  // The shape, the dtype and any quantisation of each input and output. A shape that varies is at its largest.
  // "x": [rows, columns]
  static constexpr lanewise::TensorInfo<lanewise::F32> input_0{{2, 4}};
  // "offsets": [width]
  static constexpr lanewise::TensorInfo<lanewise::F32> input_1{{3}};
  // "limit"
  static constexpr lanewise::TensorInfo<lanewise::F32> input_2{lanewise::Shape{}};
  // "moved": [rows, 1..4]
  static constexpr lanewise::TensorInfo<lanewise::F32> output_0{{2, 4}};
  // "ramp": [0..6]
  static constexpr lanewise::TensorInfo<lanewise::F32> output_1{{6}};
  // "noise": [0..6]
  static constexpr lanewise::TensorInfo<lanewise::F32> output_2{{6}};

  // What each run may choose. An extent that the sizes of the inputs settle may be left out.
  struct Extents {
    std::optional<std::size_t> rows{};  // 1 to 2
    std::optional<std::size_t> columns{};  // 1 to 4
    std::optional<std::size_t> width{};  // 1 to 3
  };

  // Packs the weights for this processor.
  explicit Measured(const lanewise::ExportedOptions& options = {});

  // A copy shares the packed weights. It has its own arena and its own state, which starts as the original's is.
  Measured(const Measured&);
  Measured& operator=(const Measured&);
  Measured(Measured&&) noexcept;
  Measured& operator=(Measured&&) noexcept;
  ~Measured();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
  // An output whose shape varies is written at the start of its buffer, which may be larger.
  bool run(std::span<const float> x, std::span<const float> offsets, std::span<const float> limit,
      std::span<float> moved, std::span<float> ramp, std::span<float> noise, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});
  bool run(const Extents& extents, std::span<const float> x, std::span<const float> offsets,
      std::span<const float> limit, std::span<float> moved, std::span<float> ramp, std::span<float> noise,
      const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});

  // If a run's extents do not suit the model or the buffers, the outputs and the state are untouched. `run` raises that
  // error, and this returns it. An index out of range is returned as an error too, but that run is carried through.
  lanewise::Status try_run(std::span<const float> x, std::span<const float> offsets, std::span<const float> limit,
      std::span<float> moved, std::span<float> ramp, std::span<float> noise, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});
  lanewise::Status try_run(const Extents& extents, std::span<const float> x, std::span<const float> offsets,
      std::span<const float> limit, std::span<float> moved, std::span<float> ramp, std::span<float> noise,
      const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});

  // An output's shape in the last run that succeeded.
  const lanewise::Shape& output_shape(std::size_t output_index) const;

  // Puts all that the model keeps between runs back as it was at the start.
  void reset_state();

  // Starts the random numbers afresh from this seed. `reset_state` goes back to the seed of the export.
  void seed(std::uint64_t seed_value);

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

// The states of Measured:
//   "level": F32 [1]
//   "lanewise/random": I64 [2], the seed and the number of runs since it was set
