#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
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

  // Calls task(0) to task(count - 1) and waits for them. Rethrows one of their exceptions.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task);

 private:
  void help();
  void run_tasks();
  void stop();

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* task_ = nullptr;
  std::size_t count_ = 0;
  std::atomic<std::size_t> next_ = 0;
  std::size_t vacancies_ = 0;  // Helpers that may still join the current loop.
  std::size_t helping_ = 0;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace hopd::kernels
