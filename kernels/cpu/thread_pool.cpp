#include "kernels/cpu/thread_pool.h"

#include <algorithm>
#include <utility>

namespace hopd::kernels {

ThreadPool::ThreadPool(std::size_t threads) {
  try {
    for (std::size_t i = 1; i < threads; ++i) helpers_.emplace_back([this] { help(); });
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
  wanted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 0) return;
  const std::size_t helpers = std::min(count - 1, helpers_.size());
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  next_ = 0;
  vacancies_ = helpers;
  lock.unlock();
  for (std::size_t i = 0; i < helpers; ++i) wanted_.notify_one();

  run_tasks();

  lock.lock();
  vacancies_ = 0;
  finished_.wait(lock, [this] { return helping_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help() {
  std::unique_lock lock(mutex_);
  while (true) {
    wanted_.wait(lock, [this] { return stopping_ || vacancies_ > 0; });
    if (stopping_) return;
    --vacancies_;
    ++helping_;
    lock.unlock();
    run_tasks();
    lock.lock();
    if (--helping_ == 0) finished_.notify_one();
  }
}

void ThreadPool::run_tasks() {
  try {
    for (std::size_t i = next_++; i < count_; i = next_++) (*task_)(i);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

}  // namespace hopd::kernels
