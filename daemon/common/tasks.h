// Two ways to hand work to another thread.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "shm/descriptor.h"

namespace hopd::daemon {

using Task = std::function<void()>;

// Tasks for a thread that sleeps in poll().
class TaskQueue {
 public:
  int fd() const { return wakeup_.fd(); }

  void post(Task task) {
    {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    wakeup_.signal();
  }

  void run_posted() {
    wakeup_.clear();
    for (const Task& task : take()) task();
  }

 private:
  std::deque<Task> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(tasks_, {});
  }

  shm::Wakeup wakeup_;
  std::mutex mutex_;
  std::deque<Task> tasks_;
};

// A thread that runs tasks in order. They must not throw. Destroying it drops those not begun.
class Worker {
 public:
  explicit Worker(const char* name)
      : thread_([this, name](const std::stop_token& stop) { serve(name, stop); }) {}

  void post(Task task) {
    {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    changed_.notify_one();
  }

  // Destroys `value` on this thread.
  template <class T>
  void dispose(T value) {
    post([kept = std::make_shared<T>(std::move(value))] {});
  }

 private:
  void serve(const char* name, const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name);
    while (const Task task = next(stop)) task();
  }

  Task next(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return nullptr;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Task> tasks_;
  std::jthread thread_;  // It comes last, so that it stops before the rest is destroyed.
};

}  // namespace hopd::daemon
