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
  explicit Worker(const char* name) : thread_([this, name] { serve(name); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  ~Worker() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }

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
  void serve(const char* name) {
    pthread_setname_np(pthread_self(), name);
    while (const Task task = next()) task();
  }

  Task next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return nullptr;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace hopd::daemon
