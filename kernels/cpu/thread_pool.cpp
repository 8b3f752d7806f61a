#include "kernels/cpu/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <exception>

namespace hopd::kernels {

struct ThreadPool::Loop {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::atomic<std::size_t> next = 0;
  std::size_t helping = 0;
  std::exception_ptr failure;
};

ThreadPool::ThreadPool(std::size_t threads) {
  try {
    for (std::size_t i = 1; i < threads; ++i) helpers_.emplace_back([this] { serve(); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wakes_helpers_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 0) return;
  if (count == 1) return task(0);
  Loop loop{task, count};
  std::unique_lock lock(mutex_);
  loops_.push_back(&loop);
  lock.unlock();
  for (std::size_t i = 0; i < std::min(count - 1, helpers_.size()); ++i)
    wakes_helpers_.notify_one();
  wakes_callers_.notify_all();

  run_tasks(loop);

  lock.lock();
  std::erase(loops_, &loop);
  while (loop.helping > 0) {
    if (!help_oldest_loop(lock)) wakes_callers_.wait(lock);
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (!help_oldest_loop(lock)) wakes_helpers_.wait(lock);
  }
}

// Returns false if no loop has a task left.
bool ThreadPool::help_oldest_loop(std::unique_lock<std::mutex>& lock) {
  const auto open =
      std::ranges::find_if(loops_, [](const Loop* loop) { return loop->next < loop->count; });
  if (open == loops_.end()) return false;
  Loop& loop = **open;
  ++loop.helping;
  lock.unlock();
  run_tasks(loop);
  lock.lock();
  if (--loop.helping == 0) wakes_callers_.notify_all();
  return true;
}

void ThreadPool::run_tasks(Loop& loop) {
  try {
    for (std::size_t i = loop.next++; i < loop.count; i = loop.next++) loop.task(i);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    loop.failure = std::current_exception();
  }
}

}  // namespace hopd::kernels
