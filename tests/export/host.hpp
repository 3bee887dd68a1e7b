// Runs any exported model on the files of a folder, in each way that its class offers. It counts calls of operator new,
// so only one file of a program may include it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/core/executor.hpp"

namespace host {

inline std::size_t allocations = 0;

inline void require(bool condition, const std::string& folder, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "%s: %s\n", folder.c_str(), otherwise);
  std::exit(1);
}

// It runs the shares one after another, last first.
struct Pool {
  static std::size_t threads() { return 3; }
  static void parallel_for(std::size_t count, lanewise::Task task) {
    while (count-- > 0) task(count);
  }
};

using Buffers = std::vector<std::vector<char>>;

// Calls `run` with a buffer for each of its spans but the arena.
template <class Model, class... Parameters>
void run_on(Model& model, bool (Model::*run)(Parameters...), Buffers& buffers, const lanewise::Executor& executor,
            std::span<std::byte> arena) {
  const auto as = []<class T>(std::span<T>*, std::vector<char>& bytes) {
    return std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T));
  };
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    (model.*run)(as(static_cast<std::tuple_element_t<K, std::tuple<Parameters...>>*>(nullptr), buffers[K])..., executor,
                 arena);
  }(std::make_index_sequence<sizeof...(Parameters) - 2>());
}

// The folder has buffer_K for each input and output. It gets result_K for each, and a median time is printed if asked
// for.
template <class Model>
void check(const std::string& folder, int repeats) {
  Buffers buffers;
  for (std::ifstream file; file.open(folder + "/buffer_" + std::to_string(buffers.size()), std::ios::binary), file;
       file.close())
    buffers.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  Buffers again = buffers, shared = buffers;
  Model model;
  const std::size_t before = allocations;
  run_on(model, &Model::run, buffers, {}, {});
  model.reset_state();
  run_on(model, &Model::run, again, {}, {});
  require(allocations == before, folder, "it allocates");
  require(again == buffers, folder, "it gives other bits after reset_state");
  for (std::size_t k = 0; k < buffers.size(); ++k)
    std::ofstream(folder + "/result_" + std::to_string(k), std::ios::binary)
        .write(buffers[k].data(), std::ssize(buffers[k]));

  // A copy outlives the object that it was made from.
  Buffers copied = shared;
  Model copy = [] {
    const Model original;
    return Model(original);
  }();
  run_on(copy, &Model::run, copied, {}, {});
  require(copied == buffers, folder, "a copy gives other bits");

  std::vector<double> times;
  for (int i = 0; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run_on(model, &Model::run, again, {}, {});
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  if (repeats > 0) std::printf("median_ms: %.6f\n", times[times.size() / 2]);

  const Pool pool;
  Model guest({.threads = Pool::threads(), .own_arena = false});
  std::vector<std::byte> arena(guest.arena_size() + 1, std::byte{0xff});
  run_on(guest, &Model::run, shared, lanewise::Executor(pool, 1), std::span(arena).subspan(1));
  require(shared == buffers, folder, "it gives other bits with threads and the caller's arena");
}

}  // namespace host

// NOLINTBEGIN(misc-definitions-in-headers)
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++host::allocations;
  return std::malloc(size + 1);
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++host::allocations;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (size / unit + 1) * unit);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
