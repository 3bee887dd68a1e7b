// A thread pool for lanewise on the standard library alone. Copy it, or give your own pool the same two members.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "lanewise/core/team.hpp"

// Workers poll for a moment before they sleep, so the next call finds them awake. Each task has a thread of its own
// and the caller runs the first, which the base class declares.
class SpinningPool : public lanewise::ConcurrentPool {
 public:
  // The caller of parallel_for counts as one of the threads.
  explicit SpinningPool(std::size_t threads = std::thread::hardware_concurrency())
      : workers_(std::max<std::size_t>(threads, 1) - 1) {}

  std::size_t threads() const noexcept { return workers_.size() + 1; }

  // Any thread may call it. One that finds the pool in use does its work alone.
  void parallel_for(std::size_t count, lanewise::Task task) {
    if (count < 2 || in_use_.test_and_set(std::memory_order_acquire)) {
      for (std::size_t i = 0; i < count; ++i) task(i);
      return;
    }
    const std::size_t helpers = std::min(count - 1, workers_.size());
    for (std::size_t i = 0; i < helpers; ++i) workers_[i].offer(task, i + 1);
    task(0);
    for (std::size_t i = helpers + 1; i < count; ++i) task(i);
    for (std::size_t i = 0; i < helpers; ++i) workers_[i].take_back();
    for (std::size_t i = 0; i < helpers; ++i) workers_[i].await_finish();
    in_use_.clear(std::memory_order_release);
  }

 private:
  // Offers are numbered. Whoever moves `claimed_` to an offer's number runs it, so nobody waits for a sleeping worker.
  class alignas(64) Worker {
   public:
    Worker() : thread_([this] { serve(); }) {}

    ~Worker() {
      stopping_ = true;
      wake();
      thread_.join();
    }

    void offer(const lanewise::Task& task, std::size_t index) {
      task_ = &task;
      index_ = index;
      wake();
    }

    void take_back() { try_run(offered_); }

    void await_finish() const {
      while (finished_ != offered_) std::this_thread::yield();
    }

   private:
    static constexpr std::chrono::microseconds polling_time{200};

    void wake() {
      ++offered_;
      offered_.notify_one();
    }

    void try_run(std::uint32_t number) {
      std::uint32_t previous = number - 1;
      if (!claimed_.compare_exchange_strong(previous, number)) return;
      (*task_)(index_);
      finished_ = number;
    }

    void serve() {
      for (std::uint32_t seen = 0;;) {
        const auto deadline = std::chrono::steady_clock::now() + polling_time;
        while (offered_ == seen && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
        offered_.wait(seen);
        seen = offered_;
        if (stopping_) return;
        try_run(seen);
      }
    }

    std::atomic<std::uint32_t> offered_{0}, claimed_{0}, finished_{0};
    std::atomic<bool> stopping_{false};
    const lanewise::Task* task_ = nullptr;
    std::size_t index_ = 0;
    std::thread thread_;  // Last, so that it starts once the rest is ready.
  };

  std::vector<Worker> workers_;
  std::atomic_flag in_use_;
};
