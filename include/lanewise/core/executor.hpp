// What `run` borrows from its caller: threads and scratch memory.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/core/status.hpp"

namespace lanewise {
namespace detail {

// A reference to a callable. The callable must outlive the Callback. Unlike std::function, a Callback never allocates.
template <class... Arguments>
class Callback {
 public:
  template <class F>
    requires requires(const F& callable, Arguments... arguments) { callable(arguments...); }
  Callback(const F& callable) noexcept
      : callable_(&callable),
        call_([](const void* erased, Arguments... arguments) { (*static_cast<const F*>(erased))(arguments...); }) {}

  void operator()(Arguments... arguments) const { call_(callable_, arguments...); }

 private:
  const void* callable_;
  void (*call_)(const void*, Arguments...);
};

}  // namespace detail

/// One share of an operator's work, called as `task(i)`. It is cheap to copy and does not throw.
using Task = detail::Callback<std::size_t>;

/// The host's threads. `parallel_for(count, task)` calls `task(i)` once for each i below count, in any order and on
/// any threads, and returns when all have finished. `count` is never above `threads()`.
template <class P>
concept ThreadPool = requires(P& pool, std::size_t count, Task task) {
  { pool.threads() } -> std::convertible_to<std::size_t>;
  pool.parallel_for(count, task);
};

class ConcurrentPool;  // In core/team.hpp.

/// A reference to a ThreadPool. The default one runs everything on the calling thread.
class Executor {
 public:
  /// About ten microseconds of work, in the unit of `min_share`.
  static constexpr std::size_t default_min_share = 32768;

  Executor() = default;

  /// No thread is given less work than `min_share`. One unit of `min_share` is about the time it takes to copy one
  /// float.
  template <ThreadPool P>
    requires(!std::same_as<std::remove_const_t<P>, Executor>)
  Executor(P& pool, std::size_t min_share = default_min_share)
      : pool_(const_cast<std::remove_const_t<P>*>(&pool)),
        calls_(&calls_of<P>),
        threads_(std::max<std::size_t>(static_cast<std::size_t>(pool.threads()), 1)),
        min_share_(std::max<std::size_t>(min_share, 1)) {}

  std::size_t threads() const noexcept { return threads_; }
  std::size_t min_share() const noexcept { return min_share_; }

  void parallel_for(std::size_t count, Task task) const {
    if (count > 1 && pool_ != nullptr) return calls_->parallel_for(pool_, count, task);
    for (std::size_t i = 0; i < count; ++i) task(i);
  }

  /// Calls body(executor) on this thread. If `wanted` is true and the pool is a ConcurrentPool, the pool's threads are
  /// gathered once for the whole call, so that `executor` can hand them work cheaply. Returns the value to pass as
  /// `wanted` next time, which becomes false once the threads were gathered and `body` shared out no work.
  bool with_team(detail::Callback<const Executor&> body, bool wanted = true) const {
    if (wanted && threads_ > 1 && calls_->lead_team != nullptr) return calls_->lead_team(*this, body);
    body(*this);
    return wanted;
  }

 private:
  using LeadTeam = bool (*)(const Executor&, detail::Callback<const Executor&>);

  struct Calls {
    void (*parallel_for)(void*, std::size_t, Task);
    LeadTeam lead_team;
  };

  template <class P>
  static void call_pool(void* pool, std::size_t count, Task task) {
    static_cast<P*>(pool)->parallel_for(count, task);
  }

  template <class P>
  static constexpr LeadTeam leader_of() {
    if constexpr (std::is_convertible_v<P*, const ConcurrentPool*>) return &P::lead_team;
    else return nullptr;
  }

  template <class P>
  static constexpr Calls calls_of{call_pool<P>, leader_of<P>()};

  void* pool_ = nullptr;
  const Calls* calls_ = nullptr;
  std::size_t threads_ = 1;
  std::size_t min_share_ = default_min_share;
};

/// The last argument of every `run`.
struct Context {
  Executor executor{};
  /// At least `workspace_size(executor.threads())` bytes, at any alignment, used by one run at a time.
  std::span<std::byte> workspace{};
};

namespace detail {

// An operator's work as equal, independent units, and the scratch memory that each thread needs for them.
struct Work {
  std::size_t units = 0;
  std::size_t unit_cost = 1;  // In the unit of Executor::min_share.
  std::size_t scratch_bytes = 0;

  constexpr std::size_t workspace_size(std::size_t threads) const {
    if (units == 0 || scratch_bytes == 0) return 0;
    const std::size_t shares = std::clamp<std::size_t>(threads, 1, units);
    return std::min(saturating_product(round_up(scratch_bytes, cache_line), shares), ~std::size_t{0} / 2) + cache_line -
           1;
  }
};

// Divides a row of `length` elements into units of work of `chunk` elements each. The last unit may be shorter.
struct Chunks {
  std::size_t length = 0, chunk = 1024;

  constexpr std::size_t count() const { return divide_up(length, chunk); }
  constexpr Interval elements(std::size_t first, std::size_t last) const {
    return {first * chunk, std::min(last * chunk, length)};
  }
  constexpr Interval operator[](std::size_t index) const { return elements(index, index + 1); }
  constexpr Work work(std::size_t element_cost) const { return {count(), chunk * element_cost}; }
};

inline void check_workspace(const char* name, std::size_t needed, const Context& context) {
  if (context.workspace.size() >= needed) return;
  raise(name, {"workspace has ", context.workspace.size(), " bytes; expected at least ", needed,
               "; see workspace_size(", context.executor.threads(), ")"});
}

// Rounds `memory` up to the start of a cache line.
inline std::byte* align_to_cache_line(std::byte* memory) {
  return memory + (0 - reinterpret_cast<std::uintptr_t>(memory)) % cache_line;
}

// Calls body(first, last, scratch) on consecutive ranges of units, one range for each thread that is worth waking.
// `scratch` is that range's own `work.scratch_bytes` of the workspace. `name` is the operator's, for messages.
LANEWISE_NOINLINE inline void share_out(const char* name, const Work& work, const Context& context,
                                        Callback<std::size_t, std::size_t, std::byte*> body) {
  const Executor& executor = context.executor;
  check_workspace(name, work.workspace_size(executor.threads()), context);
  if (work.units == 0) return;
  std::byte* const scratch = work.scratch_bytes == 0 ? nullptr : align_to_cache_line(context.workspace.data());
  if (executor.threads() == 1) return body(0, work.units, scratch);
  const std::size_t affordable = saturating_product(work.units, work.unit_cost) / executor.min_share();
  const std::size_t shares = std::clamp<std::size_t>(affordable, 1, std::min(executor.threads(), work.units));
  const auto start = [&](std::size_t share) {
    return work.units / shares * share + std::min(share, work.units % shares);
  };
  executor.parallel_for(shares, [&](std::size_t share) {
    body(start(share), start(share + 1), scratch + share * round_up(work.scratch_bytes, cache_line));
  });
}

}  // namespace detail
}  // namespace lanewise
