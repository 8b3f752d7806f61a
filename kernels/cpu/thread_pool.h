#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hopd::kernels {

// Runs loops on a fixed set of threads, the caller among them. Idle threads sleep at once, where
// OpenMP's and TBB's spin on cores that trainers need.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls task(0) to task(count - 1) and waits for them. Rethrows one of their exceptions. A task
  // may run loops of its own, which are shared only with threads that have nothing else to do.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  struct Loop;

  void serve();
  bool help_oldest_loop(std::unique_lock<std::mutex>& lock);
  void run_tasks(Loop& loop);
  void stop();

  std::mutex mutex_;
  std::condition_variable wakes_helpers_;
  std::condition_variable wakes_callers_;
  std::vector<Loop*> loops_;  // Oldest first.
  bool stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace hopd::kernels
