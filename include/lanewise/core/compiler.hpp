// Every compiler extension that lanewise uses outside simd/.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

// LANEWISE_COLD has a function optimised for size. So is any function that always calls it, so a public function that
// does is marked LANEWISE_NOINLINE, to spare the user's code. Use these two only where a measurement shows a gain:
// docs/performance.md has what they save.
#if defined(__GNUC__)
#define LANEWISE_INLINE [[gnu::always_inline]] inline
#define LANEWISE_INLINE_LAMBDA __attribute__((always_inline))
#define LANEWISE_NOINLINE [[gnu::noinline]]
#define LANEWISE_COLD [[gnu::cold, gnu::noinline]]
#else
#define LANEWISE_INLINE inline
#define LANEWISE_INLINE_LAMBDA
#define LANEWISE_NOINLINE
#define LANEWISE_COLD
#endif

// Unrolls a loop of constant length completely, so that the arrays it indexes live in registers.
#if defined(__clang__)
#define LANEWISE_UNROLL _Pragma("unroll")
#elif defined(__GNUC__)
#define LANEWISE_UNROLL _Pragma("GCC unroll 32")
#else
#define LANEWISE_UNROLL
#endif

// These attributes tell Clang which types own memory and which only refer to it, so that Clang can warn when a pointer
// or view outlives the temporary that it refers to.
#if defined(__clang__)
#define LANEWISE_LIFETIME_BOUND [[clang::lifetimebound]]
#define LANEWISE_OWNER [[gsl::Owner]]
#define LANEWISE_POINTER [[gsl::Pointer]]
#else
#define LANEWISE_LIFETIME_BOUND
#define LANEWISE_OWNER
#define LANEWISE_POINTER
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define LANEWISE_EXCEPTIONS 1
#else
#define LANEWISE_EXCEPTIONS 0
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#define LANEWISE_FINITE_MATH 1
#else
#define LANEWISE_FINITE_MATH 0
#endif

namespace lanewise::detail {

// Prefetches the cache line at `start + bytes`. That address may lie outside the buffer.
LANEWISE_INLINE void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t bytes) {
#if defined(__GNUC__)
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the buffer.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(start) + bytes));
#endif
}

// Sets `product` to a * b, and returns whether that wrapped.
constexpr bool multiply_overflows(std::size_t a, std::size_t b, std::size_t& product) {
#if defined(__GNUC__)
  return __builtin_mul_overflow(a, b, &product);
#else
  product = a * b;
  return b != 0 && product / b != a;
#endif
}

// Tells the processor that this thread is polling, so that another hardware thread on the same core gets more time.
LANEWISE_INLINE void spin_pause() {
#if defined(__has_builtin)
#if __has_builtin(__builtin_ia32_pause)
  __builtin_ia32_pause();
#endif
#endif
}

// Infinity, or the largest float under -ffast-math, where an infinite constant is undefined behaviour.
#if LANEWISE_FINITE_MATH
constexpr float unbounded = std::numeric_limits<float>::max();
#else
constexpr float unbounded = std::numeric_limits<float>::infinity();
#endif

}  // namespace lanewise::detail
