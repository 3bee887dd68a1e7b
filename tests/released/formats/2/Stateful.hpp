// A model, exported by lanewise. Compile Stateful.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

#ifdef Stateful
#error "Stateful is a macro here. Export the model under another name."
#endif

class Stateful {
 public:
  // The shape, the dtype and any quantisation of each input and output.
  // "x"
  static constexpr lanewise::TensorInfo<lanewise::F32> input_0{{1, 4}};
  // "y"
  static constexpr lanewise::TensorInfo<lanewise::F32> output_0{{1, 3}};

  // Reads the weights from "Stateful.weights", and packs them for this processor. It raises any error.
  explicit Stateful(const lanewise::ExportedOptions& options = {});

  // From another path, or from the file's bytes. These return any error.
  static lanewise::Result<Stateful> load(const std::string& path, const lanewise::ExportedOptions& options = {});
  static lanewise::Result<Stateful> load(std::span<const std::byte> file, const lanewise::ExportedOptions& options = {});

  // A copy shares the packed weights. It has its own arena and its own state, which starts as the original's is.
  Stateful(const Stateful&);
  Stateful& operator=(const Stateful&);
  Stateful(Stateful&&) noexcept;
  Stateful& operator=(Stateful&&) noexcept;
  ~Stateful();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
  bool run(std::span<const float> in_0, std::span<float> out_0, const lanewise::Executor& executor = {},
      std::span<std::byte> arena = {});

  // Sets all that the model keeps between runs to 0, as at the start.
  void reset_state();

  // A state's elements, to read or to set between runs. The view is valid until the next run. The states are:
  //   "memory": F32 [1, 3]
  //   "last": F32 [1, 4]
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
  Stateful(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options);

  lanewise::TensorMemory find_state(std::string_view state_name);

  std::unique_ptr<lanewise::Schedule> schedule_;
};
